"""A competition's data once every column has a type and a role."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from kagglekit.dataset.layout import Layout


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
    """Of the tables' content and the targets, whatever the files' names, paths and packing."""

    @property
    def test_ids(self) -> pl.Series:
        return self.sample[self.layout.id]
