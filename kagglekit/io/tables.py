"""Any file or frame as a table of text, in which only an empty cell is missing."""

from __future__ import annotations

import io
import logging
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, TypeAlias

import polars as pl

from kagglekit.errors import DataError, listed
from kagglekit.io.archives import (
    COMPRESSED,
    PACKED,
    UNSUPPORTED,
    DataFile,
    decompressed,
    members,
    on_disk,
)
from kagglekit.io.delimited import read_delimited, read_names
from kagglekit.io.headers import HEAD_ROWS, find_header, name_columns
from kagglekit.io.limits import check_cells, check_size
from kagglekit.io.nested import flattened, read_json
from kagglekit.io.remarks import LEFT_OUT, without_remarks

if TYPE_CHECKING:
    import pandas as pd

    Source: TypeAlias = Path | str | DataFile | pl.DataFrame | pd.DataFrame

PARQUET = (".parquet", ".pq")
_ARROW = (".feather", ".ftr", ".arrow")
_EXCEL = (".xlsx", ".xlsm", ".xls", ".ods")
_JSON = (".json", ".jsonl", ".ndjson")
DELIMITED = (".csv", ".tsv")
TABLE_SUFFIXES = (*DELIMITED, ".jsonl", ".ndjson", *PARQUET, *_ARROW, *_EXCEL)
PANDAS_INDEX = "__index_level_0__"
_HEAD_BYTES = 2**20

Say = Callable[[str], None]
"""Takes a sentence for the user."""


def read_table(
    source: Source, expected: Sequence[str] = (), say: Say | None = None
) -> pl.DataFrame:
    """`expected` names mend the header's spelling, and stand in for a missing header line.

    `say` is told of whatever was left out.
    """
    table, quirks = read_with_quirks(source, expected)
    if say:
        say_left_out(_name_of(source), quirks, say)
    return table


def say_left_out(file: str, quirks: list[str], say: Say) -> None:
    for quirk in quirks:
        if quirk.endswith(LEFT_OUT):
            say(f"{file}: {quirk}.")


def read_with_quirks(
    source: Source, expected: Sequence[str] = (), numeric: Collection[str] = ()
) -> tuple[pl.DataFrame, list[str]]:
    """The table, and each way in which its file departs from plain comma-separated text.

    The `numeric` columns of a text file come as Float64 if all their cells parse.
    """
    if isinstance(source, Path | str):
        source = on_disk(Path(source))
    if isinstance(source, DataFile):
        table, quirks = _read_file(_unwrapped(source), expected, numeric)
    else:
        table, quirks = _from_frame(_name_of(source), source, expected)
    table, remarks = without_remarks(_name_of(source), table, expected)
    return table, quirks + remarks


def read_header(file: DataFile) -> list[str]:
    """A file's column names. Of a text file, only the beginning is read."""
    head = _unwrapped(file, _HEAD_BYTES)
    if head.suffix in (*PARQUET, *_ARROW, *_EXCEL, *_JSON):
        return read_table(file).columns
    # The cut may fall inside a character.
    return read_names(head.name, head.read(_HEAD_BYTES).decode(errors="ignore").encode())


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
        return (column.dt.total_microseconds() / 1e6).cast(pl.String).str.strip_suffix(".0")
    if dtype.is_float():
        return column.fill_nan(None).cast(pl.String)
    try:
        return column.cast(pl.String)
    except pl.exceptions.ComputeError as error:  # An extension type, as pandas' periods are.
        raise DataError(
            f"Column {column.name} holds {dtype} values. Save it as text or leave it out."
        ) from error


def _name_of(source: Source) -> str:
    if isinstance(source, Path | str):
        return Path(source).name
    return source.name if isinstance(source, DataFile) else "The frame"


def _unwrapped(file: DataFile, most: int = -1) -> DataFile:
    if file.name.lower().endswith(UNSUPPORTED):
        raise DataError(f"{file.name} is a kind of archive that is not supported. Unpack it first.")
    if file.suffix in COMPRESSED:
        return decompressed(file, most)
    if file.suffix != ".zip":
        return file
    inside = members(file)
    tables = [each for each in inside if each.suffix in (*TABLE_SUFFIXES, *PACKED)] or inside
    if len(tables) != 1:
        held = listed(each.name for each in tables) or "nothing"
        raise DataError(f"{file.name} should hold one table, but holds {held}. Give that table.")
    return _unwrapped(tables[0], most)


def _read_file(
    file: DataFile, expected: Sequence[str], numeric: Collection[str]
) -> tuple[pl.DataFrame, list[str]]:
    name = PurePosixPath(file.name).name
    if file.suffix in _EXCEL:
        # All but the oldest kind of spreadsheet are zips.
        if file.read(2) == b"PK":
            check_size(name, sum(part.size for part in members(file)))
        table, quirks = _read_workbook(name, file.read(), expected)
        return table, ["it is a spreadsheet, not CSV", *quirks]
    if file.suffix in _JSON:
        return _from_frame(name, read_json(name, file.read()), expected)
    if file.suffix not in (*PARQUET, *_ARROW):
        return read_delimited(name, file.read(), expected, numeric)
    kind, scanner = (
        ("Arrow", pl.scan_ipc) if file.suffix in _ARROW else ("Parquet", pl.scan_parquet)
    )
    try:
        scan = scanner(io.BytesIO(file.read()))
        check_cells(name, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise DataError(f"{name} is not a whole {kind} file. Get it again.") from error
    return _from_frame(name, frame.drop(PANDAS_INDEX, strict=False), expected)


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
        _cells_as_text(column).alias(title)
        for column, title in zip(body, header.names, strict=False)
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
            _from_pandas(values).alias(str(label))
            for label, values in frame.reset_index(drop=not named).items()
        ]
    else:
        raise DataError(f"Expected a path or a pandas or polars frame, not {type(frame).__name__}.")
    columns = [flat for column in columns for flat in flattened(column)]
    binary = [column.name for column in columns if column.dtype == pl.Binary]
    columns = [column for column in columns if column.dtype != pl.Binary]
    names, quirks = name_columns(name, [column.name for column in columns], expected)
    if binary:
        quirks.append(f"the bytes in {listed(binary)} are not supported, and are {LEFT_OUT}")
    texts = (as_text(column.alias(title)) for column, title in zip(columns, names, strict=True))
    return pl.DataFrame(list(texts)).with_columns(pl.all().replace("", None)), quirks


def _from_pandas(values: pd.Series) -> pl.Series:
    """What polars has no type for becomes text. Lists and dictionaries stay, as in Parquet."""
    import pandas as pd

    if values.dtype == "category" and values.cat.categories.inferred_type in ("interval", "period"):
        values = values.cat.rename_categories(str)
    if values.dtype == object:
        keeps_type = values.head(100).map(pd.api.types.is_list_like).any()
    else:
        keeps_type = not isinstance(values.dtype, pd.PeriodDtype | pd.IntervalDtype)
    if keeps_type:
        with suppress(ValueError, TypeError, NotImplementedError):
            return pl.Series(pl.from_pandas(values))
    return pl.Series(values.astype("string"))
