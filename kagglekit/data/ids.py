"""Which column is the id, and which test row answers which row of the sample."""

import re
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from kagglekit.data.columns import examples, infer, stacked
from kagglekit.data.composite import IdFormat, formats_that_spell, formats_that_split
from kagglekit.data.layout import joined_keys
from kagglekit.data.questions import Ask, choose, column_named
from kagglekit.errors import DataError, listed
from kagglekit.io.headers import is_unnamed, loose, matched, words
from kagglekit.io.tables import as_text

ID_SEPARATOR = r"[\W_]+"


@dataclass(frozen=True)
class Ids:
    """How the sample names the test rows."""

    in_sample: tuple[str, ...]
    in_test: tuple[str, ...] = ()
    """The test columns that hold the same values; none if the host made the ids."""
    column: str | None = None
    """The one of them that names a row alone, if any does."""
    order: pl.Series | None = None
    """For each row of the sample, its place among test's ids, unless that is the same."""
    format: IdFormat | None = None
    repeat: bool = False
    """Whether the files have several rows for an id."""

    @property
    def description(self) -> str:
        if self.format:
            return f"{listed(self.format.parts)} joined by {self.format.mark}"
        return listed(self.in_test) or "the test rows' numbers, in the file's order"


def id_key(cells: pl.Series) -> pl.Series:
    """Ids without the spaces and the `.0` that saving a file again may add."""
    text = as_text(cells)
    if not text.str.contains(r"[\s.]").any():
        return text
    return text.str.strip_chars().str.replace(r"^(\d+)\.0+$", "${1}")


def find_ids(
    train: pl.DataFrame,
    test: pl.DataFrame,
    sample: pl.DataFrame,
    stated: str | None,
    ask: Ask | None,
) -> Ids:
    """By the columns that test and the sample share by name, or else by their values."""
    if len(keys := _keys(test, sample)) > 1:
        return _by_keys(train, test, sample, keys, stated)
    names = [name for name in sample.columns if not is_unnamed(name)]
    names = names if len(names) > 1 else sample.columns
    namesakes = matched(names, test.columns)
    in_test = None
    if stated and matched([stated], test.columns):
        in_test = column_named(stated, test.columns, "in the test file to be the id")
        in_sample = next((name for name in names if namesakes.get(name) == in_test), names[0])
    elif stated and "+" not in stated:
        among = sample if matched([stated], sample.columns) else test
        in_sample = column_named(stated, among.columns, "in the test file to be the id")
    else:
        in_sample = next(iter(keys), names[0])
        in_test = namesakes.get(in_sample)
    wanted = as_text(sample[in_sample])
    _check_unique(wanted, "The sample")
    if in_test is None:
        fitting = [each.name for each in test if _holds(each, wanted)]
        if not fitting:
            return _without_column(test, wanted, stated, ask)
        alike = all(test[name].equals(test[fitting[0]]) for name in fitting)
        question = f"Several test columns hold the sample's {in_sample} values. Which is the id?"
        in_test = fitting[0] if alike else choose(question, fitting, "Say which with --id.", ask)
    return _by_keys(train, test, sample, {in_sample: in_test}, stated)


def with_id_parts(
    train: pl.DataFrame, test: pl.DataFrame, stated: str | None, ask: Ask | None
) -> pl.DataFrame:
    """A test set that holds nothing but ids, as the training columns that they are made of."""
    if test.width > 1 or test.columns[0] in train.columns or test.to_series().has_nulls():
        return test
    ids = as_text(test.to_series())
    if not (formats := formats_that_split(train, ids)):
        raise DataError(
            f"The test set has only the ids {examples(ids)}, and they are not made of training "
            f"columns ({listed(train.columns)}). Add the test file with the rows to predict."
        )
    return _chosen(formats, ids.name, stated, ask).split(ids)


def spelled_ids(
    table: pl.DataFrame, keys: tuple[str, ...], id_format: IdFormat | None
) -> pl.Series | None:
    """A table's ids as the host would write them, if it has the columns that make them."""
    needed = id_format.parts if id_format else keys
    own = matched(needed, table.columns)
    if not needed or len(own) < len(needed):
        return None
    parts = pl.DataFrame({name: table[own[name]] for name in needed})
    return id_format.spell(parts) if id_format else joined_keys(parts)


def training_ids(train: pl.DataFrame, name: str | None) -> pl.Series | None:
    """The training file's own ids, if every row has a different one."""
    if name is None or name not in train.columns:
        return None
    return if_distinct(as_text(train[name]))


def if_distinct(ids: pl.Series | None) -> pl.Series | None:
    return ids if ids is not None and not ids.has_nulls() and ids.n_unique() == len(ids) else None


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
            "Remove the repeated rows, or name the id with --id."
        )


def _holds(cells: pl.Series, wanted: pl.Series) -> bool:
    """Whether a column has all the wanted ids and no others, in one row each or in several."""
    if len(cells) < len(wanted) or cells.n_unique() != len(wanted):
        return False
    return id_key(cells).unique().sort().equals(id_key(wanted).sort())


def _keys(test: pl.DataFrame, sample: pl.DataFrame) -> dict[str, str]:
    """The sample's columns that name rows, and their namesakes in test."""
    names = [name for name in sample.columns if not is_unnamed(name)]
    namesakes = matched(names, test.columns)
    # Some hosts leave the target's column in the test file, empty or constant.
    varied = {
        name: own
        for name, own in namesakes.items()
        if all(cells.ne_missing(cells[0]).any() for cells in (sample[name], test[own]))
    }
    if varied and len(namesakes) < len(names):
        # A key may have one value, such as the next day. A class may be named like a feature.
        return {
            name: own
            for name, own in namesakes.items()
            if name in varied or id_key(test[own]).eq_missing(id_key(sample[name])[0]).all()
        }
    if len(varied) < len(names):
        return varied
    first, *rest = names
    for name in rest:
        if as_text(sample[name]).equals(as_text(test[varied[name]])):
            raise DataError(
                f"The sample copies the test column {name}, and asks for none that test lacks. "
                "Remove the answers from the test file."
            )
    return {first: varied[first]}


def _by_keys(
    train: pl.DataFrame,
    test: pl.DataFrame,
    sample: pl.DataFrame,
    keys: dict[str, str],
    stated: str | None,
) -> Ids:
    in_sample, in_test = tuple(keys), tuple(keys.values())
    given, wanted = test[list(in_test)], sample[list(in_sample)]
    if len(keys) > 1:
        _check_unique(joined_keys(wanted), "The sample")
    repeat = (
        given.height > wanted.height
        and set(in_test) <= set(train.columns)
        and all(rows.n_unique() < rows.height for rows in (given, train[list(in_test)]))
    )
    if repeat:
        given = given.filter(joined_keys(given).is_first_distinct())

    def names_a_row(name: str) -> bool:
        cells = stacked(train[name], test[name]) if name in train.columns else test[name]
        return cells.is_unique().all()

    alone = [name for name in in_test if len(keys) == 1 or names_a_row(name)]
    column = next(iter([*matched([stated or ""], alone).values(), *alone]), None)
    return Ids(in_sample, in_test, column, _order(given, wanted), repeat=repeat)


def _order(test: pl.DataFrame, sample: pl.DataFrame) -> pl.Series | None:
    """As `Ids.order`. Both tables hold only the columns that name a row."""
    ids, wanted = joined_keys(test), joined_keys(sample)
    if ids.equals(wanted):
        return None
    _check_unique(ids, "The test file")
    keys, wanted_keys = ids, wanted
    if not wanted.is_in(ids.implode()).all():
        both = joined_keys(pl.DataFrame(list(map(_comparable, test, sample))))
        keys, wanted_keys = both[: len(ids)], both[len(ids) :]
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


def _comparable(one: pl.Series, other: pl.Series) -> pl.Series:
    """Both columns' cells, with one spelling for each number or date."""
    both = stacked(id_key(one), id_key(other))
    with suppress(DataError):
        if (typed := infer(both)).kind.startswith("date"):
            return typed.values
    return both


def _without_column(
    test: pl.DataFrame, wanted: pl.Series, stated: str | None, ask: Ask | None
) -> Ids:
    """Ids that the host made by numbering the test rows, or by joining a few of their columns."""
    name = wanted.name
    if len(wanted) == test.height:
        numbers = id_key(wanted).cast(pl.Int64, strict=False)
        if not numbers.has_nulls() and (numbers.diff() == 1).all():
            return Ids((name,))
        if formats := formats_that_spell(test, wanted):
            # Hosts write the sample from the test rows, so both come in the same order.
            aligned = [each for each in formats if each.spell(test).equals(wanted)]
            chosen = _chosen(formats, name, stated, ask, aligned)
            order = _order(chosen.spell(test).to_frame(name), wanted.to_frame())
            return Ids((name,), order=order, format=chosen)
    raise DataError(
        f"No column of the test file ({test.height:,} rows) holds the sample's {len(wanted):,} "
        f"values of {name}, such as {examples(wanted)}. Check that both files are whole and "
        "from the same competition."
    )


def _chosen(
    formats: list[IdFormat],
    name: str,
    stated: str | None,
    ask: Ask | None,
    aligned: list[IdFormat] | None = None,
) -> IdFormat:
    """The format that the user states, the column's name lists, or the rows' order shows."""
    by_parts = {"+".join(each.parts): each for each in reversed(formats)}
    if stated and "+" in stated:
        return by_parts[column_named(stated, by_parts, "that makes the sample's ids")]
    if named := [each for each in formats if _is_named(each, name)]:
        formats, aligned = named, [each for each in aligned or () if each in named]
    if aligned or len({each.parts for each in formats}) == 1:
        return (aligned or formats)[0]
    question = f"The sample's {name} joins several columns. Which, and in what order?"
    choices = list(dict.fromkeys("+".join(each.parts) for each in formats))
    return by_parts[choose(question, choices, "Say which with --id.", ask)]


def _is_named(id_format: IdFormat, name: str) -> bool:
    """Whether a name such as `store_item_date` lists the parts in their order."""
    firsts = (re.escape((words(part) or [part])[0]) for part in id_format.parts)
    return re.search(".*".join(firsts), loose(name)) is not None
