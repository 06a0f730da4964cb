"""Calling any block, bundled or not, and storing the names and kinds of its columns."""

import json
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kagglekit.contracts.feature import Column, Feature, Frame
from kagglekit.data.kinds import as_kind
from kagglekit.extensions import blamed_on
from kagglekit.features.block import Block
from kagglekit.features.functions import columns_lost
from kagglekit.features.returned import checked_columns

_SCHEMA = "columns.json"


def fit(block: Feature, rows: Frame, y: np.ndarray | None) -> None:
    with blamed(block):
        block.fit(rows, y)


def transform(block: Feature, rows: Frame) -> list[Column] | pl.DataFrame:
    with blamed(block):
        returned = block.transform(rows)
    if isinstance(block, Block):
        return returned
    name = type(block).__name__
    return checked_columns(returned, rows.data, len(rows), f"The feature {name}", name)


def blamed(block: Feature) -> AbstractContextManager[None]:
    """An error in a user's block becomes a message. A bundled block's keeps its traceback."""
    if isinstance(block, Block):
        return nullcontext()
    return blamed_on(f"The feature {type(block).__name__}")


def with_columns(rows: Frame, made: Iterable[Column], alone: bool = False) -> Frame:
    """The rows with these columns, which replace any of the same name. `alone` drops the rest."""
    kept = {} if alone else rows.columns
    return replace(rows, columns={**kept, **{column.name: column for column in made}})


def write_schema(folder: Path, columns: Iterable[Column]) -> None:
    schema = [[each.name, each.kind, each.role, each.declared] for each in columns]
    (folder / _SCHEMA).write_text(json.dumps(schema), encoding="utf-8")


def read_schema(folder: Path) -> list[list[Any]]:
    return json.loads((folder / _SCHEMA).read_bytes())


def as_fitted(made: Sequence[Column] | pl.DataFrame, schema: list[list[Any]]) -> list[Column]:
    """The columns that a block gave when it was fitted, of the kinds that they had then."""
    values = {each.name: each if isinstance(each, pl.Series) else each.values for each in made}
    if lost := [name for name, *_ in schema if name not in values]:
        raise columns_lost(lost)
    return [Column(name, as_kind(values[name], kind), kind, *rest) for name, kind, *rest in schema]
