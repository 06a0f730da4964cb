"""Where extra training rows stand among the folds' units, so that their labels can't leak."""

from dataclasses import dataclass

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
from kagglekit.validation.near_copies import copied_units
from kagglekit.validation.plan import decide_split, split_columns, uses_adapter_groups
from kagglekit.wording import counted

_TO_PSEUDO = " To train on the test rows as a Run labels them, use --pseudo RUN."


@dataclass(frozen=True)
class Placement:
    """Which extra rows may train, and the unit of each for `Folds.may_inform`."""

    keep: np.ndarray
    """bool for each extra row."""
    unit: np.ndarray
    """int32 for each kept row. In time, -1 is before all training rows."""
    notes: list[str]


def place_extra_rows(
    dataset: Dataset,
    folds: Folds,
    adapter: Adapter,
    settings: Settings,
    table: pl.DataFrame,
    rows: pl.DataFrame,
    sealed: bool,
) -> Placement:
    """`table` is the extra file as read, and `rows` the same rows typed like `dataset.train`.

    `sealed` says that the test rows' labels are a practice competition's answers.
    """
    last = int(folds.unit.max())
    keys = _keys(dataset, folds, adapter, settings, table, rows)
    if keys is None:
        unit = last + 1 + _ranks(rows)
    elif folds.ordered:
        unit = _time_units(*keys, folds.unit)
    else:
        unit = _group_units(*keys, folds.unit, rows)

    repeats, lowest, highest = _copies(dataset.train, folds.unit, rows)
    copies = lowest >= 0
    reasons = {"repeating a training row": repeats}
    if series := dataset.series_of(rows, extra=rows):
        reasons["having no time"] = series.step < 0
    if sealed:
        same, near, _ = _copies(dataset.test, np.zeros(dataset.test.height, np.int32), rows)
        reasons["copying a test row, whose label is sealed"] = same | (near >= 0)
    reasons["nearly copying training rows that the folds may part"] = lowest != highest
    if folds.ordered:
        reasons["nearly copying a later training row"] = copies & (unit < lowest)
    else:
        elsewhere = copies & (unit <= last) & (unit != lowest)
        reasons["nearly copying a training row of another group"] = elsewhere
        unit = np.where(copies, lowest, unit)

    keep, left_out = np.ones(rows.height, bool), []
    for reason, marked in reasons.items():
        if count := int((marked & keep).sum()):
            left_out.append(f"{counted(count, 'extra row')} left out for {reason}")
        keep &= ~marked
    if not keep.any():
        which = "a training or test row" if sealed else "a training row"
        raise DataError(
            f"Every extra row repeats {which} ({'; '.join(left_out)}). "
            f"Give rows that the data lacks.{_TO_PSEUDO if sealed else ''}"
        )
    unit = unit[keep].astype(np.int32)
    # New units are numbered among the kept rows, so that those left out change nothing.
    unit[unit > last] = last + 1 + np.unique(unit[unit > last], return_inverse=True)[1]
    notes = [f"{each}." for each in left_out] + _limits(unit, copies[keep], folds)
    if not sealed and (count := int((_equal_rows(dataset.test, rows) & keep).sum())):
        notes.append(
            f"{counted(count, 'extra row')}, each the same as a test row. If their labels are "
            "predictions, those have seen every fold, and will flatter the local score."
            + _TO_PSEUDO
        )
    return Placement(keep, unit, notes)


def _copies(
    known: pl.DataFrame, unit: np.ndarray, rows: pl.DataFrame
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which rows repeat a known row; and `copied_units` of the rest, as if they had come alone."""
    units = copied_units(known, unit, rows)
    repeats = (units[:, 0] >= 0) & _equal_rows(known, rows)
    if repeats.any():
        units[repeats] = -1
        units[~repeats] = copied_units(known, unit, rows.filter(~repeats))
    return repeats, units[:, 0], units[:, 1]


def _limits(unit: np.ndarray, copies: np.ndarray, folds: Folds) -> list[str]:
    """Sentences on the kept rows that some folds don't learn from."""
    within = unit <= folds.unit.max()
    limits = {"kept out of the fold that scores the training row it nearly copies": copies & within}
    if folds.ordered:
        limits["used only by the folds that score later rows"] = within & ~copies & (unit >= 0)
        limits["used only by the final fit, being later than train or undated"] = ~within
    else:
        limits["kept out of the fold that scores its group"] = within & ~copies
    return [
        f"{counted(int(marked.sum()), 'extra row')}, each {limit}."
        for limit, marked in limits.items()
        if marked.any()
    ]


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
    # Frozen folds may be shuffled where today's detection would choose otherwise.
    if not folds.ordered and np.array_equal(folds.unit, np.arange(len(folds.unit))):
        return None
    settings, _ = decide_split(dataset, settings)
    if settings.split_by is None:
        return None
    ours = split_columns(dataset, settings)[0]
    columns = [_extra_column(column, settings, table, rows) for column in columns_in(ours)]
    part = split_column_name(settings.split_by)[1]
    ours, theirs = split_keys([ours, as_one(pl.DataFrame(columns))], part, settings.split)
    return ours, theirs


def _adapter_keys(
    adapter: Adapter, train: pl.DataFrame, rows: pl.DataFrame
) -> tuple[pl.Series, pl.Series] | None:
    groups = adapter_groups(adapter, train)
    if groups is None:
        return None
    rows = pl.concat([train.clear(), rows], how="diagonal_relaxed")[train.columns]
    for name in (column.name for column in rows if not column.count()):
        without = adapter_groups(adapter, train.with_columns(train[name].clear(train.height)))
        if without is None or not without.equals(groups):
            raise _lacking(name)
    # Together, since an adapter may number its groups from the rows that it is given.
    both = adapter_groups(adapter, _stacked(train, rows))
    assert both is not None
    return both[: train.height], both[train.height :]


def _extra_column(
    ours: pl.Series, settings: Settings, table: pl.DataFrame, rows: pl.DataFrame
) -> pl.Series:
    """The extra rows' values in a column that the folds go by, which need not be a feature."""
    name = ours.name
    column = rows.get_column(name, default=None)
    if column is None and (spelled := matched([name], table.columns)):
        kind: ColumnType = "category" if ours.dtype == pl.String else "number"
        if ours.dtype == pl.Datetime:
            declared = settings.types.get(name, "")
            kind = settings.types[name] if declared.startswith("date") else "date"
        column = read_strictly(table[spelled[name]], kind).values.alias(name)
    if column is None or not column.count():
        raise _lacking(name)
    return column


def _lacking(name: str) -> DataError:
    return DataError(
        f"The folds go by {listed([name])}, which the extra rows lack, so their labels could leak "
        "into the local score. Add that column to the extra file, or leave the file out."
    )


def _time_units(ours: pl.Series, theirs: pl.Series, unit: np.ndarray) -> np.ndarray:
    """The unit of the first training time that is not earlier, or else one past the last."""
    dated = ours.is_not_null().to_numpy()
    times, asked = ours.drop_nulls().to_physical().to_numpy(), theirs.to_physical().to_numpy()
    order = np.lexsort((-unit[dated], times))
    units = np.append(np.maximum.accumulate(unit[dated][order]), unit.max() + 1)
    # An unknown time is NaN, which sorts last.
    placed = units[np.searchsorted(times[order], asked)]
    return np.where(asked < times.min(), units[0] - 1, placed)


def _group_units(
    ours: pl.Series, theirs: pl.Series, unit: np.ndarray, rows: pl.DataFrame
) -> np.ndarray:
    """The unit of the training rows in the same group. Each other group gets a new one."""
    both = _stacked(ours.to_frame("key"), theirs.to_frame("key"))["key"]
    group = both.rank("dense").fill_null(0).to_numpy().astype(np.int64)
    units = unit.max() + 1 + np.arange(group.max() + 1)
    units[group[: len(ours)]] = unit
    asked = group[len(ours) :]
    return np.where(asked > 0, units[asked], unit.max() + 1 + len(units) + _ranks(rows))


def _ranks(rows: pl.DataFrame) -> np.ndarray:
    """A number for each row that its content decides, and not its place in the file."""
    return np.argsort(rows.select(pl.arg_sort_by(rows.columns)).to_series().to_numpy())


def _equal_rows(train: pl.DataFrame, rows: pl.DataFrame) -> np.ndarray:
    filled = [column.name for column in rows if column.count()] or rows.columns
    hashes = _stacked(train, rows)[filled].hash_rows()
    return hashes[train.height :].is_in(hashes[: train.height].implode()).to_numpy()


def _stacked(first: pl.DataFrame, second: pl.DataFrame) -> pl.DataFrame:
    """A column of whole numbers in one may hold fractions in the other."""
    return pl.concat([first, second], how="vertical_relaxed")
