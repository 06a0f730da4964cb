"""What a spreadsheet does to a file of new rows: it respells categories, and leaves errors."""

import math
from collections.abc import Iterator

import polars as pl

from kagglekit.data.columns import examples
from kagglekit.data.dataset import Dataset
from kagglekit.io.headers import matched
from kagglekit.io.tables import Say
from kagglekit.wording import counted

# Such as #DIV/0! and #NAME?, or a cell too narrow for its value. #N/A only says "missing".
_ERROR = r"^\s*(#[A-Z/0]+[!?]|#{3,})\s*$"
_STANDARD_ERRORS = 4


def formula_errors(dataset: Dataset, table: pl.DataFrame) -> Iterator[str]:
    """A sentence for each feature that holds some. `table` is text, as it was read."""
    train = dataset.with_keys.train
    for given, name in matched(table.columns, train.columns).items():
        errors = table[given].filter(table[given].str.contains(_ERROR))
        if len(errors) and train[name].dtype == pl.String:
            errors = errors.filter(~errors.is_in(train[name].implode()))
        if len(errors):
            cells = counted(len(errors), "cell")
            yield f"{name} has a spreadsheet's error in {cells}: {examples(errors)}."


def in_known_spelling(
    dataset: Dataset, rows: pl.DataFrame, say: Say = lambda remark: None
) -> pl.DataFrame:
    """Typed rows, where a new category that differs only in spelling from a known one is that."""
    dataset = dataset.with_keys
    return pl.DataFrame(
        [
            _known_categories(each, pl.concat([dataset.train[name], dataset.test[name]]), say)
            if each.dtype == pl.String and dataset.types.get(name) != "text"
            else each
            for name, each in rows.to_dict().items()
        ]
    )


def _known_categories(values: pl.Series, seen: pl.Series, say: Say) -> pl.Series:
    counts = seen.drop_nulls().alias("value").value_counts()
    new = values.filter(~values.is_in(counts["value"].implode()))
    if new.is_empty():
        return values
    keys = _without_spelling(counts["value"])
    alone = keys.is_unique()
    meant = _without_spelling(new).replace_strict(
        keys.filter(alone), counts["value"].filter(alone), default=None, return_dtype=pl.String
    )
    respelled, unseen = new.filter(meant.is_not_null()), new.filter(meant.is_null())
    # By chance, a value is new as often as a known value is the only one of its kind.
    expected = len(values) * int((counts["count"] == 1).sum()) / len(seen)
    if len(unseen) > expected + _STANDARD_ERRORS * math.sqrt(expected):
        say(
            f"{values.name} has a category that train and test lack in "
            f"{counted(len(unseen), 'row')}, such as {examples(unseen)}."
        )
    if respelled.is_empty():
        return values
    first, meant = respelled.is_first_distinct(), meant.drop_nulls()
    say(f"{values.name}: read {examples(respelled)} as {examples(meant)}.")
    return values.replace(respelled.filter(first), meant.filter(first))


def _without_spelling(text: pl.Series) -> pl.Series:
    """Without case, doubled spaces and a number's outer zeros, and with truth values as digits."""
    text = text.str.to_lowercase().str.replace_all(r"\s+", " ").replace({"true": "1", "false": "0"})
    return text.str.replace(r"^(-?)0*(\d+)(?:(\.\d*[1-9])0*)?$", "${1}${2}${3}")
