"""Seeing whether rows in time form series, and folds that rehearse their forecast."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from kagglekit.data.dataset import Dataset
from kagglekit.data.questions import column_named
from kagglekit.data.series import Forecast, Steps
from kagglekit.data.settings import split_column_name
from kagglekit.data.timeline import timelines
from kagglekit.data.units import columns_in, split_column
from kagglekit.errors import DataError, listed
from kagglekit.validation.folds import Folds
from kagglekit.wording import counted

_STEP = "\0step"
_FEWEST_STEPS = 8
_SAMPLE_STEPS, _SAMPLE_ROWS = 60, 300_000
_MOST_CANDIDATES = 24
# The share of a series' steps that have a row, below which the rows are events and no series.
_LEAST_FILLED = 0.3
_NEARLY_ALL = 0.99
_MOST_CELLS = 200_000_000
_FOLDS, _FOLDS_ON_FEW_ROWS, _FEW_ROWS = 3, 5, 2_000


def find_series(dataset: Dataset, split_by: str, stated: Sequence[str] | None) -> Forecast | None:
    """None where the rows form no series, as transactions don't. No label is looked at."""
    train, test = dataset.train, dataset.test
    if any(target.form != "value" for target in dataset.layout.targets):
        return None
    time = split_column_name(split_by)[0]
    try:
        columns = [split_column(time, side.columns, side.get_column) for side in (train, test)]
    except DataError:  # The time is no feature, so new rows could not be placed in it.
        return None
    times = timelines(*columns)
    if times is None or (steps := Steps.of(times[0])) is None:
        return None
    ours, theirs = (pl.Series(_STEP, steps.numbers(each)).fill_nan(None) for each in times)
    if ours.n_unique() < _FEWEST_STEPS or ours.null_count() > (1 - _NEARLY_ALL) * len(ours):
        return None
    last = int(ours.drop_nulls().to_numpy().max())
    if not len(ahead := (theirs.filter(theirs > last) - last).to_numpy()):
        return None
    rows = train.drop(columns_in(columns[0]).columns).with_columns(ours).drop_nulls(_STEP)
    if stated:
        keys = [column_named(name, rows.columns, "to be a key of the series") for name in stated]
        if not _is_unique(rows, keys):
            raise DataError(
                f"Many rows share {listed([*keys, time])}, so those are not series. "
                "Add the missing key to `series` in the competition file."
            )
    elif (found := _keys(_latest(rows))) is None or not _are_series(
        rows, test, keys := found, last
    ):
        return None
    gap = int(ahead.min()) - 1 if len(ahead) == theirs.count() else 0
    # A pause that train has too, such as a weekend, is no gap.
    pauses = np.diff(ours.drop_nulls().unique().sort().to_numpy()) > gap
    return Forecast(
        time, tuple(keys), steps, last, gap if pauses.sum() < 2 else 0, int(ahead.max())
    )


def describe_forecast(forecast: Forecast, dataset: Dataset) -> str:
    rows, keys, steps = pl.concat([dataset.train, dataset.test]), forecast.keys, forecast.steps
    series = f"{rows[list(keys)].n_unique():,} series by {listed(keys)}" if keys else "one series"
    gap = f", after a gap of {steps.spelled(forecast.gap)}" if forecast.gap else ""
    times = columns_in(split_column(forecast.time, rows.columns, rows.get_column)).columns
    others = [name for name in rows.columns if name not in (*keys, *times, dataset.id_column)]
    return (
        f"Forecast: {series}, in steps of {steps.spelled(1)}, "
        f"up to {steps.spelled(forecast.horizon)} ahead{gap}. "
        f"Known in advance: {listed(others, 12) or 'only the time'}."
    )


def rehearsals(forecast: Forecast, step: np.ndarray, count: int | None) -> Folds:
    """The latest steps, in blocks as long as the test set where the history allows."""
    total, wanted = forecast.last + 1, forecast.horizon - forecast.gap
    year = math.ceil(forecast.steps.year)
    # The first fold should learn from a whole year, so that it knows the seasons.
    history = max(year, total // 3) if total >= 1.5 * year > 0 else total // 2
    gap = min(forecast.gap, (total - history) // 2)
    room = total - history - gap
    if count is None:
        is_small = wanted * len(step) / total < _FEW_ROWS
        count = max(1, min(room // wanted, _FOLDS_ON_FEW_ROWS if is_small else _FOLDS))
    present, unit = np.unique(step, return_inverse=True)
    length = min(wanted, room // count)
    starts = np.searchsorted(present, total - length * np.arange(count, 0, -1))
    if len(np.unique([0, *starts, len(present)])) < count + 2:
        raise DataError(
            f"{forecast.time} has too few steps for {count} folds in time. Give fewer --folds."
        )
    fold = (np.searchsorted(starts, unit, side="right") - 1).astype(np.int16)
    each = forecast.steps.spelled(length)
    description = f"{counted(count, 'fold')} in order of {forecast.time}, each of {each}"
    if gap:
        description += f" after a gap of {forecast.steps.spelled(gap)}"
    gap_in_units = min(round(gap * len(present) / total), int(starts[0]) - 1)
    return Folds(fold, unit.astype(np.int32), description, ordered=True, gap=gap_in_units)


def _latest(rows: pl.DataFrame) -> pl.DataFrame:
    steps = rows[_STEP].unique().sort()
    count = int(np.clip(_SAMPLE_ROWS * len(steps) / len(rows), 4, _SAMPLE_STEPS))
    return rows.filter(rows[_STEP] >= steps.tail(count)[0])


def _keys(rows: pl.DataFrame) -> list[str] | None:
    """The fewest columns that tell the rows of one step apart."""
    if _is_unique(rows, []):
        return []
    steps = rows[_STEP].n_unique()
    candidates = [
        column.name
        for column in rows.drop(_STEP)
        if column.dtype == pl.String or column.dtype.is_integer()
        if (cells := rows[[column.name, _STEP]].n_unique()) > steps
        if cells >= _LEAST_FILLED * column.n_unique() * steps
    ]
    keys = candidates[:_MOST_CANDIDATES]
    if not _is_unique(rows, keys):
        return None

    # Columns that change within a series go first, then those that the finer keys imply.
    def series_without(name: str) -> int:
        return rows[[each for each in keys if each != name] or [name]].n_unique()

    for name in sorted(keys[::-1], key=lambda name: (series_without(name), rows[name].n_unique())):
        if _is_unique(rows, rest := [each for each in keys if each != name]):
            keys = rest
    return keys


def _is_unique(rows: pl.DataFrame, keys: list[str]) -> bool:
    return rows[[*keys, _STEP]].n_unique() >= _NEARLY_ALL * len(rows)


def _are_series(rows: pl.DataFrame, test: pl.DataFrame, keys: list[str], last: int) -> bool:
    """Whether the keys hold for all rows, recur step after step, and go on in the test set."""
    if not _is_unique(rows, keys):
        return False
    if not keys:
        return True
    step = pl.col(_STEP)
    series = rows.group_by(keys).agg(**{"\0span": step.max() - step.min() + 1})
    is_filled = len(rows) >= max(_LEAST_FILLED * float(series["\0span"].sum()), 4 * len(series))
    goes_on = len(test.join(series, on=keys, how="semi", nulls_equal=True)) >= len(test) / 2
    return is_filled and goes_on and len(series) * last <= _MOST_CELLS
