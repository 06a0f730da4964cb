"""One-off shocks, such as a lockdown: weeks in which all series left their course, and came back.

Left in the history, a shock is learnt as part of the season and as a trend.
"""

import warnings

import numpy as np

from kagglekit.contracts.groups import group_means
from kagglekit.contracts.series import Timeline

# With only two years of a given week, either could be the unusual one.
_FEWEST_YEARS = 3
# The window of the level's running median. A change that lasts half of it becomes the level.
_LEVEL_YEARS = 1.5
# A shock must last half of this window. Shorter departures are mostly holidays such as Easter.
_SHOCK_YEARS = 7 / 52
# A shock's peak must be this many times the usual departure from the season and the level.
_PEAK = 6


def without_shocks(grid: np.ndarray, timeline: Timeline) -> tuple[np.ndarray, np.ndarray]:
    """A grid of series by steps with its shocks undone, and for each step whether it had one.

    A departure that has not ended may be the new level, so it stays.
    """
    steps = grid.shape[1]
    if timeline.year < 4 or steps <= (_FEWEST_YEARS - 1) * timeline.year:
        return grid, np.zeros(steps, bool)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "All-NaN|Mean of empty")
        size = np.nanmean(grid, axis=1, keepdims=True)
        multiplies = not timeline.is_logarithmic and not (grid < 0).mean() > 0.01
        if multiplies:
            shared = np.nanmean(grid / np.where(size > 0, size, np.nan), axis=0)
        else:
            shared = np.nanmean(grid - size, axis=0)
        shock = _shocks(shared, timeline, multiplies).astype(grid.dtype)
    if shock.any():
        grid = grid / np.exp(shock) if multiplies else grid - shock
    return grid, shock != 0


def _shocks(shared: np.ndarray, timeline: Timeline, multiplies: bool) -> np.ndarray:
    """For each step of one series, what a shock added to it or to its logarithm."""
    step = np.arange(len(shared))
    for cycle in timeline.cycles[-1:]:
        usual = group_means(step % cycle, shared)[step % cycle]
        shared = shared / np.where(usual > 0, usual, np.nan) if multiplies else shared - usual
    # Work in weeks, unless a step is longer than a week.
    per_year = min(52, round(timeline.year))
    period = (step * per_year / timeline.year + 1e-6).astype(np.intp)
    values = group_means(period, shared)
    if multiplies:
        values = np.log(np.maximum(values, 0.01))
    departure = _departures(values, per_year)
    lasting = np.nan_to_num(_running_median(departure, _SHOCK_YEARS * per_year))
    # With three years, a third of the departures are exactly 0, so the median would be too low.
    usual = np.nanquantile(np.abs(departure), 0.7) + 1e-6
    side = np.sign(lasting) * (np.abs(lasting) > usual)
    stretches = np.split(np.arange(len(side)), np.flatnonzero(np.diff(side)) + 1)
    shock = np.zeros(len(side))
    for stretch in stretches[1:-1]:
        has_ended = not np.isnan(departure[stretch[-1] + 1 :]).all()
        if has_ended and np.abs(lasting[stretch]).max() > _PEAK * usual:
            shock[stretch] = np.nan_to_num(departure[stretch])
    return shock[period]


def _departures(values: np.ndarray, per_year: int) -> np.ndarray:
    """The values less their season and level, or NaN for a week that too few years have.

    Both are medians, so a shock does not move them.
    """
    by_year = np.pad(values, (0, -len(values) % per_year), constant_values=np.nan)
    by_year = by_year.reshape(-1, per_year)
    growth = np.nan_to_num(np.nanmedian(np.diff(by_year, axis=0))) / per_year
    by_year = by_year - growth * np.arange(by_year.size).reshape(by_year.shape)
    level = np.nanmedian(by_year, axis=1, keepdims=True)
    for _ in range(4):
        season = np.nanmedian(by_year - level, axis=0)
        level = _running_median((by_year - season).ravel(), _LEVEL_YEARS * per_year)
        level = level.reshape(by_year.shape)
    is_judged = (~np.isnan(by_year)).sum(axis=0) >= _FEWEST_YEARS
    return np.where(is_judged, by_year - season - level, np.nan).ravel()[: len(values)]


def _running_median(values: np.ndarray, width: float) -> np.ndarray:
    """The ends repeat the nearest full window, since a recent shock would dominate a short one."""
    reach = int(width / 2)
    windows = np.lib.stride_tricks.sliding_window_view(values, 2 * reach + 1)
    return np.pad(np.nanmedian(windows, axis=1), reach, mode="edge")
