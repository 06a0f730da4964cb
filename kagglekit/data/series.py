"""Rows that repeat the same keys at regular steps of time."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from kagglekit.contracts.series import Series, Timeline
from kagglekit.data.timeline import timelines
from kagglekit.data.units import split_column
from kagglekit.wording import counted

_MINUTE, _HOUR, _DAY = 60, 3_600, 86_400
_UNITS = {"week": 7 * _DAY, "day": _DAY, "hour": _HOUR, "minute": _MINUTE, "second": 1}


@dataclass(frozen=True)
class Steps:
    """How times become step numbers."""

    unit: str
    """`month`, `second`, or `number` where time is no date."""
    size: float
    first: float

    @classmethod
    def of(cls, times: pl.Series) -> Self | None:
        """From the different training times. None if they keep no regular step."""
        distinct = times.drop_nulls().unique().sort()
        if len(distinct) < 2:
            return None
        unit = "second" if times.dtype == pl.Datetime else "number"
        if unit == "second" and np.diff(_counted_in(distinct, unit)).min() >= 28 * _DAY:
            unit = "month"
        values = _counted_in(distinct, unit)
        sizes, counts = np.unique(np.diff(values), return_counts=True)
        if not (size := float(sizes[counts.argmax()])):
            return None
        exact = (values - values[0]) / size
        # A year's last week may be a day or two short.
        is_regular = np.mean(np.abs(exact - exact.round()) < 0.3) > 0.98
        is_dense = len(np.unique(exact.round())) > max(0.98 * len(values), 0.2 * exact[-1])
        return cls(unit, size, float(values[0])) if is_regular and is_dense else None

    def numbers(self, times: pl.Series) -> np.ndarray:
        """As floats, with NaN for an unknown time."""
        return ((_counted_in(times, self.unit) - self.first) / self.size).round()

    @property
    def cycles(self) -> tuple[int, ...]:
        periods = (_DAY, 7 * _DAY) if self.unit == "second" else ()
        return tuple(
            int(each // self.size) for each in periods if each > self.size and not each % self.size
        )

    @property
    def year(self) -> float:
        steps = {"month": 12, "second": 365.25 * _DAY}.get(self.unit, 0) / self.size
        return steps if steps >= 2 else 0.0

    def spelled(self, count: int) -> str:
        """Such as `39 weeks`."""
        if self.unit != "second":
            return (
                counted(int(count * self.size), "month")
                if self.unit == "month"
                else counted(count, "step")
            )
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

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        restored: dict[str, Any] = {"keys": tuple(saved["keys"]), "steps": Steps(**saved["steps"])}
        return cls(**saved | restored)

    def locate(self, known: pl.DataFrame, rows: pl.DataFrame, is_logarithmic: bool) -> Series:
        """Where `rows` stand. `known` is the training and test rows, which number the series.

        A row with no time, or one before the first, gets step -1.
        """
        sides = timelines(
            *(split_column(self.time, t.columns, t.get_column) for t in (known, rows))
        )
        assert sides is not None
        step = np.nan_to_num(self.steps.numbers(sides[1]), nan=-1).clip(-1, 2**30)
        codes = [_key_codes(known[key], rows[key]) for key in self.keys]
        number, count = _series_numbers(codes, len(rows))
        keys = [theirs for _, theirs in codes]
        timeline = Timeline(
            self.horizon,
            self.gap,
            self.steps.cycles,
            self.steps.year,
            count,
            self.keys,
            is_logarithmic,
        )
        is_date = sides[1].dtype == pl.Datetime
        return Series(
            timeline,
            number,
            step.astype(np.int32),
            np.column_stack(keys) if keys else np.empty((len(rows), 0), np.int32),
            sides[1].to_numpy().astype("datetime64[s]") if is_date else None,
        )


def _counted_in(times: pl.Series, unit: str) -> np.ndarray:
    if unit == "month":
        times = times.dt.year() * 12 + times.dt.month()
    elif unit == "second":
        times = times.dt.epoch("s")
    return times.cast(pl.Float64).to_numpy()


def _key_codes(known: pl.Series, asked: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """Both sides' codes from 1, in the order of the known values; 0 for any other value."""
    if known.dtype != asked.dtype:
        known, asked = known.cast(pl.Float64), asked.cast(pl.Float64)
    values = known.drop_nulls().unique().sort()
    places = pl.Series(np.arange(1, len(values) + 1, dtype=np.int32))
    ours, theirs = (
        side.replace_strict(values, places, default=0).to_numpy() for side in (known, asked)
    )
    return ours.astype(np.int32), theirs.astype(np.int32)


def _series_numbers(
    codes: list[tuple[np.ndarray, np.ndarray]], rows: int
) -> tuple[np.ndarray, int]:
    if not codes:
        return np.zeros(rows, np.int32), 1
    ours, theirs = (
        pl.DataFrame({str(place): each for place, each in enumerate(side)})
        for side in zip(*codes, strict=True)
    )
    series = ours.unique().sort(ours.columns).with_row_index("number")
    found = theirs.join(series, on=ours.columns, how="left", maintain_order="left")["number"]
    return found.fill_null(len(series)).cast(pl.Int32).to_numpy(), len(series)
