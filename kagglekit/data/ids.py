"""Which column is the id, and which test row answers which row of the sample."""

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import permutations

import polars as pl

from kagglekit.data.columns import Column, examples, infer, stacked
from kagglekit.data.questions import Ask, choose, column_named
from kagglekit.errors import DataError, listed
from kagglekit.io.headers import is_unnamed, matched
from kagglekit.io.tables import as_text

ID_SEPARATOR = r"[\W_]+"
_UUID = r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"


@dataclass(frozen=True)
class Ids:
    in_sample: str
    in_test: str | None
    order: pl.Series | None = None
    """For each row of the sample, its test row, unless both are in the same order."""
    how: str = ""


def id_key(cells: pl.Series) -> pl.Series:
    """Ids without the spaces and the `.0` that saving a file again may add."""
    text = as_text(cells)
    if not text.str.contains(r"[\s.]").any():
        return text
    return text.str.strip_chars().str.replace(r"^(\d+)\.0+$", "${1}")


def find_ids(test: pl.DataFrame, sample: pl.DataFrame, stated: str | None, ask: Ask | None) -> Ids:
    names = [name for name in sample.columns if not is_unnamed(name)]
    names = names if len(names) > 1 else sample.columns
    namesakes = matched(names, test.columns)
    if stated and matched([stated], sample.columns) and not matched([stated], test.columns):
        in_sample, in_test = column_named(stated, sample.columns, "in the sample"), None
    elif stated:
        in_test = column_named(stated, test.columns, "in the test file to be the id")
        in_sample = next((name for name in names if namesakes.get(name) == in_test), names[0])
    else:
        # Some hosts leave the target's column in the test file, empty.
        varied = [
            name
            for name, own in namesakes.items()
            if min(sample[name].head(1000).n_unique(), test[own].head(1000).n_unique()) > 1
        ]
        in_sample = (varied or names)[0]
        in_test = namesakes.get(in_sample)
    wanted = as_text(sample[in_sample])
    _check_unique(wanted, "The sample")
    if in_test is None:
        fitting = [each.name for each in test if _holds(each, wanted)]
        if not fitting:
            return _without_column(test, wanted)
        alike = all(test[name].equals(test[fitting[0]]) for name in fitting)
        question = f"Several test columns hold the sample's {in_sample} values. Which is the id?"
        in_test = fitting[0] if alike else choose(question, fitting, "Say which with --id.", ask)
    return Ids(in_sample, in_test, _order(as_text(test[in_test]), wanted))


def training_ids(train: pl.DataFrame, name: str | None) -> pl.Series | None:
    """The training file's own ids, if every row has a different one."""
    if name is None or name not in train.columns:
        return None
    ids = as_text(train[name])
    return ids if not ids.has_nulls() and ids.n_unique() == len(ids) else None


def row_numbers(count: int) -> pl.Series:
    return pl.int_range(count, eager=True).cast(pl.String)


def is_structured(ids: Column, train_rows: int) -> bool:
    """Whether an id is a date, or has a part that rows share, such as a group's number."""
    if ids.kind.startswith("date"):
        return True
    if ids.kind == "number":
        return False
    head = ids.values.head(min(train_rows, 20_000)).drop_nulls()
    if head.is_empty() or re.search(_UUID, head[0]):
        return False
    parts = head.str.replace_all(ID_SEPARATOR, "\t").str.splitn("\t", 4).struct.unnest()
    return any(1 < part.drop_nulls().n_unique() < 0.9 * part.count() for part in parts)


def counts_rows(values: pl.Series, train_rows: int) -> bool:
    """Whether a column numbers the training rows, or those of train and test together."""
    if values.dtype != pl.Int64 or values.has_nulls() or train_rows < 20:
        return False
    return any(
        (rows - rows.min()).max() == len(rows) - 1 and rows.n_unique() == len(rows)
        for rows in (values.head(train_rows), values)
    )


def check_present(ids: pl.Series, file: str) -> None:
    if ids.has_nulls():
        raise DataError(
            f"{file} has {ids.null_count():,} row(s) with no {ids.name}, the first at data row "
            f"{ids.is_null().arg_true()[0] + 1}. Mend that row, or name the id with --id."
        )


def _check_unique(ids: pl.Series, file: str) -> None:
    check_present(ids, file)
    if ids.n_unique() < len(ids):
        raise DataError(
            f"{file} repeats values of {ids.name}: {examples(ids.filter(ids.is_duplicated()))}. "
            "Each row needs its own id. Name the id with --id, or keep one row for each in train "
            "and test and move the details to an extra table."
        )


def _holds(cells: pl.Series, wanted: pl.Series) -> bool:
    if len(cells) != len(wanted) or cells.head(100).is_duplicated().any():
        return False
    return id_key(cells).sort().equals(id_key(wanted).sort())


def _order(ids: pl.Series, wanted: pl.Series) -> pl.Series | None:
    if ids.equals(wanted):
        return None
    _check_unique(ids, "The test file")
    keys, wanted_keys = ids, wanted
    if not wanted.is_in(ids.implode()).all():
        keys, wanted_keys = id_key(ids), id_key(wanted)
        with suppress(DataError):
            both = infer(stacked(keys, wanted_keys))
            if both.kind.startswith("date"):
                keys, wanted_keys = both.values[: len(ids)], both.values[len(ids) :]
    missing = wanted.filter(~wanted_keys.is_in(keys.implode()).fill_null(False))
    extra = ids.filter(~keys.is_in(wanted_keys.implode()).fill_null(False))
    faults = [
        f"{len(found):,} only in {file} ({examples(found)})"
        for found, file in ((missing, "the sample"), (extra, "the test file"))
        if len(found)
    ]
    if faults or len(ids) != len(wanted) or keys.is_duplicated().any():
        raise DataError(
            f"The ids in column {ids.name} differ: {' and '.join(faults) or 'some repeat'}. Get "
            "both files again (spreadsheets drop leading zeros), or name the id with --id."
        )
    return wanted_keys.replace_strict(keys, pl.int_range(len(keys), eager=True))


def _without_column(test: pl.DataFrame, wanted: pl.Series) -> Ids:
    """Ids that the host made by numbering the test rows, or by joining a few of their columns."""
    name = wanted.name
    if len(wanted) == test.height:
        numbers = id_key(wanted).cast(pl.Int64, strict=False)
        if not numbers.has_nulls() and (numbers.diff() == 1).all():
            return Ids(name, None, how="the test rows' numbers, in the file's order")
        known = wanted.implode()
        for size in (2, 3):
            for parts in permutations(test.columns[:5], size):
                for mark in "_-":
                    made = pl.concat_str(parts, separator=mark).alias(name)
                    if test.head(3).select(made.is_in(known).fill_null(False).all()).item():
                        order = _order(test.select(made).to_series(), wanted)
                        return Ids(name, None, order, f"{listed(parts)} joined by {mark}")
    raise DataError(
        f"No column of the test file ({test.height:,} rows) holds the sample's {len(wanted):,} "
        f"values of {name}, such as {examples(wanted)}. Check that both files are whole and "
        "from the same competition."
    )
