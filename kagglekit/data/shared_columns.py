"""The columns that train and test share, typed, less those that no model should see."""

import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial

import polars as pl

from kagglekit.data.columns import (
    TypedColumn,
    check_alike,
    in_usual_spelling,
    infer,
    read_as,
    read_strictly,
)
from kagglekit.data.fingerprint import column_digest
from kagglekit.data.ids import ID_SEPARATOR
from kagglekit.data.row_numbers import is_row_number
from kagglekit.data.settings import ColumnType
from kagglekit.data.time_split import find_time_split
from kagglekit.errors import DataError, listed
from kagglekit.io.headers import is_unnamed

_UUID = r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"


@dataclass(frozen=True)
class SharedColumns:
    """Train's and test's columns, each with the training rows and then the test rows."""

    columns: dict[str, TypedColumn] = field(default_factory=dict)
    """Those that may become features."""
    withheld: dict[str, TypedColumn] = field(default_factory=dict)
    digests: list[bytes] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_shared_columns(
    cells: Iterable[pl.Series],
    train_rows: int,
    id_name: str | None,
    types: dict[str, ColumnType],
    drop: set[str],
) -> SharedColumns:
    shared = SharedColumns()
    counters, unseen = [], []
    read = partial(_read, train_rows=train_rows, types=types, drop=drop)
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        for column, digest, new in pool.map(read, (c for c in cells if not is_unnamed(c.name))):
            name = column.values.name
            if name != id_name:
                shared.digests.append(digest)
            is_plain = name not in types and not _counts_time(column.values, train_rows)
            if name in drop or (
                name == id_name and is_plain and not _is_structured(column, train_rows)
            ):
                shared.withheld[name] = column
            elif is_plain and is_row_number(column.values, train_rows):
                shared.withheld[name] = column
                counters.append(name)
            else:
                shared.columns[name] = column
                shared.notes.extend(column.notes)
                if new and name != id_name:
                    unseen.append(f"{name} ({new:,})")
    if counters:
        shared.notes.append(f"Row numbers, so not features: {listed(counters)}.")
    if unseen:
        shared.notes.append(f"Test rows with a category that train lacks: {listed(unseen)}.")
    return shared


def _is_structured(ids: TypedColumn, train_rows: int) -> bool:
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


def _counts_time(values: pl.Series, train_rows: int) -> bool:
    """Whether integers are the time steps of a single series, which look like row numbers."""
    rows = values.to_frame()
    return values.dtype == pl.Int64 and bool(find_time_split(rows[:train_rows], rows[train_rows:]))


def _read(
    cells: pl.Series, train_rows: int, types: dict[str, ColumnType], drop: set[str]
) -> tuple[TypedColumn, bytes, int]:
    """The column, the digest of its inferred form, and its test rows with a new category."""
    declared = types.get(cells.name)
    try:
        column = infer(cells, train_rows)
        if column.kind == "category" or column.unreadable is not None:
            check_alike(cells[:train_rows], cells[train_rows:])
    except DataError:
        if not declared and cells.name not in drop:
            raise
        column = read_as(cells, "category")
    digest = column_digest(column.values)
    if declared:
        column = read_strictly(cells, declared, train_rows)
    column = replace(column, values=in_usual_spelling(column.values, column.values))
    return column, digest, _new_categories(column, train_rows)


def _new_categories(column: TypedColumn, train_rows: int) -> int:
    if column.kind != "category":
        return 0
    known = column.values[:train_rows].unique()
    if len(known) > train_rows / 2 and train_rows > 20:
        return 0
    return int((~column.values[train_rows:].is_in(known.implode())).sum())
