"""The group or time of each extra training row, as one of the folds' units."""

import numpy as np
import polars as pl

from kagglekit.contracts.adapter import Adapter
from kagglekit.data.columns import read_strictly
from kagglekit.data.dataset import Dataset
from kagglekit.data.settings import ColumnType, Settings, split_column_name
from kagglekit.data.units import adapter_groups, as_one, columns_in, split_keys
from kagglekit.errors import DataError, listed
from kagglekit.io.headers import matched
from kagglekit.validation.folds import Folds
from kagglekit.validation.plan import decide_split, split_columns, uses_adapter_groups


def extra_units(
    dataset: Dataset,
    folds: Folds,
    adapter: Adapter,
    settings: Settings,
    table: pl.DataFrame,
    rows: pl.DataFrame,
) -> np.ndarray:
    """A row that shares no group or time with train gets a unit beyond the training rows'.

    `table` is the extra file as read, and `rows` the same rows typed like `dataset.train`.
    """
    keys = _keys(dataset, folds, adapter, settings, table, rows)
    if keys is None:
        return int(folds.unit.max()) + 1 + _ranks(rows)
    if folds.ordered:
        return _time_units(*keys, folds.unit)
    return _group_units(*keys, folds.unit, rows)


def _keys(
    dataset: Dataset,
    folds: Folds,
    adapter: Adapter,
    settings: Settings,
    table: pl.DataFrame,
    rows: pl.DataFrame,
) -> tuple[pl.Series, pl.Series] | None:
    """The group or time of the training rows and of the extra rows, if the folds go by any."""
    if settings.fold_file:
        return None
    if uses_adapter_groups(settings) and (
        keys := _adapter_keys(adapter, dataset.train_for(adapter), rows)
    ):
        return keys
    # Frozen folds may be shuffled even where detection would now find groups.
    if not folds.ordered and np.array_equal(folds.unit, np.arange(len(folds.unit))):
        return None
    settings, _ = decide_split(dataset, settings)
    if settings.split_by is None:
        return None
    train_key = split_columns(dataset, settings)[0]
    columns = [_extra_column(column, settings, table, rows) for column in columns_in(train_key)]
    part = split_column_name(settings.split_by)[1]
    both = [train_key, as_one(pl.DataFrame(columns))]
    train_key, extra_key = split_keys(both, part, settings.split)
    return train_key, extra_key


def _adapter_keys(
    adapter: Adapter, train: pl.DataFrame, rows: pl.DataFrame
) -> tuple[pl.Series, pl.Series] | None:
    groups = adapter_groups(adapter, train)
    if groups is None:
        return None
    rows = pl.concat([train.clear(), rows], how="diagonal_relaxed")[train.columns]
    # A column that the extra rows lack matters only if blanking it changes the groups.
    for name in (column.name for column in rows if not column.count()):
        without = adapter_groups(adapter, train.with_columns(train[name].clear(train.height)))
        if without is None or not without.equals(groups):
            raise _missing_column(name)
    # Together, since an adapter may number its groups from the rows that it is given.
    both = adapter_groups(adapter, pl.concat([train, rows], how="vertical_relaxed"))
    assert both is not None
    return both[: train.height], both[train.height :]


def _extra_column(
    train_key: pl.Series, settings: Settings, table: pl.DataFrame, rows: pl.DataFrame
) -> pl.Series:
    """The extra rows' values in a column that the folds go by, which need not be a feature."""
    name = train_key.name
    column = rows.get_column(name, default=None)
    if column is None and (spelled := matched([name], table.columns)):
        kind: ColumnType = "category" if train_key.dtype == pl.String else "number"
        if train_key.dtype == pl.Datetime:
            declared = settings.types.get(name, "")
            kind = settings.types[name] if declared.startswith("date") else "date"
        column = read_strictly(table[spelled[name]], kind).values.alias(name)
    if column is None or not column.count():
        raise _missing_column(name)
    return column


def _missing_column(name: str) -> DataError:
    return DataError(
        f"The folds go by {listed([name])}, which the extra rows lack, so their labels could leak "
        "into the local score. Add that column to the extra file, or leave the file out."
    )


def _time_units(train_key: pl.Series, extra_key: pl.Series, unit: np.ndarray) -> np.ndarray:
    """The unit of the first training time that is not earlier, or else one past the last."""
    dated = train_key.is_not_null().to_numpy()
    times = train_key.drop_nulls().to_physical().to_numpy()
    extra = extra_key.to_physical().to_numpy()
    order = np.lexsort((-unit[dated], times))
    units = np.append(np.maximum.accumulate(unit[dated][order]), unit.max() + 1)
    # An unknown time is NaN, which sorts last.
    placed = units[np.searchsorted(times[order], extra)]
    return np.where(extra < times.min(), units[0] - 1, placed)


def _group_units(
    train_key: pl.Series, extra_key: pl.Series, unit: np.ndarray, rows: pl.DataFrame
) -> np.ndarray:
    """The unit of the training rows in the same group. Each other group gets a new one."""
    both = pl.concat([train_key.to_frame("key"), extra_key.to_frame("key")], how="vertical_relaxed")
    group = both["key"].rank("dense").fill_null(0).to_numpy().astype(np.int64)
    units = unit.max() + 1 + np.arange(group.max() + 1)
    units[group[: len(train_key)]] = unit
    extra = group[len(train_key) :]
    return np.where(extra > 0, units[extra], unit.max() + 1 + len(units) + _ranks(rows))


def _ranks(rows: pl.DataFrame) -> np.ndarray:
    """A number for each row that its content decides, and not its place in the file."""
    return np.argsort(rows.select(pl.arg_sort_by(rows.columns)).to_series().to_numpy())
