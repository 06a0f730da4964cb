"""Tables in text: polars reads a well-formed file, and the csv module whatever polars refuses."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice

import polars as pl

from kagglekit.errors import DataError
from kagglekit.files.headers import HEAD_ROWS, Header, find_header

# A tie goes to the first, since a file of semicolons may hold as many decimal commas.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
_COMMA_NUMBER = r"^[-+]?(\d+|\d{1,3}(\.\d{3})+)(,\d+)?([eE][-+]?\d+)?$"

csv.field_size_limit(2**31 - 1)


def read_delimited(
    file: str, data: bytes, expected: Sequence[str], numeric: Collection[str]
) -> tuple[pl.DataFrame, list[str]]:
    try:
        return _read(file, data, expected, numeric)
    except UnicodeDecodeError as error:
        raise DataError(f'{file} is not UTF-8 text. Save it again as "CSV UTF-8".') from error


def _read(
    file: str, data: bytes, expected: Sequence[str], numeric: Collection[str]
) -> tuple[pl.DataFrame, list[str]]:
    lines = list(islice(_text(data), HEAD_ROWS))
    separator = max(_SEPARATORS, key=lambda each: _regularity(lines, each))
    reader = csv.reader(lines, delimiter=separator)
    head, line_after = [], [0]
    for row in reader:
        head.append(row)
        line_after.append(reader.line_num)
    header = find_header(file, head, expected)
    above = line_after[header.first_data_row]
    quirks = list(header.quirks)
    if separator != ",":
        quirks.append(f"columns are separated by {_SEPARATORS[separator]}, not commas")

    first = next((row for row in head[max(header.first_data_row - 1, 0) :] if row), [])
    padded = len(first) > 1 and all(cell.startswith(" ") for cell in first[1:])
    if padded:
        quirks.append("a space follows each separator")
    table = None
    if not padded and not lines[0].endswith("\r"):
        table = _read_quickly(data, separator, above, header.names, numeric)
    if table is None:
        table = _read_carefully(file, data, separator, padded, above, header)
    _check_last_line(file, data, separator, table)
    if separator == ";" and (pointed := _with_decimal_points(table)) is not None:
        return pointed, [*quirks, "numbers have decimal commas"]
    return table, quirks


def _text(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", newline="")


def _regularity(lines: list[str], separator: str) -> tuple[int, bool]:
    """How many lines a separator cuts into the same number of fields."""
    widths = Counter(len(row) for row in csv.reader(lines, delimiter=separator) if row)
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    return (count, False) if width > 1 else (0, separator == ",")


def _read_quickly(
    data: bytes, separator: str, above: int, names: list[str], numeric: Collection[str]
) -> pl.DataFrame | None:
    for numbers in [set(numeric), set()] if numeric else [set()]:
        with suppress(pl.exceptions.PolarsError):
            table = pl.read_csv(
                data,
                has_header=False,
                separator=separator,
                skip_lines=above,
                schema={name: pl.Float64 if name in numbers else pl.String for name in names},
            )
            if b'""' in data:
                return table.with_columns(pl.col(pl.String).replace("", None))
            return table
    return None


def _read_carefully(
    file: str, data: bytes, separator: str, padded: bool, above: int, header: Header
) -> pl.DataFrame:
    width = len(header.names)
    lines = islice(_text(data), above, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=True)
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
    if last.strip() and b'"' not in last and last.count(separator.encode()) < table.width - 1:
        raise DataError(f"{file} ends in the middle of a row. Download or save it again.")


def _with_decimal_points(table: pl.DataFrame) -> pl.DataFrame | None:
    """Where commas mark decimals, as they do in most files of semicolons, points instead."""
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
