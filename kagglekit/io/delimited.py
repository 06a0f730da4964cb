"""Tables in text: polars reads a well-formed file, and the csv module whatever polars refuses."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import polars as pl

from kagglekit.errors import DataError
from kagglekit.io.headers import HEAD_ROWS, Header, find_header
from kagglekit.io.limits import check_cells
from kagglekit.wording import shortened

# A tie goes to the first, since a file of semicolons may hold as many decimal commas.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
_COMMA_NUMBER = r"^[-+]?(\d+|\d{1,3}(\.\d{3})+)(,\d+)?([eE][-+]?\d+)?$"
_BLOCK = 2**18
_FEWEST_SWALLOWED = 5
"""A quoted value with this many separators, placed as in rows, holds rows and not prose."""

csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class _Dialect:
    """How a file is laid out, judged by its first lines."""

    separator: str
    header: Header
    lines_above: int
    """How many lines come before the first row of data."""
    padded: bool
    """Whether a space follows each separator."""
    suits_polars: bool
    shared_ending: str
    """What follows the first cell in each of the first rows, if it is the same in all."""


def read_names(file: str, data: bytes) -> list[str]:
    return _sniff(file, data, ()).header.names


def read_delimited(
    file: str, data: bytes, expected: Sequence[str], numeric: Collection[str]
) -> tuple[pl.DataFrame, list[str]]:
    dialect = _sniff(file, data, expected)
    lines = _line_count(data)
    # Short lines are padded, so a small file can stand for a huge table.
    check_cells(file, lines, len(dialect.header.names))
    quirks = list(dialect.header.quirks)
    if dialect.separator != ",":
        quirks.append(f"columns are separated by {_SEPARATORS[dialect.separator]}, not commas")
    if dialect.padded:
        quirks.append("a space follows each separator")
    table = _read_with_polars(data, dialect, numeric) if dialect.suits_polars else None
    if table is None:
        table = _read_with_csv_module(file, data, dialect)
    _check_last_line(file, data, dialect.separator, table)
    if lines > dialect.lines_above + table.height:  # Some value may span lines.
        _check_quotes(file, dialect.separator, table)
    if dialect.separator == ";" and (pointed := _with_decimal_points(table)) is not None:
        return pointed, [*quirks, "numbers have decimal commas"]
    return table, quirks


def _line_count(data: bytes) -> int:
    """NumPy counts several times as fast as `bytes.count`."""
    codes = np.frombuffer(data, np.uint8)
    blocks = (codes[start : start + _BLOCK] for start in range(0, len(codes), _BLOCK))
    ends = sum(int(np.count_nonzero(block == ord("\n"))) for block in blocks) or data.count(b"\r")
    return ends if data.endswith((b"\n", b"\r")) else ends + 1


def _lines(file: str, data: bytes) -> Iterator[str]:
    try:
        yield from io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", newline="")
    except UnicodeDecodeError as error:
        raise DataError(f'{file} is not UTF-8 text. Save it again as "CSV UTF-8".') from error


def _sniff(file: str, data: bytes, expected: Sequence[str]) -> _Dialect:
    lines = list(islice(_lines(file, data), HEAD_ROWS))
    separator = max(_SEPARATORS, key=lambda each: _regularity(lines, each))
    reader = csv.reader(lines, delimiter=separator)
    head, lines_before = [], [0]
    for row in reader:
        head.append(row)
        lines_before.append(reader.line_num)
    header = find_header(file, head, expected)
    first = next((row for row in head[max(header.first_data_row - 1, 0) :] if row), [])
    padded = len(first) > 1 and all(cell.startswith(" ") for cell in first[1:])
    above = lines_before[header.first_data_row]
    # Older versions of polars take a lone header with no line end for a row.
    has_rows = above < len(lines)
    suits_polars = has_rows and not padded and not any(line.endswith("\r") for line in lines)
    endings = {line[max(line.find(separator), 0) :] for line in lines[above:]}
    ending = endings.pop() if len(endings) == 1 and len(lines) == HEAD_ROWS else ""
    return _Dialect(separator, header, above, padded, suits_polars, ending)


def _regularity(lines: list[str], separator: str) -> tuple[int, bool]:
    """How many lines a separator cuts into the same number of fields. For one column, a comma wins.

    Below the header, a quoted value may span lines, and go on beyond the last of them.
    """
    reader = csv.reader(lines, delimiter=separator)
    widths: Counter[int] = Counter()
    done = 0
    for row in reader:
        spanned, done = reader.line_num - done, reader.line_num
        unfinished = done == len(lines) and row and row[-1].endswith("\n")
        if row and not widths:
            widths[len(row)] = 1
        elif row:
            widths[widths.most_common(1)[0][0] if unfinished else len(row)] += spanned
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    return (count, False) if width > 1 else (0, separator == ",")


def _read_with_polars(
    data: bytes, dialect: _Dialect, numeric: Collection[str]
) -> pl.DataFrame | None:
    """None if polars refuses the file."""
    table = None
    if dialect.separator != "," and b'"' in data:
        table = _read_line_by_line(data, dialect)
    if table is None and dialect.shared_ending and not numeric:
        table = _read_first_column(data, dialect)
    return _read_csv(data, dialect, numeric) if table is None else table


def _read_line_by_line(data: bytes, dialect: _Dialect) -> pl.DataFrame | None:
    """Read stray quotes as text. None unless every line has exactly one row's separators."""
    body = data.split(b"\n", dialect.lines_above)[-1].rstrip(b"\r\n")
    lines = body.count(b"\n") + 1 - len(re.findall(rb"\n *(?=\r?\n)", body))
    if body.count(dialect.separator.encode()) != lines * (len(dialect.header.names) - 1):
        return None
    table = _read_csv(data, dialect, (), quote=None)
    if table is None:
        return None
    inner = pl.all().str.extract(r'^"((?:[^"]|"")*)"$').str.replace_all('""', '"', literal=True)
    return table.with_columns(inner.fill_null(pl.all()).replace("", None))


def _read_csv(
    data: bytes, dialect: _Dialect, numeric: Collection[str], quote: str | None = '"'
) -> pl.DataFrame | None:
    names = dialect.header.names
    for numbers in [set(numeric), set()] if numeric else [set()]:
        schema = {name: pl.Float64 if name in numbers else pl.String for name in names}
        with suppress(pl.exceptions.PolarsError):
            table = pl.read_csv(
                data,
                has_header=False,
                separator=dialect.separator,
                skip_lines=dialect.lines_above,
                schema=schema,
                quote_char=quote,
            )
            if b'"' in data:
                return table.with_columns(pl.col(pl.String).replace("", None))
            return table
    return None


def _read_first_column(data: bytes, dialect: _Dialect) -> pl.DataFrame | None:
    """A sample submission is mostly one row over and over, which needs no parsing or memory."""
    first, *rest = dialect.header.names
    cells = next(csv.reader([dialect.shared_ending], delimiter=dialect.separator))[1:]
    ending = dialect.shared_ending.encode()
    first_cells = data.replace(ending, b"\n")
    alone = replace(dialect, header=replace(dialect.header, names=[first]))
    table = _read_csv(first_cells, alone, ()) if rest and len(cells) == len(rest) else None
    if table is None or len(data) - len(first_cells) != table.height * (len(ending) - 1):
        return None
    return table.with_columns(
        pl.lit(cell or None, pl.String).alias(name) for name, cell in zip(rest, cells, strict=True)
    )


def _read_with_csv_module(file: str, data: bytes, dialect: _Dialect) -> pl.DataFrame:
    header, separator, above = dialect.header, dialect.separator, dialect.lines_above
    width = len(header.names)
    lines = islice(_lines(file, data), above, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=dialect.padded, strict=True)
    rows: list[list[str | None]] = []
    start = above + 1
    try:
        for row in reader:
            if any(cell.strip() for cell in row[width:]):
                raise DataError(
                    f"{file}, line {start}: {len(row)} fields, where the header has {width}. "
                    f"Put quotes around values that contain {separator!r}."
                )
            rows.append([cell or None for cell in row[:width]] + [None] * (width - len(row)))
            start = above + reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"{file}, line {start}: a quoted value does not end properly ({error}). "
            "Close the quote, and double any quote inside it."
        ) from error
    return pl.DataFrame(rows, schema=dict.fromkeys(header.names, pl.String), orient="row")


def _check_last_line(file: str, data: bytes, separator: str, table: pl.DataFrame) -> None:
    """A download that broke off ends in a short line, which readers pad with empty cells."""
    if table.is_empty() or table[-1, -1] is not None or data.endswith((b"\n", b"\r")):
        return
    last = data[max(data.rfind(b"\n"), data.rfind(b"\r")) + 1 :]
    short = b'"' not in last and last.count(separator.encode()) < table.width - 1
    if short and re.search(rb"\w", last):
        raise DataError(f"{file} ends in the middle of a row. Download or save it again.")


def _check_quotes(file: str, separator: str, table: pl.DataFrame) -> None:
    """Two stray quotes make one value of all the rows between them."""
    for column in table.select(pl.col(pl.String)):
        for cell in column.filter(column.str.contains("\n", literal=True)):
            if _holds_rows(cell, separator, table.width - 1):
                lines = cell.splitlines()
                raise DataError(
                    f"{file}: the quote before {shortened(lines[0])!r} makes one value of "
                    f"{len(lines):,} rows. Close that quote, and double any quote inside a value."
                )


def _holds_rows(cell: str, separator: str, in_row: int) -> bool:
    """Whether a value's lines have a row's separators, and unlike prose no space after them."""
    first, *inner, last = cell.split("\n")
    # The first and last lines make one row between them, if both quotes are in one column.
    rows = [line for line in inner if line.strip()]
    if (first + last).count(separator) == in_row:
        rows.append(first + last)
    return len(rows) * in_row >= _FEWEST_SWALLOWED and all(
        row.count(separator) == in_row and f"{separator} " not in row for row in rows
    )


def _with_decimal_points(table: pl.DataFrame) -> pl.DataFrame | None:
    """The table with points for its decimal commas, or None if it has none."""
    texts = [column for column in table if column.dtype == pl.String]
    if any(column.str.contains(r"^-?\d*\.(\d{1,2}|\d{4,})$").mean() == 1 for column in texts):
        return None
    if not any(column.str.contains(r"^[-+]?[\d.]+,\d+$").any() for column in texts):
        return None
    return table.with_columns(
        column.str.replace_all(".", "", literal=True)
        .str.replace(",", ".", literal=True)
        .zip_with(is_number.fill_null(False), column)
        for column in texts
        if ((is_number := column.str.contains(_COMMA_NUMBER)) | ~column.str.contains(r"\d")).all()
    )
