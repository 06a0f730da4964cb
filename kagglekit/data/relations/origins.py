"""What a row may know of a table of events: as much as a test row does, and no more."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from kagglekit.data.questions import column_named
from kagglekit.data.relations.plan import Join, Origin
from kagglekit.data.relations.tables import FROM_TRAIN, is_internal
from kagglekit.data.relations.time_axis import TimeAxis, time_of
from kagglekit.data.summaries import streamed
from kagglekit.data.summary_arithmetic import as_number
from kagglekit.errors import DataError

ORIGIN = "\0origin"

_ROW_TIME = "\0time "
_INSTANT = 1e-6
_GRAINS = (_INSTANT, 1 / 24, 1, 7, 28, 91, 364)
_MOST_PAIRS = 20_000_000
_TELLING_SHARE = 0.1
_STRAYS = 0.02


def with_row_times(rows: pl.DataFrame, own: Collection[str], axis: TimeAxis | None) -> pl.DataFrame:
    """Add internal copies of the `own` columns that may be a row's time, for its partners."""
    names = [axis.name] if axis else [name for name in own if rows[name].dtype.is_temporal()]
    spelled_in = axis.spelled_in if axis else []
    return rows.drop(name for name in rows.columns if name.startswith(_ROW_TIME)).with_columns(
        time_of(name, spelled_in, rows.schema).alias(_ROW_TIME + name) for name in names
    )


def with_event_times(
    join: Join, table: pl.LazyFrame, axis: TimeAxis | None, stated: str | bool | None
) -> Join:
    """Say which of a table's columns tells when its rows became known, if one does."""
    schema = table.collect_schema()
    if isinstance(stated, str):
        known_at = column_named(stated, schema.names(), f"in {join.tables[0]} to be its time")
        if schema[known_at] == pl.String:
            raise DataError(f"joins: {stated} of {join.tables[0]} holds no dates or numbers.")
        return replace(join, many=True, known_at=known_at)
    dates = [name for name, dtype in schema.items() if dtype.is_temporal()]
    names = axis.comparable(schema) if axis else dates
    keyed = {key.right for key in join.keys}
    by_time, names = keyed & set(names), [name for name in names if name not in keyed]
    if stated is False or not names or join.slots or not (join.many or by_time):
        return join
    ends = {name: _last(table, name, axis) for name in names}
    stopping = [name for name in names if axis and axis.is_cut_off(ends[name])]
    if by_time and not stopping:
        return join
    # A date that is filled in later, as a delivery's is, has gaps. A birth date ends long before.
    filled = streamed(table.select(pl.col(name).count() for name in names)).row(0, named=True)
    ranked = sorted(stopping or names, key=lambda name: (-filled[name], -ends[name]))
    return replace(join, many=True, known_at=ranked[0], later_dates=tuple(ranked[1:]))


def written_later(partners: pl.DataFrame, table: pl.LazyFrame, axis: TimeAxis) -> list[str]:
    """Columns of a lookup that tell training rows of their future, as they can't tell test rows.

    They are times such as a last purchase, and whatever is filled in together with one.
    """
    train, later = partners.filter(FROM_TRAIN), []
    for name in axis.comparable(table.collect_schema()):
        if name not in train:
            continue
        is_later = as_number(name, train.schema[name]) > pl.col(_ROW_TIME + axis.name)
        share = train.select(is_later.mean()).item() or 0
        if share >= _TELLING_SHARE and axis.is_cut_off(_last(table, name, axis)):
            later.append(name)
    gaps = [train[name].is_null() for name in later if train[name].has_nulls()]
    return [
        cells.name
        for cells in train
        if cells.name in later or any(cells.is_null().equals(each) for each in gaps)
    ]


def choose_origin(
    events: pl.DataFrame, table: pl.LazyFrame, known_at: str, axis: TimeAxis | None
) -> Origin | None:
    """`events` is a sample of `table`, with the times that `with_row_times` gave their rows."""
    times = events.select(as_number(known_at, events.schema[known_at])).to_series()
    earlier = {
        each.name.removeprefix(_ROW_TIME): (times < each).sum() / max(times.count(), 1)
        for each in events
        if each.name.startswith(_ROW_TIME)
    }
    # Events follow a date of signing up or of birth, so such a date is not the row's own time.
    telling = [name for name in earlier if earlier[name] >= _TELLING_SHARE]
    own = max(telling, key=earlier.__getitem__, default=None)
    grain = None if own is None else 1 if (times == times.floor()).all() else _INSTANT
    spelled_in = axis.spelled_in if axis else []
    if axis and axis.is_cut_off(end := _last(table, known_at, axis)):
        cutoff = end + _INSTANT
        return Origin(axis.name, grain, cutoff, axis.test_start, axis.test_length, spelled_in)
    return None if own is None else Origin(own, grain, spelled_in=spelled_in)


def affordable(origin: Origin, rows: pl.DataFrame, keys: list[str], partners: int) -> Origin:
    """Coarsen the grain until the work is affordable: each origin reads its key's events anew."""
    if origin.grain is None:
        return origin
    for grain in (each for each in _GRAINS if each >= origin.grain):
        origin = replace(origin, grain=grain)
        views = rows.select(*keys, origin_of(origin, rows.schema).alias(ORIGIN)).n_unique()
        if partners * views / rows.select(keys).n_unique() <= max(_MOST_PAIRS, 3 * partners):
            break
    return origin


def origin_of(origin: Origin, schema: pl.Schema) -> pl.Expr:
    """For each row, the time from which events are hidden from it."""
    time = time_of(origin.time, origin.spelled_in, schema)
    limits = []
    if origin.grain is not None:
        limits.append(time if origin.grain == _INSTANT else time - time % origin.grain)
    if origin.cutoff is not None:
        periods = ((origin.test_start - time - _INSTANT) / origin.test_length).ceil().clip(0)
        limits.append(origin.cutoff - periods * origin.test_length)
    return pl.min_horizontal(limits)


def before_origin(events: pl.LazyFrame, join: Join) -> pl.LazyFrame:
    """The events that were known at the origin, with their later dates emptied."""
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
        if (dtype.is_temporal() or name == join.known_at) and not is_internal(name)
    )


def _last(table: pl.LazyFrame, name: str, axis: TimeAxis | None) -> float:
    """Where a table's times end, but for a few strays in the test period or beyond it."""
    time = as_number(name, table.collect_schema()[name])
    start, length = (axis.test_start, axis.test_length) if axis else (float("inf"), 0)
    last, last_in_train, later, recent = streamed(
        table.select(
            last=time.max(),
            last_in_train=pl.when(time < start).then(time).max(),
            later=(time >= start).sum(),
            recent=time.is_between(start - length, start, "left").sum(),
        )
    ).row(0)
    end = last_in_train if later <= _STRAYS * recent else last
    return float("-inf") if end is None else end
