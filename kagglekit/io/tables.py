"""Any file or frame as a table of text, in which only an empty cell is missing."""

from __future__ import annotations

import io
import logging
import re
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, TypeAlias

import polars as pl

from kagglekit.errors import DataError, listed
from kagglekit.io.archives import Stored, gunzipped, members, on_disk
from kagglekit.io.delimited import read_delimited, read_names
from kagglekit.io.headers import HEAD_ROWS, find_header, is_unnamed, name_columns
from kagglekit.io.limits import check_cells, check_size

if TYPE_CHECKING:
    import pandas as pd

    Source: TypeAlias = Path | str | Stored | pl.DataFrame | pd.DataFrame

_PARQUET = (".parquet", ".pq")
_EXCEL = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", *_PARQUET, *_EXCEL)
_HEAD_BYTES = 2**20
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)


def read_table(source: Source, expected: Sequence[str] = ()) -> pl.DataFrame:
    """`expected` names mend the header's spelling, and stand in for a missing header line."""
    return read_with_quirks(source, expected)[0]


def read_with_quirks(
    source: Source, expected: Sequence[str] = (), numeric: Collection[str] = ()
) -> tuple[pl.DataFrame, list[str]]:
    """The table, and each way in which its file departs from plain comma-separated text.

    The `numeric` columns of a text file come as Float64 if all their cells parse.
    """
    if isinstance(source, Path | str):
        source = on_disk(Path(source))
    if isinstance(source, Stored):
        table, quirks = _read_file(_unwrapped(source), expected, numeric)
    else:
        table, quirks = _from_frame("The frame", source, expected)
    return _without_total(*_without_blanks(table, quirks))


def read_header(file: Stored) -> list[str]:
    """A file's column names. Of a text file, only the beginning is read."""
    file = _unwrapped(file, _HEAD_BYTES)
    if file.suffix in (*_PARQUET, *_EXCEL, ".json"):
        return read_table(file).columns
    return read_names(file.name, file.read(_HEAD_BYTES))


def as_text(column: pl.Series) -> pl.Series:
    """A typed column as pandas would write it in a CSV file."""
    dtype = column.dtype
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
        raise DataError(f"Column {column.name} holds {dtype} values. Flatten it or leave it out.")
    if dtype == pl.Boolean:
        return column.cast(pl.String).str.to_titlecase()
    if dtype == pl.Datetime:
        return column.dt.to_string("%Y-%m-%d %H:%M:%S%.f")
    if dtype == pl.Duration:
        return column.dt.total_seconds().cast(pl.String)
    if dtype.is_float():
        return column.fill_nan(None).cast(pl.String)
    return column.cast(pl.String)


def _unwrapped(file: Stored, most: int = -1) -> Stored:
    if file.suffix == ".gz":
        return gunzipped(file, most)
    if file.suffix != ".zip":
        return file
    inside = members(file)
    tables = [each for each in inside if each.suffix in (*TABLE_SUFFIXES, ".zip", ".gz")] or inside
    if len(tables) != 1:
        held = listed(each.name for each in tables) or "nothing"
        raise DataError(f"{file.name} should hold one table, but holds {held}. Give that table.")
    return _unwrapped(tables[0], most)


def _read_file(
    file: Stored, expected: Sequence[str], numeric: Collection[str]
) -> tuple[pl.DataFrame, list[str]]:
    name = PurePosixPath(file.name).name
    if file.suffix in _EXCEL:
        # All but the oldest kind of spreadsheet are zips.
        if file.read(2) == b"PK":
            check_size(name, sum(part.size for part in members(file)))
        table, quirks = _read_workbook(name, file.read(), expected)
        return table, ["it is a spreadsheet, not CSV", *quirks]
    if file.suffix == ".json":
        return _from_frame(name, _read_records(name, file.read()), expected)
    if file.suffix not in _PARQUET:
        return read_delimited(name, file.read(), expected, numeric)
    try:
        scan = pl.scan_parquet(io.BytesIO(file.read()))
        check_cells(name, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise DataError(f"{name} is not a whole Parquet file. Get it again.") from error
    return _from_frame(name, frame.drop("__index_level_0__", strict=False), expected)


def _read_records(name: str, data: bytes) -> pl.DataFrame:
    """A list in a cell becomes text."""
    try:
        frame = pl.read_json(io.BytesIO(data), infer_schema_length=None)
        lists = pl.selectors.list().cast(pl.List(pl.String))
        return frame.with_columns(lists.list.join(", "))
    except (pl.exceptions.PolarsError, RuntimeError) as error:
        raise DataError(f"{name} is not a JSON list of flat records. Save it as CSV.") from error


def _read_workbook(
    name: str, data: bytes, expected: Sequence[str]
) -> tuple[pl.DataFrame, list[str]]:
    import fastexcel

    # It warns of every empty column.
    logging.getLogger("fastexcel.types.dtype").setLevel(logging.ERROR)

    try:
        book = fastexcel.read_excel(data)
        heads = {
            sheet: book.load_sheet(
                sheet, header_row=None, skip_rows=0, n_rows=HEAD_ROWS, dtypes="string"
            ).to_polars()
            for sheet in book.sheet_names
        }
        tables = [sheet for sheet, head in heads.items() if min(head.shape) > 1] or list(heads)[:1]
        if len(tables) > 1:
            raise DataError(
                f"{name} has tables on several sheets: {listed(tables)}. Save the one to use alone."
            )
        head = heads[tables[0]].fill_null("").rows()
        header = find_header(name, head, expected)
        # Read again below the header, so that numbers keep all their digits.
        body = book.load_sheet(
            tables[0], header_row=None, skip_rows=header.first_data_row, schema_sample_rows=None
        ).to_polars()
    except fastexcel.FastExcelError as error:
        raise DataError(f"{name} can't be read as a spreadsheet. Save it as CSV.") from error
    columns = [
        _cells_as_text(column).alias(name) for column, name in zip(body, header.names, strict=False)
    ]
    return pl.DataFrame(columns), header.quirks


def _cells_as_text(column: pl.Series) -> pl.Series:
    """A spreadsheet knows no integers, and no dates without a time."""
    text = as_text(column).replace("", None)
    if column.dtype.is_float():
        return text.str.strip_suffix(".0")
    if column.dtype == pl.Datetime and text.str.ends_with(" 00:00:00").all():
        return text.str.strip_suffix(" 00:00:00")
    return text


def _from_frame(
    name: str, frame: pl.DataFrame | pd.DataFrame, expected: Sequence[str]
) -> tuple[pl.DataFrame, list[str]]:
    if isinstance(frame, pl.DataFrame):
        columns = frame.get_columns()
    elif hasattr(frame, "reset_index") and hasattr(frame, "columns"):
        named = any(level and level not in frame.columns for level in frame.index.names)
        columns = [
            pl.Series(str(label), values.astype("string") if values.dtype == object else values)
            for label, values in frame.reset_index(drop=not named).items()
        ]
    else:
        raise DataError(f"Expected a path or a pandas or polars frame, not {type(frame).__name__}.")
    names, quirks = name_columns(name, [column.name for column in columns], expected)
    texts = (as_text(column.alias(name)) for column, name in zip(columns, names, strict=True))
    return pl.DataFrame(list(texts)).with_columns(pl.all().replace("", None)), quirks


def _without_blanks(table: pl.DataFrame, quirks: list[str]) -> tuple[pl.DataFrame, list[str]]:
    empty = [name for name in table.columns if is_unnamed(name) and table[name].is_null().all()]
    if empty and table.height:
        table, quirks = table.drop(empty), [*quirks, "a column has no name and no values"]
    if table.width and all(table[name].has_nulls() for name in table.columns[1:]):
        first = pl.first().cast(pl.String).str.strip_chars().replace("", None)
        blank = pl.all_horizontal(first.is_null(), pl.exclude(table.columns[0]).is_null())
        is_blank = table.select(blank).to_series()
        if is_blank.any():
            inside = bool((is_blank & ((~is_blank).cum_sum(reverse=True) > 0)).any())
            return table.filter(~is_blank), [*quirks, *["there are blank lines"] * inside]
    return table, quirks


def _without_total(table: pl.DataFrame, quirks: list[str]) -> tuple[pl.DataFrame, list[str]]:
    """A last row headed Total, below a column of numbers or with gaps of its own, is no data."""
    if table.height < 3 or not _TOTAL.fullmatch(str(table[-1, 0]).strip()):
        return table, quirks
    above = table[:-1].to_series()
    if (above == table[-1, 0]).any() or not (
        None in table.row(-1) or above.str.contains(r"\d").all()
    ):
        return table, quirks
    return table[:-1], [*quirks, "the last line holds totals"]
