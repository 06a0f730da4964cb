"""The time in which test follows train, on a scale that side tables' events can be put on."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from kagglekit.data.relations.tables import FROM_TRAIN, internal_columns, train_and_test
from kagglekit.data.summary_arithmetic import as_number
from kagglekit.data.time_split import SplitTime, find_time_split
from kagglekit.data.timeline import calendar_part, timelines
from kagglekit.data.units import as_one
from kagglekit.io.headers import loose, words
from kagglekit.io.periods import to_periods

# A long month is less than this much longer than a short one.
_UNEVEN_STEPS = 1.15


@dataclass(frozen=True)
class TimeAxis:
    """The rows' time, and where train and test lie in it. Dates count in days."""

    name: str
    spelled_in: list[str]
    """As in `Origin`."""
    is_date: bool
    train_start: float
    test_start: float
    test_length: float

    def is_cut_off(self, last_event: float) -> bool:
        """Whether the host cut a table off within the training period, or soon after it."""
        return self.train_start < last_event < self.test_start + self.test_length / 2

    def comparable(self, schema: pl.Schema) -> list[str]:
        """A table's columns that are on this axis' scale."""
        if self.is_date:
            return [name for name, dtype in schema.items() if dtype.is_temporal()]
        return _numbers_named(self.name, schema)


def forecast_in(rows: pl.DataFrame) -> SplitTime | None:
    train, test = (each.drop(internal_columns(rows)) for each in train_and_test(rows))
    return find_time_split(train, test)


def find_time_axis(rows: pl.DataFrame, sides: Iterable[pl.Schema]) -> TimeAxis | None:
    """A number such as 202301 is read as a date, unless a side table counts time by it too."""
    forecast = forecast_in(rows[[each.name for each in rows if _may_be_axis(each)]])
    if forecast is None:
        return None
    name, dtype = forecast.by, rows.schema.get(forecast.by, pl.Struct)
    is_shared = dtype.is_numeric() and any(_numbers_named(name, each) for each in sides)
    is_date = forecast.times.dtype.is_temporal() and not is_shared
    if not (is_date or dtype.is_numeric()):
        return None
    columns = [name] if name in rows else name.split("+")
    spelled_in = columns if is_date and not dtype.is_temporal() else []
    times = rows.select(time_of(name, spelled_in, rows.schema)).to_series()
    if not spelled_in and (known := timelines(rows[name])):
        # A placeholder would stretch the test period to the year 9999.
        times = times.set(known[0].is_null(), None)
    train, test = (
        times.filter(rows[FROM_TRAIN] == side).drop_nulls().to_numpy() for side in (True, False)
    )
    # A few test rows may lie far back among the training rows.
    start = test[test >= min(np.quantile(test, 0.02, method="lower"), train.max())].min()
    steps = np.diff(np.unique(np.append(train, test)))
    step = steps[steps <= _UNEVEN_STEPS * steps.min()].max()
    length = step * (math.ceil(round((test.max() - start) / step, 6)) + 1)
    return TimeAxis(name, spelled_in, is_date, float(train.min()), float(start), float(length))


def time_of(name: str, spelled_in: list[str], schema: pl.Schema) -> pl.Expr:
    """The rows' time as a number."""
    if not spelled_in:
        return as_number(name, schema[name])
    return pl.struct(spelled_in).map_batches(_spelled_days, pl.Float64)


def _spelled_days(parts: pl.Series) -> pl.Series:
    times = timelines(as_one(parts.struct.unnest()))
    if times is None or not times[0].dtype.is_temporal():
        return pl.Series(dtype=pl.Float64).clear(len(parts))
    return times[0].to_frame("date").select(as_number("date", times[0].dtype)).to_series()


def _may_be_axis(cells: pl.Series) -> bool:
    """A code such as d_1914 is passed over, so that the date from its calendar is taken."""
    if cells.dtype != pl.String or calendar_part(cells.name) == "month":
        return True
    return to_periods(cells.drop_nulls().head(200)) is not None


def _numbers_named(name: str, schema: pl.Schema) -> list[str]:
    """For `day`, the column `day`, or else those like booking_day, but not sales_per_day."""
    same = [each for each in schema if schema[each].is_numeric() and loose(each) == loose(name)]
    ending = words(name)
    return same or [
        each
        for each, dtype in schema.items()
        if dtype.is_integer() and words(each)[-len(ending) :] == ending and "per" not in words(each)
    ]
