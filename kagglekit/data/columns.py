"""A column's type, inferred once from all its cells in train and test."""

from dataclasses import dataclass, replace

import polars as pl

from kagglekit.data.settings import ColumnType
from kagglekit.errors import DataError, listed
from kagglekit.io.dates import looks_like_dates, to_dates
from kagglekit.io.numbers import is_missing_mark, to_numbers
from kagglekit.io.tables import as_text

_GLANCE = 2_000
_NUMBER_LIKE = r"^\W*\d[\d.,'\s]*([eE][-+]?\d+)?\W*$"
# Spreadsheets and libraries each have their own case for truth values.
_RESPELLED = {"": None, "true": "True", "TRUE": "True", "false": "False", "FALSE": "False"}
_TYPESET = dict(zip("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--", strict=True))


@dataclass(frozen=True)
class TypedColumn:
    """A column's cells, read as one kind of value."""

    values: pl.Series
    """Int64, Float64, Datetime or String."""
    kind: ColumnType
    unreadable: pl.Series | None = None
    """Cells that held something other than the column's kind, and are now missing."""

    @property
    def notes(self) -> list[str]:
        if self.unreadable is None:
            return []
        return [
            f"{self.values.name}: {len(self.unreadable):,} cell(s) such as "
            f"{examples(self.unreadable)} are not {self.kind.split('-')[0]}s, and count as missing."
        ]


def stacked(train: pl.Series, test: pl.Series) -> pl.Series:
    if train.dtype != test.dtype:
        train, test = as_text(train), as_text(test)
    return pl.concat([train, test.alias(train.name)])


def infer(cells: pl.Series, train_rows: int = 0) -> TypedColumn:
    """The cells after `train_rows` are from test, which may spell numbers in its own way."""
    if cells.dtype.is_numeric():
        return _or_dates(read_as(cells, "number"))
    if cells.dtype in (pl.Datetime, pl.Date):
        return read_as(cells, "date")
    text = as_text(cells)
    # A few cells may rule a type out, but only all of them can confirm it.
    glance = _glance(text)
    glance = glance.filter(~is_missing_mark(glance))
    if glance.is_empty() or _mostly(glance.str.contains(_NUMBER_LIKE)):
        column = read_as(text, "number", train_rows)
        if _holds_numbers(text, column):
            return _or_dates(column)
    if not glance.is_empty() and _mostly(looks_like_dates(glance)):
        column = read_as(text, "date")
        if column.unreadable is None or len(column.unreadable) <= 0.05 * column.values.count():
            return column
    return read_as(text, "category")


def read_as(cells: pl.Series, kind: ColumnType, train_rows: int = 0) -> TypedColumn:
    if kind in ("category", "text"):
        return TypedColumn(_words(as_text(cells)), kind)
    if kind == "number":
        numbers = pl.concat([to_numbers(cells[:train_rows]), to_numbers(cells[train_rows:])])
        return TypedColumn(_tidy(numbers), kind, _unreadable(cells, numbers))
    if cells.dtype in (pl.Datetime, pl.Date):
        local = cells.dt.replace_time_zone(None) if cells.dtype == pl.Datetime else cells
        return TypedColumn(local.cast(pl.Datetime("us")), "date")
    dates, order = to_dates(as_text(cells), kind)
    return TypedColumn(dates, order, _unreadable(cells, dates))


def read_strictly(cells: pl.Series, kind: ColumnType, train_rows: int = 0) -> TypedColumn:
    """As `read_as`, but a column that is mostly something else is an error."""
    column = read_as(cells, kind, train_rows)
    if column.unreadable is not None and len(column.unreadable) > column.values.count():
        raise DataError(
            f"Column {cells.name} should hold {kind.split('-')[0]}s, but holds "
            f"{examples(column.unreadable)}. Mend the file, or the column's entry under types "
            "in the competition file."
        )
    return column


def check_alike(train: pl.Series, test: pl.Series) -> None:
    """Stop where a column is text only because one file spells its numbers or dates otherwise."""
    files = {"train": train, "test": test}
    glances = {role: infer(_glance(cells)) for role, cells in files.items()}
    for role, other in (("train", "test"), ("test", "train")):
        typed = glances[role]
        if typed.kind == "category" or typed.values.n_unique() <= 10:
            continue
        rest = read_as(_glance(files[other]), typed.kind)
        if rest.unreadable is not None and len(rest.unreadable) > rest.values.count():
            raise DataError(
                f"Column {train.name} holds {typed.kind.split('-')[0]}s in {role}, but "
                f"{examples(rest.unreadable)} in {other}. Save both files the same way, or set "
                'the column to "category" under types in the competition file.'
            )


def in_usual_spelling(values: pl.Series, known: pl.Series) -> pl.Series:
    """Categories that a word processor gave other quotes or dashes, as `known` mostly has them."""
    if values.dtype != pl.String:
        return values
    columns = [values] if known is values else [values, known]
    if not any(each.str.contains_any(list(_TYPESET)).any() for each in columns):
        return values
    counts = known.drop_nulls().alias("usual").value_counts().sort("count", "usual")
    usual = counts.with_columns(plain=pl.col("usual").str.replace_many(_TYPESET))
    usual = usual.unique("plain", keep="last")
    found = values.str.replace_many(_TYPESET).replace_strict(
        usual["plain"], usual["usual"], default=None, return_dtype=pl.String
    )
    return found.fill_null(values)


def examples(cells: pl.Series) -> str:
    return listed(map(repr, cells.head(10_000).unique(maintain_order=True).head(3)))


def _glance(cells: pl.Series) -> pl.Series:
    return cells.drop_nulls().gather_every(max(cells.count() // _GLANCE, 1))


def _mostly(flags: pl.Series) -> bool:
    return 2 * flags.sum() >= len(flags)


def _or_dates(column: TypedColumn) -> TypedColumn:
    """Integers that all spell a day, as 20240131 does, are dates."""
    values = column.values
    if values.dtype != pl.Int64 or not values.count() or not values.is_between(19e6, 21e6).all():
        return column
    dates = read_as(values, "date")
    return (
        column
        if dates.unreadable is not None
        else replace(column, values=dates.values, kind="date")
    )


def _holds_numbers(text: pl.Series, column: TypedColumn) -> bool:
    """Whether its other cells are stray marks among numbers, and not categories among codes."""
    values = column.values
    if column.unreadable is not None:
        stray = column.unreadable
        return values.n_unique() >= (5 if len(stray) == 1 else 20 * stray.n_unique())
    if values.dtype == pl.Int64 and text.str.contains(r"^0\d").any():
        spellings = text.filter(values.is_not_null()).str.strip_chars().str.strip_suffix(".0")
        return spellings.n_unique() == values.drop_nulls().n_unique()
    # Beyond 15 digits a float would merge codes that differ.
    return not (values.abs() >= 2**53).any() or not text.str.contains(r"^\d+$").all()


def _unreadable(cells: pl.Series, values: pl.Series) -> pl.Series | None:
    if values.null_count() == cells.null_count():
        return None
    lost = as_text(cells.filter(values.is_null() & cells.is_not_null()))
    stray = lost.filter(~is_missing_mark(lost))
    return None if stray.is_empty() else stray


def _tidy(numbers: pl.Series) -> pl.Series:
    """Finite or missing, and integers where all are whole, whether written 3 or 3.0."""
    if not numbers.is_finite().all():
        numbers = numbers.set(~numbers.is_finite().fill_null(True), None)
    whole = ((numbers == numbers.floor()) & (numbers.abs() < 2**53)).all()
    return numbers.cast(pl.Int64) if whole else numbers


def _words(text: pl.Series) -> pl.Series:
    """Categories without what saving a file again may change: spaces, `.0`, the case of TRUE."""
    spellings = text.drop_nulls().unique()
    tidy = spellings.str.normalize("NFC").str.replace_all("\u00a0", " ", literal=True)
    tidy = tidy.str.strip_chars().replace(_RESPELLED)
    tidy = tidy.str.replace(r"^(-?\d+)\.0+$", "${1}")
    changed = tidy.ne_missing(spellings)
    return text.replace(spellings.filter(changed), tidy.filter(changed)) if changed.any() else text
