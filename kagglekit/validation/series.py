"""Finding whether rows in time form series, and by which keys."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from kagglekit.data.dataset import Dataset
from kagglekit.data.questions import column_named
from kagglekit.data.series import FEWEST_STEPS, Forecast, Steps, distinct_rows, steps_within
from kagglekit.data.settings import split_column_name
from kagglekit.data.time_split import gap_in_steps
from kagglekit.data.timeline import timelines
from kagglekit.data.units import columns_in, split_column
from kagglekit.errors import DataError, listed

_STEP, _FIRST = "\0step", "\0first"
_SAMPLE_STEPS, _SAMPLE_ROWS = 60, 300_000
_MOST_CANDIDATES = 24
# The share of a series' steps that have a row, below which the rows are events and no series.
_LEAST_FILLED = 0.3
_NEARLY_ALL = 0.99
_MOST_CELLS = 200_000_000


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
    present = np.unique(steps.numbers(times[0].drop_nulls().unique()))
    if len(present) < FEWEST_STEPS or times[0].null_count() > (1 - _NEARLY_ALL) * len(train):
        return None
    last, test_steps = int(present[-1]), steps.numbers(times[1])
    if not len(ahead := test_steps[test_steps > last] - last):
        return None
    # The latest rows are enough to find the keys, and take less memory.
    present = present[present > last - max(steps_within(times[0], steps), FEWEST_STEPS)]
    step = pl.Series(_STEP, steps.numbers(times[0])).cast(pl.Int32, strict=False)
    rows = train.drop(columns_in(columns[0]).columns).with_columns(step).filter(step >= present[0])
    keys = _stated_keys(rows, stated, time) if stated else _found_keys(rows, test, present)
    if keys is None:
        return None
    gap = int(ahead.min()) - 1 if gap_in_steps(times[0].unique(), times[1]) else 0
    return Forecast(time, tuple(keys), steps, last, gap, int(ahead.max()))


def describe_forecast(forecast: Forecast, dataset: Dataset) -> str:
    rows, keys, steps = pl.concat([dataset.train, dataset.test]), forecast.keys, forecast.steps
    series = (
        f"{distinct_rows(rows[list(keys)]):,} series by {listed(keys)}" if keys else "one series"
    )
    gap = f", after a gap of {steps.spelled(forecast.gap)}" if forecast.gap else ""
    time_and_keys = (*forecast.columns(rows), dataset.id_column)
    others = [name for name in rows.columns if name not in time_and_keys]
    return (
        f"Forecast: {series}, in steps of {steps.spelled(1)}, "
        f"up to {steps.spelled(forecast.horizon)} ahead{gap}. "
        f"Known in advance: {listed(others, 12) or 'only the time'}."
    )


def _stated_keys(rows: pl.DataFrame, stated: Sequence[str], time: str) -> list[str]:
    keys = [column_named(name, rows.columns, "to be a key of the series") for name in stated]
    if not _is_unique(rows, keys):
        raise DataError(
            f"Many rows share {listed([*keys, time])}, so those are not series. "
            "Add the missing key to `series` in the competition file."
        )
    return keys


def _found_keys(rows: pl.DataFrame, test: pl.DataFrame, present: np.ndarray) -> list[str] | None:
    sample = _latest(rows, present)
    codes = [each.name for each in sample if each.dtype == pl.String or each.dtype.is_integer()]
    # Fractions and dates are seldom keys, but a latitude and a longitude can be.
    for names in (codes, sample.columns):
        if (keys := _fewest_keys(sample, names)) is not None:
            return keys if _are_series(rows, test, keys, present) else None
    return None


def _latest(rows: pl.DataFrame, present: np.ndarray) -> pl.DataFrame:
    """The latest steps, less the fullest: that may be the hour that daylight saving repeats."""
    count = int(np.clip(_SAMPLE_ROWS * len(present) / len(rows), 4, _SAMPLE_STEPS))
    latest = rows.filter(rows[_STEP] >= present[-count - 1 :][0])
    return latest.filter(latest[_STEP] != latest[_STEP].mode().min())


def _fewest_keys(rows: pl.DataFrame, names: list[str]) -> list[str] | None:
    """The fewest of those columns that tell the rows of one step apart."""
    if _is_unique(rows, []):
        return []
    steps = rows[_STEP].n_unique()
    # A key has several values at a step, and each of its values recurs at many steps.
    keys = [
        name
        for name in names
        if name != _STEP
        if (cells := rows[[name, _STEP]].n_unique()) > steps
        if cells >= _LEAST_FILLED * rows[name].n_unique() * steps
    ][:_MOST_CANDIDATES]
    if not _is_unique(rows, keys):
        return None

    # Try dropping first the columns that change within a series, then those that others imply.
    def importance(name: str) -> tuple[int, int, int]:
        series_without = rows[[each for each in keys if each != name] or [name]].n_unique()
        return series_without, rows[name].n_unique(), -keys.index(name)

    for name in sorted(keys, key=importance):
        if _is_unique(rows, rest := [each for each in keys if each != name]):
            keys = rest
    return keys


def _is_unique(rows: pl.DataFrame, keys: list[str]) -> bool:
    """Whether the keys and the step identify nearly every row."""
    return distinct_rows(rows[[*keys, _STEP]]) >= _NEARLY_ALL * len(rows)


def _are_series(
    rows: pl.DataFrame, test: pl.DataFrame, keys: list[str], present: np.ndarray
) -> bool:
    """Whether the keys hold for all rows, recur step after step, and go on in the test set."""
    if not _is_unique(rows, keys):
        return False
    if not keys:
        return True
    series = rows.group_by(keys).agg(pl.min(_STEP).alias(_FIRST), pl.max(_STEP))
    # Steps at which no series has a row, such as nights, don't count.
    first, last = (np.searchsorted(present, series[end].to_numpy()) for end in (_FIRST, _STEP))
    is_filled = len(rows) >= max(_LEAST_FILLED * (last - first + 1).sum(), 4 * len(series))
    goes_on = len(test.join(series, on=keys, how="semi", nulls_equal=True)) >= len(test) / 2
    return is_filled and goes_on and len(series) * np.ptp(present) <= _MOST_CELLS
