"""Named columns, and how they become the arrays that models read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from kagglekit.contracts.table import Role

# Among more values than this, one that occurs only once shares the code of the unknown.
_FEW_VALUES = 32
_FLOAT32_WHOLE_NUMBERS = 2**24
_CELLS_AT_A_TIME = 2_000_000


@dataclass(frozen=True)
class Column:
    name: str
    values: pl.Series
    known: int
    """How many rows there were in training. Later rows decide nothing."""
    role: Role = "plain"

    @property
    def seen(self) -> pl.Series:
        return self.values.head(self.known)

    @cached_property
    def counts(self) -> pl.DataFrame:
        """Each `value` seen and its `count`, the most frequent first."""
        counted = self.seen.rename("value").drop_nulls().value_counts()
        if not self.values.dtype.is_numeric():
            counted = counted.with_columns(pl.col("value").cast(pl.String))
        return counted.sort("count", "value", descending=[True, False])

    @property
    def distinct(self) -> int:
        return len(self.counts)

    @cached_property
    def vocabulary(self) -> pl.Series:
        least = 1 if self.distinct <= _FEW_VALUES else 2
        return self.counts.filter(pl.col("count") >= least)["value"]

    @property
    def cardinality(self) -> int:
        return len(self.vocabulary) + 1

    @cached_property
    def codes(self) -> np.ndarray:
        return codes_of(self.values, self.vocabulary)

    def derive(self, name: str, values: pl.Series | np.ndarray, role: Role = "plain") -> "Column":
        return Column(name, pl.Series(values), self.known, role)


def codes_of(values: pl.Series, vocabulary: pl.Series) -> np.ndarray:
    """Each value's place in the vocabulary, from 1; 0 where it has none."""
    if values.dtype.is_numeric():
        places = pl.Series(np.arange(len(vocabulary), dtype=np.int32))
        found = values.replace_strict(vocabulary, places, default=None, return_dtype=pl.Int32)
    else:
        found = values.cast(pl.Enum(vocabulary), strict=False).to_physical()
    return (found.cast(pl.Int32) + 1).fill_null(0).to_numpy()


def varies(column: Column) -> bool:
    """Whether a number column tells any two rows apart."""
    for size in (min(column.known, 2_000), column.known):
        values = column.values.head(size).cast(pl.Float64)
        finite = values.filter(values.is_finite())
        if finite.min() != finite.max() or 0 < len(finite) < size:
            return True
    return False


def splits(column: Column) -> bool:
    """Whether a category column's codes tell any two rows apart."""
    return len(column.vocabulary) > 0 and column.counts["count"][0] < column.known


def number_matrix(columns: Sequence[Column], rows: int) -> np.ndarray:
    """float32 rows by columns, with NaN for whatever is missing or not finite."""
    matrix = np.empty((rows, len(columns)), np.float32)
    if not columns:
        return matrix
    frame = pl.DataFrame({str(place): _near_zero(each) for place, each in enumerate(columns)})
    # Turning columns into rows a slice at a time needs no second copy of the whole.
    step = max(2_000, _CELLS_AT_A_TIME // len(columns))
    for start in range(0, rows, step):
        piece = matrix[start : start + step]
        piece[:] = frame.slice(start, step).cast(pl.Float32).to_numpy(order="c")
        piece[np.isinf(piece)] = np.nan
    return matrix


def category_matrix(columns: Sequence[Column], rows: int) -> np.ndarray:
    if not columns:
        return np.empty((rows, 0), np.int32)
    return np.stack([column.codes for column in columns], axis=1)


def _near_zero(column: Column) -> pl.Series:
    """Timestamps and serial numbers differ only in digits that float32 would lose."""
    lowest = column.seen.min()
    if isinstance(lowest, int | float) and _FLOAT32_WHOLE_NUMBERS < lowest < np.inf:
        return column.values.cast(pl.Float64) - float(lowest)
    return column.values
