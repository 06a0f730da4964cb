"""A competition's data once every column has a type and a role."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from kagglekit.data.layout import Layout
from kagglekit.data.settings import ColumnType


@dataclass(frozen=True)
class Dataset:
    train: pl.DataFrame
    """Typed columns that may become features: no target, plain row id or train-only column."""
    test: pl.DataFrame
    """The same schema as `train`, in the sample's row order."""
    truth: tuple[np.ndarray, ...]
    """For each target, the training rows' class numbers (int32) or values (float64)."""
    train_ids: pl.Series
    """As text; row numbers from 0 where the training file has no id."""
    sample: pl.DataFrame
    layout: Layout
    fingerprint: str
    """Of the tables' content and the targets, whatever the files' names, paths and packing.

    The metric, declared types and dropped columns leave it unchanged.
    """
    types: dict[str, ColumnType] = field(default_factory=dict)
    """What the user declared: `number`, `category`, `text` or `date`."""
    read_as: dict[str, ColumnType] = field(default_factory=dict)
    """How each of the test file's columns was read, so that new rows are read the same way."""
    id_column: str | None = None
    """The test file's id column, if it has one."""
    joined: tuple[str, ...] = ()
    """The columns that came from other tables, by id."""
    split_column: pl.Series | None = None
    """The training column that `split_by` names, which need not be a feature."""

    @property
    def test_ids(self) -> pl.Series:
        return self.sample[self.layout.id]
