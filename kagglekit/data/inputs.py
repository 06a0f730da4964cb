"""The columns that train and test share, typed, less those that no model should see."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import polars as pl

from kagglekit.data.columns import Column, check_alike, infer, read_as, read_strictly
from kagglekit.data.fingerprint import column_digest
from kagglekit.data.ids import counts_rows, is_structured
from kagglekit.data.settings import ColumnType
from kagglekit.errors import DataError, listed
from kagglekit.io.headers import is_unnamed


@dataclass(frozen=True)
class Inputs:
    columns: dict[str, Column] = field(default_factory=dict)
    """Each with the training rows, then the test rows."""
    digests: list[bytes] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_inputs(
    cells: Iterable[pl.Series],
    train_rows: int,
    id_name: str | None,
    types: dict[str, ColumnType],
    drop: set[str],
) -> Inputs:
    inputs = Inputs()
    counters, unseen = [], []
    read = partial(_read, train_rows=train_rows, types=types, drop=drop)
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        for column, digest, new in pool.map(read, (c for c in cells if not is_unnamed(c.name))):
            name = column.values.name
            if name == id_name and name not in types and not is_structured(column, train_rows):
                continue
            if name != id_name:
                inputs.digests.append(digest)
            if name in drop:
                continue
            if name not in types and counts_rows(column.values, train_rows):
                counters.append(name)
                continue
            inputs.columns[name] = column
            if new and name != id_name:
                unseen.append(f"{name} ({new:,})")
            inputs.notes.extend(column.notes)
    if counters:
        inputs.notes.append(f"Row numbers, so not features: {listed(counters)}.")
    if unseen:
        inputs.notes.append(f"Test rows with a category that train lacks: {listed(unseen)}.")
    return inputs


def _read(
    cells: pl.Series, train_rows: int, types: dict[str, ColumnType], drop: set[str]
) -> tuple[Column, bytes, int]:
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
    return column, digest, _new_categories(column, train_rows)


def _new_categories(column: Column, train_rows: int) -> int:
    if column.kind != "category":
        return 0
    known = column.values[:train_rows].unique()
    if len(known) > train_rows / 2 and train_rows > 20:
        return 0
    return int((~column.values[train_rows:].is_in(known.implode())).sum())
