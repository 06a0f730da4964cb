"""Folds that rehearse a forecast: each has one origin, and the test set's gap and horizon."""

import math

import numpy as np

from kagglekit.data.series import Forecast
from kagglekit.errors import DataError
from kagglekit.validation.folds import Folds
from kagglekit.wording import counted

_FOLDS, _FOLDS_ON_FEW_ROWS, _FEW_ROWS = 3, 5, 2_000


def rehearsals(forecast: Forecast, step: np.ndarray, count: int | None) -> Folds:
    """The latest steps, in blocks as long as the test set where the history allows."""
    total, test_steps = forecast.last + 1, forecast.horizon - forecast.gap
    year = math.ceil(forecast.steps.year)
    # The first fold should learn from a whole year, so that it knows the seasons.
    history = max(year, total // 3) if total >= 1.5 * year > 0 else total // 2
    gap = min(forecast.gap, (total - history) // 2)
    room = total - history - gap
    most_folds = _FOLDS_ON_FEW_ROWS if test_steps * len(step) / total < _FEW_ROWS else _FOLDS
    blocks = count or max(1, min(room // test_steps, most_folds))
    length = max(1, min(test_steps, room // blocks))

    present, unit = np.unique(step, return_inverse=True)
    first = int(np.searchsorted(present, 0))  # Rows with no time come before it.
    # `unique` drops any block that has no rows, such as one in a pause of the data.
    starts = np.unique(np.searchsorted(present, total - length * np.arange(blocks, 0, -1)))
    starts = starts[starts > first]
    lengths = f", {'each of' if len(starts) > 1 else 'of'} {forecast.steps.spelled(length)}"
    if count and len(starts) < count:
        starts, lengths = _even_starts(forecast, first, len(present), count), ""
    description = f"{counted(len(starts), 'fold')} in order of {forecast.time}{lengths}"
    if gap:
        description += f" after a gap of {forecast.steps.spelled(gap)}"
    if 0 < gap < forecast.gap:
        description += f" for the test set's {forecast.steps.spelled(forecast.gap)}"
    fold = (np.searchsorted(starts, unit, side="right") - 1).astype(np.int16)
    # `Folds.gap` is in units, and only steps that have rows are units.
    in_gap = starts - np.searchsorted(present, present[starts] - gap)
    gap_in_units = int(min(in_gap.max(), starts[0] - first - 1))
    return Folds(fold, unit.astype(np.int32), description, ordered=True, gap=gap_in_units)


def _even_starts(forecast: Forecast, first: int, end: int, count: int) -> np.ndarray:
    """The starts of `count` equal blocks, counting only the steps that have rows."""
    if end - first <= count:
        raise DataError(
            f"{forecast.time} has too few steps for {count} folds in time. Give fewer --folds."
        )
    length = np.clip((end - first) // (2 * count), 1, forecast.horizon - forecast.gap)
    return end - length * np.arange(count, 0, -1)
