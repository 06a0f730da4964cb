"""What a row may know of a table of events: as much as a test row does, and no more."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from kagglekit.data.forecasts import Forecast, find_forecast
from kagglekit.data.groups import as_number
from kagglekit.data.questions import column_named
from kagglekit.data.relations.plan import Join, Origin
from kagglekit.data.relations.tables import FROM_TRAIN
from kagglekit.data.summaries import streamed
from kagglekit.errors import DataError
from kagglekit.io.headers import loose

ORIGIN = "\0origin"

_ROW_TIME = "\0time "
_INSTANT = 1e-6
_GRAINS = (_INSTANT, 1 / 24, 1, 7, 28, 91, 364)
_MOST_PAIRS = 20_000_000


@dataclass(frozen=True)
class Clock:
    """The column in which the test rows come after the training rows."""

    name: str
    is_date: bool
    train_start: float
    test_start: float
    test_length: float

    def stops(self, last_event: float) -> bool:
        """Whether the host cut a table off within the training period, or soon after it."""
        return self.train_start < last_event < self.test_start + self.test_length / 2


def forecast_in(rows: pl.DataFrame) -> Forecast | None:
    hidden = [name for name in rows.columns if name.startswith("\0")]
    train, test = (rows.filter(pl.col(FROM_TRAIN) == side).drop(hidden) for side in (True, False))
    return find_forecast(train, test)


def find_clock(rows: pl.DataFrame) -> Clock | None:
    """Only a date or a number can be compared with the times of events."""
    comparable = [each.name for each in rows if each.dtype != pl.String]
    forecast = forecast_in(rows[comparable])
    if forecast is None or forecast.by not in rows:
        return None
    dtype = rows.schema[forecast.by]
    times = rows.select(as_number(forecast.by, dtype)).to_series()
    train, test = (
        times.filter(rows[FROM_TRAIN] == side).drop_nulls().to_numpy() for side in (True, False)
    )
    # A few test rows may lie far back among the training rows.
    start = test[test >= min(np.quantile(test, 0.02, method="lower"), train.max())].min()
    step = np.diff(np.unique(np.append(train, test))).min()
    return Clock(
        forecast.by,
        dtype.is_temporal(),
        float(train.min()),
        float(start),
        float(test.max() - start + step),
    )


def with_row_times(rows: pl.DataFrame, own: Collection[str], clock: Clock | None) -> pl.DataFrame:
    """Add hidden copies of the `own` columns that may be a row's time, to go with its partners."""
    names = [clock.name] if clock else [name for name in own if rows[name].dtype.is_temporal()]
    return rows.drop(name for name in rows.columns if name.startswith(_ROW_TIME)).with_columns(
        as_number(name, rows.schema[name]).alias(_ROW_TIME + name) for name in names
    )


def with_event_times(
    join: Join, table: pl.LazyFrame, clock: Clock | None, stated: str | bool | None
) -> Join:
    """Say which of a table's columns tells when its rows became known, if one does."""
    schema = table.collect_schema()
    if isinstance(stated, str):
        known_at = column_named(stated, schema.names(), f"in {join.tables[0]} to be its time")
        if schema[known_at] == pl.String:
            raise DataError(f"joins: {stated} of {join.tables[0]} holds no dates or numbers.")
        return replace(join, many=True, known_at=known_at)
    names = [name for name, dtype in schema.items() if dtype.is_temporal()]
    if clock and not clock.is_date:
        names = [name for name in schema if loose(name) == loose(clock.name)]
    keyed = {key.right for key in join.keys}
    by_time, names = keyed & set(names), [name for name in names if name not in keyed]
    if stated is False or not names or join.slots or not (join.many or by_time):
        return join
    ends = {name: _last(table, name) for name in names}
    stopping = [name for name in names if clock and clock.stops(ends[name])]
    if by_time and not stopping:
        return join
    # A date that is filled in later, as a delivery's is, has gaps. A birth date ends long before.
    filled = streamed(table.select(pl.col(name).count() for name in names)).row(0, named=True)
    ranked = sorted(stopping or names, key=lambda name: (-filled[name], -ends[name]))
    return replace(join, many=True, known_at=ranked[0], later_dates=tuple(ranked[1:]))


def choose_origin(
    events: pl.DataFrame, table: pl.LazyFrame, known_at: str, clock: Clock | None
) -> Origin | None:
    """`events` is a sample of `table`, with the times that `with_row_times` gave their rows."""
    times = events.select(as_number(known_at, events.schema[known_at])).to_series()
    earlier = {
        each.name.removeprefix(_ROW_TIME): (times < each).sum() / max(times.count(), 1)
        for each in events
        if each.name.startswith(_ROW_TIME)
    }
    # Events follow a date of signing up or of birth, so such a date is not the row's own time.
    own = max((name for name in earlier if earlier[name] >= 0.1), key=earlier.get, default=None)  # type: ignore[arg-type]
    grain = None if own is None else 1 if (times == times.floor()).all() else _INSTANT
    if clock and clock.stops(end := _last(table, known_at)):
        return Origin(clock.name, grain, end + _INSTANT, clock.test_start, clock.test_length)
    return None if own is None else Origin(own, grain)


def affordable(origin: Origin, rows: pl.DataFrame, keys: list[str], partners: int) -> Origin:
    """Each origin has its own pass over a key's events. If that is too much, rows share origins."""
    if origin.grain is None:
        return origin
    for grain in (each for each in _GRAINS if each >= origin.grain):
        origin = replace(origin, grain=grain)
        views = rows.select(*keys, origin_of(origin, rows.schema).alias(ORIGIN)).n_unique()
        if partners * views / rows.select(keys).n_unique() <= max(_MOST_PAIRS, 3 * partners):
            break
    return origin


def origin_of(origin: Origin, schema: pl.Schema) -> pl.Expr:
    time = as_number(origin.time, schema[origin.time])
    limits = []
    if origin.grain is not None:
        limits.append(time if origin.grain == _INSTANT else time - time % origin.grain)
    if origin.cutoff is not None:
        periods = ((origin.test_start - time - _INSTANT) / origin.test_length).ceil().clip(0)
        limits.append(origin.cutoff - periods * origin.test_length)
    return pl.min_horizontal(limits)


def before_origin(events: pl.LazyFrame, join: Join) -> pl.LazyFrame:
    if join.known_at is None:
        return events
    schema = events.collect_schema()

    def known(name: str) -> pl.Expr:
        return as_number(name, schema[name]) < pl.col(ORIGIN)

    hidden = (pl.when(known(name)).then(pl.col(name)) for name in join.later_dates)
    return events.filter(known(join.known_at)).with_columns(hidden)


def from_origin(events: pl.DataFrame, join: Join) -> pl.DataFrame:
    """Times as days from the origin, which mean the same for early and late rows."""
    if not join.has_events:
        return events
    return events.with_columns(
        (as_number(name, dtype) - pl.col(ORIGIN)).alias(name)
        for name, dtype in events.schema.items()
        if (dtype.is_temporal() or name == join.known_at) and not name.startswith("\0")
    )


def _last(table: pl.LazyFrame, name: str) -> float:
    last = streamed(table.select(as_number(name, table.collect_schema()[name]).max())).item()
    return float("-inf") if last is None else last
