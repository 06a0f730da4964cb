"""The contract of a feature block: fit, then transform."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import cloudpickle
import numpy as np
import polars as pl

from kagglekit.contracts.series import Series
from kagglekit.contracts.table import Role, Table

Kind = Literal["number", "category", "text", "date"]


@dataclass(frozen=True)
class Column:
    """Named values, with what they are and where they came from."""

    name: str
    values: pl.Series
    kind: Kind
    role: Role = "plain"
    declared: bool = False
    """Whether the user stated its kind, so that no block reads it as another."""

    @cached_property
    def counts(self) -> pl.DataFrame:
        """Each `value` and its `count`, the most frequent first."""
        counted = self.values.rename("value").drop_nulls().value_counts()
        if not self.values.dtype.is_numeric():
            counted = counted.with_columns(pl.col("value").cast(pl.String))
        return counted.sort("count", "value", descending=[True, False])

    @property
    def distinct(self) -> int:
        return len(self.counts)

    @cached_property
    def varies(self) -> bool:
        """Whether a column of numbers tells any two rows apart."""
        for values in (self.values.head(2_000), self.values):
            finite = values.filter(values.cast(pl.Float64).is_finite())
            if finite.min() != finite.max() or 0 < len(finite) < len(values):
                return True
        return False


@dataclass(frozen=True)
class Frame:
    """The rows that a block is given. It never holds the target."""

    columns: Mapping[str, Column]
    ids: pl.Series
    """As text. Extra training rows have none."""
    is_train: pl.Series
    position: np.ndarray
    """Each row's place among the training, extra and test rows; -1 for a row new to `predict`."""
    side_tables: Mapping[str, pl.LazyFrame] = field(default_factory=dict)
    """The competition's other tables, by name."""
    encoded: Table | None = None
    """For a block that uses the target: the same rows as a model sees them."""
    series: Series | None = None
    """Set where the competition is a forecast."""
    predictions: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Under `--stack`, for a block that uses the target: those Runs' predictions of it, by id."""

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def data(self) -> pl.DataFrame:
        """All columns as one polars frame."""
        return pl.DataFrame({name: column.values for name, column in self.columns.items()})

    def of_kind(self, kind: Kind) -> list[Column]:
        return [column for column in self.columns.values() if column.kind == kind]

    def take(self, rows: np.ndarray) -> Frame:
        index = pl.Series(rows, dtype=pl.get_index_type())
        return Frame(
            {name: replace(each, values=each.values[index]) for name, each in self.columns.items()},
            self.ids[index],
            self.is_train[index],
            self.position[rows],
            self.side_tables,
            None if self.encoded is None else self.encoded.take(rows),
            self.series and self.series.take(rows),
            {id: each[rows] for id, each in self.predictions.items()},
        )


class Feature(ABC):
    """A block of columns. Only `transform` is required; each fit gets a copy of the block."""

    uses_target = False
    """If true, it is fitted anew in each fold, and never describes a row that it learnt from."""
    version = 1
    """Raise it when a saved state would give other columns. Older Runs then stop predicting."""

    def fit(self, rows: Frame, y: np.ndarray | None) -> None:  # noqa: B027 (it is optional)
        """Learn from the training and test rows together, or from training rows and their `y`.

        `y` holds class numbers (integers) or values (floats); it is None without `uses_target`.
        """

    @abstractmethod
    def transform(self, rows: Frame) -> Any:
        """A frame, a dict of columns or a series, row for row. A known name replaces its column."""

    def save(self, folder: Path) -> None:
        (folder / "feature.pickle").write_bytes(cloudpickle.dumps(self))

    def load(self, folder: Path) -> Self:
        """The fitted block that `save` wrote. Called on an unfitted one."""
        return cloudpickle.loads((folder / "feature.pickle").read_bytes())
