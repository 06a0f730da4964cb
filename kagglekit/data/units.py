"""The groups and periods that a split keeps whole, in folds and in a practice competition."""

from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from kagglekit.contracts.adapter import Adapter
from kagglekit.data.ids import ID_SEPARATOR
from kagglekit.data.questions import column_named
from kagglekit.data.settings import PERIODS, Split, split_column_name
from kagglekit.data.timeline import timelines
from kagglekit.errors import DataError
from kagglekit.extensions import blamed_on
from kagglekit.io.headers import matched


def split_column(
    split_by: str, names: Iterable[str], read: Callable[[str], pl.Series]
) -> pl.Series:
    """The column that `split_by` names, or several as one, as in `year+month`."""
    stated, known = split_column_name(split_by)[0], list(names)
    parts = [stated] if matched([stated], known) else map(str.strip, stated.split("+"))
    found = dict.fromkeys(column_named(part, known, "to split by") for part in parts)
    return as_one(pl.DataFrame([read(name) for name in found]))


def as_one(columns: pl.DataFrame) -> pl.Series:
    """One column as it is; several as a column of structs, named as `split_by` states them."""
    return columns.to_struct("+".join(columns.columns)) if columns.width > 1 else columns[:, 0]


def columns_in(column: pl.Series) -> pl.DataFrame:
    """The reverse of `as_one`."""
    return column.struct.unnest() if column.dtype == pl.Struct else column.to_frame()


def part_of(column: pl.Series, part: str | None) -> pl.Series:
    """A date's period, or a code up to its last separator."""
    if part is None:
        return column
    if part == "prefix":
        return column.cast(pl.String).str.replace(rf"{ID_SEPARATOR}[^\W_]*$", "")
    return column.dt.truncate(PERIODS[part])


def split_key(column: pl.Series, part: str | None, split: Split | None) -> pl.Series:
    """Each row's group or time, from a column that `split_by` names."""
    return split_keys([column], part, split)[0]


def split_keys(columns: list[pl.Series], part: str | None, split: Split | None) -> list[pl.Series]:
    """As `split_key`, for the same column in several tables."""
    needs_dates = part in PERIODS
    if split == "time" or (needs_dates and columns[0].dtype != pl.Datetime):
        times = timelines(*columns)
        if times is None or (needs_dates and times[0].dtype != pl.Datetime):
            raise DataError(
                f"Column {columns[0].name} holds no dates{'' if needs_dates else ' or numbers'}, "
                "so a split can't follow it in time. Give another --split-by, or set its type in "
                "the competition file."
            )
        columns = times
    elif columns[0].dtype == pl.Struct:
        columns = [column.struct.json_encode() for column in columns]
    return [part_of(column, part) for column in columns]


def adapter_groups(adapter: Adapter, rows: pl.DataFrame) -> pl.Series | None:
    with blamed_on(f"{type(adapter).__name__}.groups"):
        groups = adapter.groups(rows)
    if groups is None or (isinstance(groups, pl.Series) and len(groups) == rows.height):
        return groups
    raise DataError(
        f"{type(adapter).__name__}.groups must return a polars Series with a value for each of "
        f"the {rows.height:,} training rows, or None."
    )


def units_of(key: pl.Series) -> np.ndarray:
    """Values numbered in their order. Each missing value is a unit of its own, before the rest."""
    known = key.drop_nulls().unique().sort()
    unit = np.empty(len(key), np.int32)
    missing = key.is_null().to_numpy()
    numbers = pl.int_range(len(known), eager=True) + key.null_count()
    unit[~missing] = key.drop_nulls().replace_strict(known, numbers).to_numpy()
    unit[missing] = np.arange(key.null_count())
    return unit
