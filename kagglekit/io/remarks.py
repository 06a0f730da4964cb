"""Lines among a table's rows that are no data: units, comments, footers, totals, headers."""

import re
from collections.abc import Sequence

import polars as pl

from kagglekit.errors import DataError, listed
from kagglekit.io.headers import is_number, is_unnamed
from kagglekit.io.numbers import is_missing_mark
from kagglekit.wording import shortened

LEFT_OUT = "left out"
"""Ends each quirk that says what was dropped."""

_TOTAL = re.compile(r"((grand |sub)?totals?|sum|mean|average):?", re.IGNORECASE)
_NAME = re.compile(r"[^\W\d][\w .]*")
_COMMENT = r"^(#|//|--)\D"
_NUMBER_WITH_SYMBOLS = re.compile(r"\W*\d[\d.,'\s]*\W*")
_MOST_ABOVE, _MOST_BELOW = 2, 6
_FEWEST_COMPARED, _MOST_COMPARED = 4, 100

Row = Sequence[str]


def without_remarks(
    file: str, table: pl.DataFrame, expected: Sequence[str], first: bool = True, last: bool = True
) -> tuple[pl.DataFrame, list[str]]:
    """The rows of data, and a quirk for each kind of line that was dropped.

    Of a file in several batches, only the `first` has a top and only the `last` an end.
    """
    table, quirks = _without_blanks(table)
    if table.height < 2:
        return table, quirks
    table, repeated = _without_headers(table)
    table, comments = _without_comments(table)
    quirks += repeated + comments
    # In a short table, the rows in doubt must leave some to compare them with.
    above = min(_MOST_ABOVE, (table.height + 1) // 4) if first else 0
    below = min(_MOST_BELOW, max(table.height // 4, 1)) if last else 0
    usual = _usual_cells(table[above : table.height - below])
    for row in _rows(table.head(above)):
        if not _is_remark(row, usual):
            break
        are_names = all(map(_NAME.fullmatch, row)) and len(set(row)) == len(row)
        if are_names and not {*expected, *row} & set(table.columns):
            raise DataError(
                f"{file} has two header lines: {listed(table.columns)} and {listed(row)}. "
                "Keep the one that names the columns."
            )
        table = table[1:]
        quirks.append(f"the line {_shown(row)} below the header is no data, and is {LEFT_OUT}")
    for row in _rows(table.tail(below).reverse()):
        is_total = _is_total(row, table)
        if not (is_total or _is_remark(row, usual)):
            break
        what = "holds totals" if is_total else "is no data"
        table = table[:-1]
        quirks.append(f"the line {_shown(row)} at the end {what}, and is {LEFT_OUT}")
    return table, quirks


def _without_blanks(table: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    quirks = []
    empty = [name for name in table.columns if is_unnamed(name) and table[name].is_null().all()]
    if empty and table.height:
        table = table.drop(empty)
        quirks.append("a column has no name and no values")
    if table.width and all(table[name].has_nulls() for name in table.columns[1:]):
        first = pl.first().cast(pl.String).str.strip_chars().replace("", None)
        blank = pl.all_horizontal(first.is_null(), pl.exclude(table.columns[0]).is_null())
        is_blank = table.select(blank).to_series()
        if (is_blank & ((~is_blank).cum_sum(reverse=True) > 0)).any():
            quirks.append("there are blank lines")
        if is_blank.any():
            table = table.filter(~is_blank)
    return table, quirks


def _without_headers(table: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Files that were joined end to end keep each one's header."""
    named = [column for column in table if not is_unnamed(column.name)]
    if len(named) < 2 or any(
        column.dtype != pl.String or is_number(column.name) for column in named
    ):
        return table, []
    repeats = pl.repeat(True, table.height, eager=True)
    for column in named:
        repeats &= column.eq_missing(column.name)
        if not repeats.any():
            return table, []
    if repeats.all():
        return table, []
    quirk = f"{repeats.sum():,} line(s) repeat the header, and are {LEFT_OUT}"
    return table.filter(~repeats), [quirk]


def _without_comments(table: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Short lines that begin with a mark such as #, unless full rows do too, as hashtags would."""
    if table.width < 2 or table.dtypes[0] != pl.String or not table[:, -1].has_nulls():
        return table, []
    marked = table.to_series().str.contains(_COMMENT).fill_null(False)
    lines = table.filter(marked)
    if not 0 < lines.height < table.height / 2 or lines[:, -1].count():
        return table, []
    rest = table.filter(~marked)
    rows, usual = _rows(lines.head(_MOST_COMPARED)), _usual_cells(rest)
    if is_missing_mark(lines.to_series()).any() or not all(_is_remark(row, usual) for row in rows):
        return table, []
    quirk = f"{lines.height:,} line(s) such as {_shown(rows[0])} are comments, and are {LEFT_OUT}"
    return rest, [quirk]


def _usual_cells(table: pl.DataFrame) -> list[Row]:
    """For each column, its cells in evenly spaced rows."""
    return list(zip(*_rows(table[:: table.height // _MOST_COMPARED + 1]), strict=True))


def _is_remark(row: Row, usual: Sequence[Row]) -> bool:
    """Whether a row has no number where others do, and also has gaps, words or only dashes."""
    # A few rows can't show what is usual, so then a row must lack even a first value.
    if len(usual[0]) < _FEWEST_COMPARED and any(map(str.isalnum, row[0])):
        return False
    unlike, words = [], []
    for cell, column in zip(row, usual, strict=True):
        if not cell:
            continue
        kinds = {_kind(each) for each in column if each} or {_kind(cell)}
        if (
            kinds == {_kind("0")}
            and not _NUMBER_WITH_SYMBOLS.fullmatch(cell)
            and not is_number(cell)
        ):
            words.append(cell)
        elif is_number(cell) and _kind(cell) in kinds:
            return False
        unlike.append(_kind(cell) not in kinds)
    has_gap = any(not cell and all(column) for cell, column in zip(row, usual, strict=True))
    if has_gap:
        is_odd = all(unlike) or (words[:1] == [row[0]] and " " in row[0])
    else:
        is_odd = len(row) > 1 and all(re.fullmatch("[-=]+", cell) for cell in row) and all(unlike)
    return is_odd or (~is_missing_mark(pl.Series(words, dtype=pl.String))).sum() >= 2


def _is_total(row: Row, table: pl.DataFrame) -> bool:
    """A last row headed Total, below a column of numbers or with gaps of its own."""
    if table.height < 3 or not _TOTAL.fullmatch(row[0]):
        return False
    above = table[:-1].to_series().cast(pl.String)
    return not (above == row[0]).any() and (not all(row) or above.str.contains(r"\d").all())


def _kind(cell: str) -> tuple[bool, ...]:
    """Coarse enough that the cells of a column mostly share it."""
    return is_number(cell), " " in cell, ":" in cell, any(map(str.isalnum, cell))


def _rows(table: pl.DataFrame) -> list[Row]:
    return [["" if cell is None else str(cell).strip() for cell in row] for row in table.rows()]


def _shown(row: Row) -> str:
    return repr(shortened(",".join(row).rstrip(",")))
