"""Many rows for each key as one row, in streaming passes that never hold the table in memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from kagglekit.io.headers import words

SAMPLE_ROWS = 100_000
_TIME_WORDS = {"date", "time", "timestamp", "day", "days", "week", "weeks", "month", "months"}
_TIME_WORDS |= {"year", "step", "seq", "sequence", "period"}
_ID_WORDS = {"id", "key", "code", "nbr", "no", "uid", "uuid", "guid", "sku"}
_COUNTED_LEVELS = 30
_SHARED_LEVELS = 4
_WINDOW_SHARES = (0.1, 0.35)
_DAY = 86_400e6
_FIRST, _LAST, _COUNT = "\0first", "\0last", "\0count"
_BY_LEVEL = ("distinct", "commonest", "count", "share")


@dataclass(frozen=True)
class Summary:
    """One column of a summary, as plain data that JSON can hold."""

    how: str
    """rows, min, max, mean, sum, std, first, last, span, distinct, commonest, count or share."""
    column: str = ""
    level: str | None = None
    """The value that `count` and `share` look for."""
    window: float | None = None
    """Only the rows of so many last days (or units of the order column) count."""
    since: float | None = None
    """Where that window starts."""

    @property
    def name(self) -> str:
        if self.level is not None:
            counted = f"{self.column}={self.level}"
            return counted if self.how == "count" else f"{counted}.share"
        name = f"{self.column}.{self.how}" if self.column else self.how
        return name if self.window is None else f"{name}.last_{self.window:g}"


def summarise(
    table: pl.LazyFrame,
    keys: Sequence[str],
    summaries: Sequence[Summary] | None = None,
    order: str | None = None,
    weight: str | None = None,
) -> pl.DataFrame:
    """The keys, sorted, and their summaries. Rows without a key are left out.

    Columns are numbers, dates or text. `order` says which rows are first, last and recent, and a
    row counts `weight` times in sums and counts. Without `summaries`, suitable ones are chosen.
    """
    keys = list(keys)
    if summaries is None:
        sample = sample_of(table)
        order = order or order_column(sample.drop(keys))
        summaries = choose_summaries(sample.drop(keys), order)
    table, schema = table.drop_nulls(keys), table.collect_schema()
    by_level: dict[str, list[Summary]] = {}
    plain = []
    for each in summaries:
        (by_level.setdefault(each.column, []) if each.how in _BY_LEVEL else plain).append(each)

    ordered = table
    if order and any(each.how in ("first", "last") for each in plain):
        time = as_number(order, schema[order])
        ends = table.group_by(keys).agg(time.min().alias(_FIRST), time.max().alias(_LAST))
        ordered = table.join(streamed(ends).lazy(), on=keys, how="left")
    values = (_aggregate(each, schema, order, weight).alias(each.name) for each in plain)
    found = streamed(ordered.group_by(keys).agg(values)).sort(keys)
    for column, wanted in by_level.items():
        levels = _level_summaries(table, keys, column, wanted, weight)
        aligned = found.select(keys).join(levels, on=keys, how="left", maintain_order="left")
        found = found.hstack(aligned.drop(keys))
    return found.select(*keys, *(each.name for each in summaries))


def choose_summaries(sample: pl.DataFrame, order: str | None = None) -> list[Summary]:
    """The summaries that suit each column of `sample`, which holds no key."""
    windows = _windows(sample, order) if order else []
    chosen = [Summary("rows"), *(Summary("rows", "", None, *window) for window in windows)]
    for column in sample:
        name = column.name
        if column.dtype == pl.String:
            chosen += _for_categories(column, ordered=order is not None)
            continue
        hows = ["min", "max"]
        if column.dtype.is_numeric():
            hows += ["mean", "sum", "std"]
        if column.dtype.is_integer() and is_id_name(name):
            hows += ["distinct"]
        elif name == order or column.dtype.is_temporal():
            hows += ["span"]
        elif order:
            hows += ["first", "last"]
            chosen += [Summary("mean", name, None, *window) for window in windows]
        chosen += [Summary(how, name) for how in hows]
    return list({each.name: each for each in chosen}.values())


def order_column(sample: pl.DataFrame) -> str | None:
    """The best-filled date, or else the best-filled number that is named like a time."""
    dates = [column for column in sample if column.dtype.is_temporal()]
    numbers = [each for each in sample if each.dtype.is_numeric() and is_time_name(each.name)]
    varied = [column for column in dates or numbers if column.drop_nulls().n_unique() > 1]
    return max(varied, key=lambda column: column.count()).name if varied else None


def is_time_name(name: str) -> bool:
    return bool(_TIME_WORDS & set(words(name)))


def is_id_name(name: str) -> bool:
    return bool(_ID_WORDS & set(words(name)))


def as_number(name: str, dtype: pl.DataType) -> pl.Expr:
    """A date as days since 1970; a number as it is."""
    if dtype.is_temporal():
        return pl.col(name).dt.epoch("us") / _DAY
    return pl.col(name).cast(pl.Float64)


def sample_of(table: pl.LazyFrame, most: int = SAMPLE_ROWS) -> pl.DataFrame:
    """Evenly spaced rows; all of a small table."""
    step = streamed(table.select(pl.len())).item() // most + 1
    numbered = table.with_row_index(_COUNT)
    return streamed(numbered.filter(pl.col(_COUNT) % step == 0).drop(_COUNT))


def streamed(query: pl.LazyFrame) -> pl.DataFrame:
    return query.collect(engine="streaming")


def _for_categories(column: pl.Series, ordered: bool) -> list[Summary]:
    name = column.name
    counts = column.drop_nulls().alias("level").value_counts()
    levels = counts.sort("count", "level", descending=True)["level"].to_list()
    # The share of the second of two values says nothing new.
    shared = levels[: min(_SHARED_LEVELS, max(len(levels) - 1, 1))]
    hows = ["distinct", "commonest", "last"] if ordered else ["distinct", "commonest"]
    return [
        *(Summary(how, name) for how in hows),
        *(Summary("count", name, level) for level in levels[:_COUNTED_LEVELS]),
        *(Summary("share", name, level) for level in shared),
    ]


def _windows(sample: pl.DataFrame, order: str) -> list[tuple[float, float]]:
    """The length and start of windows that hold about the latest tenth and third of the rows."""
    times = sample.select(as_number(order, sample.schema[order])).to_series().drop_nulls()
    if times.is_empty():
        return []
    times = times.sort(descending=True)
    lengths = {
        float(f"{times[0] - times[int(share * len(times))]:.1g}") for share in _WINDOW_SHARES
    }
    return [(length, times[0] - length) for length in sorted(lengths) if length > 0]


def _aggregate(each: Summary, schema: pl.Schema, order: str | None, weight: str | None) -> pl.Expr:
    time = as_number(order, schema[order]) if order else pl.lit(None)
    if each.how == "rows":
        return (pl.len() if each.since is None else (time >= each.since).sum()).cast(pl.Int32)
    cells, dtype = pl.col(each.column), schema[each.column]
    if each.how in ("min", "max"):
        return getattr(cells, each.how)()
    if each.how in ("first", "last"):
        # Of rows that tie, the largest value: the answer must not depend on the rows' order.
        return pl.when(time == pl.col(_FIRST if each.how == "first" else _LAST)).then(cells).max()
    numbers = as_number(each.column, dtype)
    if each.how == "span":
        return (numbers.max() - numbers.min()).cast(pl.Float32)
    if each.how == "sum" and weight not in (None, each.column):
        numbers = numbers * pl.col(weight).fill_null(1)
    if dtype.is_float():
        # Singles add up exactly in double precision, in whatever order the threads meet them.
        numbers = numbers.cast(pl.Float32).cast(pl.Float64)
    if each.since is not None:
        numbers = pl.when(time >= each.since).then(numbers)
    return getattr(numbers, each.how)().cast(pl.Float32)


def _level_summaries(
    table: pl.LazyFrame, keys: list[str], column: str, wanted: list[Summary], weight: str | None
) -> pl.DataFrame:
    """Count each key's values first, which leaves far fewer rows to look through for each."""
    size = pl.len() if weight is None else pl.col(weight).fill_null(1).sum()
    counts = streamed(table.group_by(*keys, column).agg(size.alias(_COUNT)))
    cells, count = pl.col(column), pl.col(_COUNT)
    if any(each.how == "commonest" for each in wanted):
        most = pl.when(cells.is_not_null()).then(count).max().over(keys)
        counts = counts.with_columns(pl.when(count == most).then(cells).alias(_FIRST))

    def value(each: Summary) -> pl.Expr:
        if each.how == "distinct":
            return cells.count().cast(pl.Int32)
        if each.how == "commonest":
            return pl.col(_FIRST).min()
        found = pl.when(cells == each.level).then(count).otherwise(0).sum()
        if each.how == "share":
            return (found / count.sum()).cast(pl.Float32)
        return found.cast(pl.Int32 if weight is None else pl.Float32)

    return streamed(
        counts.lazy().group_by(keys).agg(value(each).alias(each.name) for each in wanted)
    )
