"""Categories as whole numbers."""

import numpy as np
import polars as pl

from kagglekit.contracts.feature import Column

MANY_VALUES = 16
"""A category with more values than this may get a count and a target mean."""
# In a column with more values than this, a value that occurs once gets code 0, as unknown ones do.
_FEW_VALUES = 32


def vocabulary_of(column: Column) -> pl.Series:
    """The values that get a code of their own, the most frequent first."""
    least = 1 if column.distinct <= _FEW_VALUES else 2
    return column.counts.filter(pl.col("count") >= least)["value"]


def codes_of(values: pl.Series, vocabulary: pl.Series) -> np.ndarray:
    """Each value's place in the vocabulary, from 1; 0 where it has none."""
    if vocabulary.dtype.is_numeric():
        if values.dtype != vocabulary.dtype:
            values, vocabulary = values.cast(pl.Float64), vocabulary.cast(pl.Float64)
        places = pl.Series(np.arange(len(vocabulary), dtype=np.int32))
        found = values.replace_strict(vocabulary, places, default=None, return_dtype=pl.Int32)
    else:
        found = values.cast(pl.Enum(vocabulary), strict=False).to_physical()
    return (found.cast(pl.Int32) + 1).fill_null(0).to_numpy()


def codes_vary(column: Column) -> bool:
    """Whether a category column's codes tell any two rows apart."""
    return len(vocabulary_of(column)) > 0 and column.counts["count"][0] < len(column.values)
