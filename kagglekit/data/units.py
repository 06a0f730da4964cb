"""The groups and periods that a split keeps whole, in folds and in a practice competition."""

from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from kagglekit.contracts.adapter import Adapter
from kagglekit.data.ids import ID_SEPARATOR
from kagglekit.data.questions import column_named
from kagglekit.data.settings import PERIODS, Split, split_column_name
from kagglekit.errors import DataError
from kagglekit.extensions import blamed_on
from kagglekit.io.headers import matched


def split_column(
    split_by: str, names: Iterable[str], read: Callable[[str], pl.Series]
) -> pl.Series:
    """The column that `split_by` names. Several, as in `year+month`, make a column of structs."""
    stated, known = split_column_name(split_by)[0], list(names)
    parts = [stated] if matched([stated], known) else map(str.strip, stated.split("+"))
    found = dict.fromkeys(column_named(part, known, "to split by") for part in parts)
    columns = [read(name) for name in found]
    return columns[0] if len(columns) == 1 else pl.DataFrame(columns).to_struct("+".join(found))


def part_of(column: pl.Series, part: str | None) -> pl.Series:
    """A date's period, or a code up to its last separator."""
    if part is None:
        return column
    if part == "prefix":
        return column.cast(pl.String).str.replace(rf"{ID_SEPARATOR}[^\W_]*$", "")
    return column.dt.truncate(PERIODS[part])


def split_key(column: pl.Series, part: str | None, split: Split | None) -> pl.Series:
    """As `part_of`, for a column that the user chose."""
    needs_dates = part in PERIODS
    if (needs_dates and column.dtype != pl.Datetime) or (
        split == "time" and column.dtype == pl.String
    ):
        raise DataError(
            f"Column {column.name} holds no dates{'' if needs_dates else ' or numbers'}, so a "
            "split can't follow it in time. Set its type, or another split_by, in the "
            "competition file."
        )
    return part_of(column, part)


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
