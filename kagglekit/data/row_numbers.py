"""Columns that only number the rows."""

import polars as pl

from kagglekit.data.summaries import is_time_name
from kagglekit.io.headers import words

_INDEX_WORDS = {"index", "idx", "row", "rownum", "rowid", "unnamed", "id", "no", "number", "0"}
_SURE_COLLISIONS = 10


def row_numbers(count: int) -> pl.Series:
    return pl.int_range(count, eager=True).cast(pl.String)


def is_row_number(values: pl.Series, train_rows: int) -> bool:
    """Whether a column numbers the rows, even if some were removed or shuffled since."""
    if values.dtype != pl.Int64 or values.has_nulls() or train_rows < 20:
        return False
    train, test = values.head(train_rows), values.slice(train_rows)
    named = set(words(values.name)) <= _INDEX_WORDS
    # Frames that were stacked each count from 0.
    if named and 2 * (train.diff() == 1).sum() > train_rows:
        return True
    if train.head(1000).is_duplicated().any() or train.n_unique() < train_rows:
        return False
    if any(_span(rows) == len(rows) == rows.n_unique() for rows in (train, values)):
        return True
    if is_time_name(values.name) or test.n_unique() < len(test):
        return False
    # Measurements in so narrow a range would repeat about this often, yet these never do.
    collisions = train_rows**2 / (2 * _span(train))
    dense = collisions >= _SURE_COLLISIONS and train.is_between(0, 2 * _span(train)).all()
    return dense or named


def _span(numbers: pl.Series) -> int:
    return numbers.to_frame().select(pl.first().max() - pl.first().min() + 1).item()
