"""Rows that repeat the same keys at regular steps of time."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl

from kagglekit.contracts.series import Series, Timeline
from kagglekit.data.timeline import timelines
from kagglekit.data.units import columns_in, split_column
from kagglekit.wording import counted

_MINUTE, _HOUR, _DAY = 60, 3_600, 86_400
_UNITS = {"week": 7 * _DAY, "day": _DAY, "hour": _HOUR, "minute": _MINUTE, "second": 1}
# The share of steps that must occur. Office hours fill a fifth of the week.
_LEAST_DENSE = 0.1
FEWEST_STEPS = 8
MOST_ROWS = 10_000_000
"""By default a forecast keeps the latest steps that hold this many rows, which fit in 16 GB."""


@dataclass(frozen=True)
class Steps:
    """How times become step numbers."""

    unit: str
    """`month`, `second`, or `number` where time is no date."""
    size: float
    first: float
    """A step's length and the time of step 0, both in that unit."""

    @classmethod
    def of(cls, times: pl.Series) -> Self | None:
        """From the different training times. None if they keep no regular step."""
        distinct = times.drop_nulls().unique().sort()
        if len(distinct) < 2:
            return None
        unit = _unit_of(distinct)
        values = _counted_in(distinct, unit)
        sizes, counts = np.unique(np.diff(values), return_counts=True)
        if not (size := float(sizes[counts.argmax()])):
            return None
        exact = (values - values[0]) / size
        # A year's last week may be a day or two short.
        is_regular = np.mean(np.abs(exact - exact.round()) < 0.3) > 0.98
        is_dense = len(np.unique(exact.round())) > max(0.98 * len(values), _LEAST_DENSE * exact[-1])
        return cls(unit, size, float(values[0])) if is_regular and is_dense else None

    def numbers(self, times: pl.Series) -> np.ndarray:
        """As floats, with NaN for an unknown time."""
        return ((_counted_in(times, self.unit) - self.first) / self.size).round()

    @property
    def cycles(self) -> tuple[int, ...]:
        """The steps in a day and in a week, where these hold a whole number of them."""
        periods = (_DAY, 7 * _DAY) if self.unit == "second" else ()
        return tuple(
            int(each // self.size) for each in periods if each > self.size and not each % self.size
        )

    @property
    def year(self) -> float:
        """The steps in a year; 0 if time is no date, or a year has fewer than two."""
        steps = {"month": 12, "second": 365.25 * _DAY}.get(self.unit, 0) / self.size
        return steps if steps >= 2 else 0.0

    def spelled(self, count: int) -> str:
        """Such as `39 weeks`."""
        if self.unit == "number":
            return counted(count, "step")
        if self.unit == "month":
            return counted(int(count * self.size), "month")
        name = next(name for name, length in _UNITS.items() if not self.size % length)
        return counted(int(count * self.size // _UNITS[name]), name)


@dataclass(frozen=True)
class Forecast:
    """What makes a competition a forecast: its time, its series' keys, and where test lies."""

    time: str
    """As `split_by` names it."""
    keys: tuple[str, ...]
    steps: Steps
    last: int
    """The step of the last training row."""
    gap: int
    horizon: int
    evidence: str = field(default="", repr=False, compare=False)
    """Why its time was taken for the split, where no setting names it."""

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        restored: dict[str, Any] = {"keys": tuple(saved["keys"]), "steps": Steps(**saved["steps"])}
        return cls(**saved | restored)

    def columns(self, rows: pl.DataFrame) -> list[str]:
        """Those that hold the keys and the time."""
        return [*self.keys, *columns_in(self._times(rows)).columns]

    def times(self, rows: pl.DataFrame) -> pl.Series:
        """Of the training rows, as dates or numbers."""
        found = timelines(self._times(rows))
        assert found is not None
        return found[0]

    def starting_at(self, step: int) -> Self:
        steps = replace(self.steps, first=self.steps.first + step * self.steps.size)
        return replace(self, steps=steps, last=self.last - step)

    def locate(
        self,
        known: pl.DataFrame,
        rows: pl.DataFrame,
        is_logarithmic: bool = False,
        asked: np.ndarray | bool = False,
    ) -> Series:
        """Where `rows` stand. The `known` rows number the series, and their earliest is step 0.

        An earlier row gets step 0. One with no time gets -1, or if it is `asked` to be predicted,
        the first step of the test.
        """
        found = timelines(self._times(known), self._times(rows))
        assert found is not None
        known_times, times = found
        first = min(self.steps.numbers(known_times.drop_nulls().bottom_k(1))[0], 0)
        step = (self.steps.numbers(times) - first).clip(0, 2**30)
        undated = np.where(asked, self.last + self.gap + 1 - first, -1)
        codes = [_key_codes(known[key], rows[key]) for key in self.keys]
        number, count = _series_numbers(codes, len(rows))
        keys = [of_rows for _, of_rows in codes]
        cycles = tuple(each for each in self.steps.cycles if each <= self.last - first)
        year, is_date = self.steps.year, times.dtype == pl.Datetime
        return Series(
            Timeline(self.horizon, self.gap, cycles, year, count, self.keys, is_logarithmic),
            number,
            np.where(np.isnan(step), undated, step).astype(np.int32),
            np.column_stack(keys) if keys else np.empty((len(rows), 0), np.int32),
            times.to_numpy().astype("datetime64[s]") if is_date else None,
        )

    def _times(self, rows: pl.DataFrame) -> pl.Series:
        return split_column(self.time, rows.columns, rows.get_column)


def steps_within(times: pl.Series, steps: Steps) -> int:
    """How many of the latest steps hold no more than `MOST_ROWS` of these rows; at least one."""
    counts = times.drop_nulls().rename("time").value_counts().sort("time", descending=True)
    fitting = max(1, int((counts["count"].cum_sum() <= MOST_ROWS).sum()))
    return int(np.ptp(steps.numbers(counts["time"][:fitting]))) + 1


def distinct_rows(rows: pl.DataFrame) -> int:
    """By their hashes, which take a tenth of the memory that `n_unique` does."""
    return rows.hash_rows().sort().n_unique()


def _unit_of(distinct: pl.Series) -> str:
    """Months where none holds two times, unless the step is a fixed number of weeks."""
    if distinct.dtype != pl.Datetime:
        return "number"
    seconds, months = (np.diff(_counted_in(distinct, unit)) for unit in ("second", "month"))
    if not months.all():
        return "second"
    in_weeks = not (seconds % seconds.min()).any() and not seconds.min() % _UNITS["week"]
    return "second" if in_weeks else "month"


def _counted_in(times: pl.Series, unit: str) -> np.ndarray:
    if unit == "month":
        times = times.dt.year() * 12 + times.dt.month()
    elif unit == "second":
        times = times.dt.epoch("s")
    return times.cast(pl.Float64).to_numpy()


def _key_codes(known: pl.Series, asked: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """Both sides' codes from 1, in the order of the known values, null last; 0 for any other."""
    if known.dtype != asked.dtype:
        known, asked = known.cast(pl.Float64), asked.cast(pl.Float64)
    values = known.drop_nulls().unique().sort()
    places = pl.Series(np.arange(1, len(values) + 1, dtype=np.int32))
    null = len(values) + 1 if known.has_nulls() else 0
    of_known, of_rows = (
        np.where(side.is_null(), null, side.replace_strict(values, places, default=0))
        for side in (known, asked)
    )
    return of_known.astype(np.int32), of_rows.astype(np.int32)


def _series_numbers(
    codes: list[tuple[np.ndarray, np.ndarray]], rows: int
) -> tuple[np.ndarray, int]:
    if not codes:
        return np.zeros(rows, np.int32), 1
    of_known, of_rows = (
        pl.DataFrame({str(place): each for place, each in enumerate(side)})
        for side in zip(*codes, strict=True)
    )
    series = of_known.unique().sort(of_known.columns).with_row_index("number")
    found = of_rows.join(series, on=of_known.columns, how="left", maintain_order="left")["number"]
    return found.fill_null(len(series)).cast(pl.Int32).to_numpy(), len(series)
