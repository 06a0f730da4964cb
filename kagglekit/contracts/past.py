"""The history of a forecast's target, as it was known at each row's origin."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np

from kagglekit.contracts.groups import group_means

# Few enough for their indices to stay in the processor's cache.
_ROWS_AT_ONCE = 32_000


class Past:
    """Each method gives a value for each row, or NaN. It sees nothing after the row's origin.

    The origin is the last step whose target is known when the row is forecast.
    """

    def __init__(
        self,
        grid: np.ndarray,
        series: np.ndarray,
        step: np.ndarray,
        origin: np.ndarray,
        groups: dict[str, np.ndarray] | None = None,
    ) -> None:
        """`grid` is series by steps. `groups` gives, for each key, every series' group."""
        self._grid, self._series, self._step = grid, series.astype(np.int64), step
        self._origin, self._groups = np.minimum(origin, grid.shape[1] - 1), groups or {}
        self._sums: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    @cached_property
    def horizon(self) -> np.ndarray:
        """How many steps the row lies beyond its origin."""
        horizon = self._step - self._origin
        horizon.flags.writeable = False
        return horizon

    def lag(self, steps: int | np.ndarray) -> np.ndarray:
        """The value that many steps before the row."""
        values = self._grid.take(self._cell - steps, mode="clip")
        values[(self._step < steps) | (self.horizon > steps)] = np.nan
        return values

    def last(self, back: int = 0) -> np.ndarray:
        """The latest value at the origin, or at that many steps before it."""
        when = self._origin - back
        latest = self._at(self._latest, when)
        is_known = (when >= 0) & (when <= self._origin) & (latest >= 0)
        return np.where(is_known, self._at(self._grid, latest), np.nan)

    def age(self) -> np.ndarray:
        """How many steps before the origin the latest value lies."""
        latest = self._at(self._latest, self._origin)
        return np.where((self._origin >= 0) & (latest >= 0), self._origin - latest, np.nan)

    def mean(self, window: int, back: int | np.ndarray = 0, cycle: int = 1) -> np.ndarray:
        """The mean of `window` steps that end at the origin, or `back` steps before it.

        With `cycle=7` on daily data, only the steps on the row's own weekday count.
        """
        if cycle not in self._sums:
            is_gap = np.isnan(self._grid)
            self._sums[cycle] = (
                _running_sums(np.where(is_gap, 0, self._grid), cycle),
                _running_sums(~is_gap, cycle),
            )
        sums, counts = self._sums[cycle]
        back = np.broadcast_to(back, self._step.shape)
        means = np.empty(len(back), np.float32)
        for start in range(0, len(means), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            origin, end = self._origin[rows], self._origin[rows] - back[rows]
            if cycle > 1:
                end -= (end - self._step[rows]) % cycle
            # The running sums start with one empty cycle.
            first = self._series[rows] * sums.shape[1] + cycle
            now, before = (
                first + at.clip(-1, self._grid.shape[1] - 1) for at in (end, end - window * cycle)
            )
            count = counts.take(now) - counts.take(before)
            with np.errstate(invalid="ignore", divide="ignore"):
                means[rows] = (sums.take(now) - sums.take(before)) / count
            means[rows][(count <= 0) | (end > origin)] = np.nan
        return means

    def by(self, key: str | None = None) -> Past:
        """The past of the mean over all series that share the row's `key`, or else over all."""
        if key is not None and key not in self._groups:
            raise KeyError(f"{key} is not among the keys of the series, {list(self._groups)}")
        group = self._groups[key] if key is not None else np.zeros(len(self._grid), int)
        return Past(group_means(group, self._grid), group[self._series], self._step, self._origin)

    def map(self, function: Callable[[np.ndarray], np.ndarray]) -> Past:
        """The past of a function of each value, such as `np.log1p`."""
        values = self._grid.flatten()
        # A function that mixes values, such as a rank, gives other results on a sample of them.
        with np.errstate(invalid="ignore", divide="ignore"):
            on_sample, changed = function(values[::97].copy()), np.asarray(function(values))
        if not np.allclose(on_sample, changed[::97], equal_nan=True):
            raise ValueError("map's function must take each value alone, or it sees the future")
        changed = changed.reshape(self._grid.shape)
        return self._with_grid(np.where(np.isfinite(self._grid + changed), changed, np.nan))

    def within(self, marked: np.ndarray) -> Past:
        """The past of only the steps that a grid of series by steps marks."""
        grid = np.full_like(self._grid, np.nan)
        np.copyto(grid[: len(marked)], self._grid[: len(marked)], where=marked)
        return self._with_grid(grid)

    def _with_grid(self, grid: np.ndarray) -> Past:
        return Past(grid, self._series, self._step, self._origin, self._groups)

    @cached_property
    def _cell(self) -> np.ndarray:
        """Each row's place in the flattened grid, as if its series went on to the row's step."""
        return self._series * self._grid.shape[1] + self._step

    @cached_property
    def _latest(self) -> np.ndarray:
        """For each cell of the grid, the last step up to it that has a value, or -1."""
        steps = np.arange(self._grid.shape[1], dtype=np.int32)
        return np.maximum.accumulate(np.where(np.isnan(self._grid), -1, steps), axis=1)

    def _at(self, grid: np.ndarray, step: np.ndarray) -> np.ndarray:
        return grid.take(self._series * grid.shape[1] + np.clip(step, 0, grid.shape[1] - 1))


def _running_sums(values: np.ndarray, cycle: int) -> np.ndarray:
    """For each step, the sum up to it of the steps at the same place in the cycle."""
    series, steps = values.shape
    padded = np.zeros(
        (series, (-(-steps // cycle) + 1) * cycle), np.int32 if values.dtype == bool else float
    )
    padded[:, cycle : cycle + steps] = values
    by_cycle = padded.reshape(series, -1, cycle)
    np.cumsum(by_cycle, axis=1, out=by_cycle)
    return padded
