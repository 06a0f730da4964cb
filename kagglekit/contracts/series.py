"""Where rows stand in a forecast: in which series, and at which step."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

# Names of columns. Most models learn (target - level) / scale, where the level is a summary of the
# series' past.
LEVEL, SCALE = "forecast level", "forecast scale"
# The digits of the level that float32 lost, for a target that lies far from zero.
LEVEL_REMAINDER = "forecast level, remainder"
MOST_DESCRIBED_ROWS = 1_000_000
"""A forecast's rows are much alike, so at most this many get features of the past."""


@dataclass(frozen=True)
class Timeline:
    """What all rows of a forecast share. Lengths are in steps."""

    horizon: int
    """How far the last test row lies beyond the last training row."""
    gap: int = 0
    """How many steps lie between the last training row and the first test row."""
    cycles: tuple[int, ...] = ()
    """Seasons shorter than a year and than the history: (7,) for days, (24, 168) for hours."""
    year: float = 0.0
    """Such as 365.25, 52.18 or 12; 0 where time is a plain number."""
    series_count: int = 1
    key_names: tuple[str, ...] = ()
    is_logarithmic: bool = False
    """Whether models get the target's logarithm, so that its effects add up and don't multiply."""

    @property
    def year_lag(self) -> int:
        """The lag nearest to a year that keeps the weekday and the hour; 0 without a year."""
        cycle = max(self.cycles, default=1)
        return round(self.year / cycle) * cycle


@dataclass(frozen=True)
class Series:
    """For each row, its series and its step."""

    timeline: Timeline
    number: np.ndarray
    """int32, below `series_count`; exactly that for a series that is new to `predict`."""
    step: np.ndarray
    """int32, from 0 at the earliest row. A few rows may repeat a series' step."""
    keys: np.ndarray
    """int32, rows by keys: the code of each key's value from 1, or 0 for an unknown one."""
    dates: np.ndarray | None = None
    """datetime64[s], where time is a date."""

    def take(self, rows: np.ndarray | slice) -> Series:
        dates = None if self.dates is None else self.dates[rows]
        return replace(
            self, number=self.number[rows], step=self.step[rows], keys=self.keys[rows], dates=dates
        )

    def offsets(self, values: np.ndarray) -> np.ndarray:
        """For each series, what to subtract from these values so that float32 keeps their changes.

        All zero, unless the changes are tiny beside the values.
        """
        offsets = np.full(self.timeline.series_count + 1, values.mean())
        offsets[self.number] = values
        change = np.abs(values - offsets[self.number]).mean()
        return offsets if 0 < change < 1e-4 * np.abs(values).mean() else np.zeros_like(offsets)

    def grid(self, values: np.ndarray) -> np.ndarray:
        """These rows' values as series by steps, up to the last step; NaN where there is no row.

        Its last series, for those new to `predict`, is empty. Of rows that repeat a step, the
        first counts, so that extra training rows never displace the host's.
        """
        grid = np.full((self.timeline.series_count + 1, self.step.max() + 1), np.nan, np.float32)
        grid.put(np.ravel_multi_index((self.number, self.step), grid.shape)[::-1], values[::-1])
        return grid
