"""Checking the columns that someone's feature code returned."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from kagglekit.errors import DataError


def checked_columns(
    returned: Any, given: pl.DataFrame, rows: int, title: str, name: str
) -> pl.DataFrame:
    """A frame with a row for each of the `rows`. A lone series without a name is called `name`."""
    try:
        made = _as_frame(returned, name, given.columns)
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError) as error:
        raise DataError(f"{title} returned what can't be used: {error}") from error
    if made.width and len(made) != rows:
        raise DataError(
            f"{title} returned {len(made):,} rows for {rows:,}. "
            "Return one row for each, in the same order."
        )
    for column in made:
        if column.name in given.columns and _is_shuffled(column, given[column.name]):
            raise DataError(
                f"{title} changed the order of the rows, as {column.name} shows. "
                "Return them in the order given."
            )
    return made


def is_number(values: pl.Series) -> bool:
    return values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.Null)


def is_unchanged(made: pl.Series, given: pl.Series) -> bool:
    return _comparable(made).equals(_comparable(given))


def _as_frame(returned: Any, name: str, taken: Sequence[str]) -> pl.DataFrame:
    if isinstance(returned, pl.LazyFrame):
        return returned.collect()
    if isinstance(returned, pl.DataFrame):
        return returned
    if isinstance(returned, Mapping) or hasattr(returned, "columns"):
        return pl.DataFrame([_as_series(values, str(key)) for key, values in returned.items()])
    if np.ndim(returned) == 1 or isinstance(returned, pl.Series):
        # `rows.a * 2` is still called `a`, though it is meant as one more column.
        own = getattr(returned, "name", None)
        name = str(own) if own and own not in taken else name
        while name in taken:
            name += "'"
        return _as_series(returned, name).to_frame()
    raise TypeError(f"{type(returned).__name__}. Return a frame, a series or a dict of columns.")


def _as_series(values: Any, name: str) -> pl.Series:
    if not hasattr(values, "iloc"):
        return pl.Series(name, values)
    if not np.array_equal(values.index, np.arange(len(values))):
        raise ValueError(
            f"the index of {name} is not that of the rows given, so rows were dropped, "
            "grouped or reordered. Return one row for each, in the same order."
        )
    if values.dtype.name.startswith(("category", "period", "interval")):
        values = values.astype("string")
    return pl.Series(name, values)


def _comparable(values: pl.Series) -> pl.Series:
    """A trip through pandas turns whole numbers with gaps into floats."""
    if is_number(values):
        return values.cast(pl.Float64).fill_nan(None)
    return values.cast(pl.String) if values.dtype in (pl.Categorical, pl.Enum) else values


def _is_shuffled(made: pl.Series, given: pl.Series) -> bool:
    if made.dtype != given.dtype or made.equals(given) or made.n_unique() <= 2:
        return False
    return made.sort().equals(given.sort())
