"""Many rows for each key as one row, from a table that is read a part at a time."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import polars as pl

from kagglekit.data.summary_arithmetic import GroupedColumn, Groups, as_number
from kagglekit.io.headers import words

_SAMPLE_ROWS = 100_000
_TIME_WORDS = {"date", "time", "timestamp", "day", "days", "week", "weeks", "month", "months"}
_TIME_WORDS |= {"year", "datetime", "step", "seq", "sequence", "period"}
_ID_WORDS = {"id", "key", "code", "nbr", "no", "uid", "uuid", "guid", "sku"}
_COUNTED_LEVELS, _ALL_LEVELS = 30, 120
_SHARED_LEVELS = 4
_WINDOW_SHARES = (0.1, 0.35)
_CELLS_AT_ONCE = 60_000_000
_ROW = "\0row number"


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
    summaries: Sequence[Summary],
    order: str | None = None,
    weight: str | None = None,
) -> pl.DataFrame:
    """The keys, sorted, and their summaries. Rows without a key are left out.

    Columns are numbers, dates or text. `order` says which rows are first, last and recent, and a
    row counts `weight` times in sums and counts.
    """
    keys = list(keys)
    parts = parts_by_key(table.drop_nulls(keys), keys, len(table.collect_schema()))
    found = pl.concat(summarise_part(part, keys, summaries, order, weight) for part in parts)
    return found.sort(keys)


def parts_by_key(table: pl.LazyFrame, keys: list[str], width: int) -> Iterator[pl.DataFrame]:
    """Parts that fit in memory with `width` columns. All of a key's rows are in one of them."""
    count = row_count(table) * width // _CELLS_AT_ONCE + 1
    for at in range(count):
        yield streamed(table if count == 1 else table.filter(pl.struct(keys).hash() % count == at))


def summarise_part(
    part: pl.DataFrame,
    keys: list[str],
    summaries: Sequence[Summary],
    order: str | None,
    weight: str | None,
) -> pl.DataFrame:
    by_column: dict[str, list[Summary]] = {}
    for each in summaries:
        by_column.setdefault(each.column, []).append(each)
    groups = Groups(part, keys, order, weight)
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        made = pool.map(partial(_of_column, groups), by_column.values())
        found = groups.keys.hstack([series for column in made for series in column])
    return found[[*keys, *(each.name for each in summaries)]]


def choose_summaries(sample: pl.DataFrame, order: str | None = None) -> list[Summary]:
    """The summaries that suit each column of `sample`, which holds no key."""
    windows = _windows(sample, order) if order else []
    chosen = [Summary("rows"), *(Summary("rows", "", None, *window) for window in windows)]
    # A table that is little but one category, as a log of events is, has room for more counts.
    counted = max(_COUNTED_LEVELS, _ALL_LEVELS // max(sample.dtypes.count(pl.String()), 1))
    for column in sample:
        name = column.name
        if column.dtype == pl.String:
            chosen += _for_categories(column, counted, ordered=order is not None)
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


def sample_of(table: pl.LazyFrame, most: int = _SAMPLE_ROWS) -> pl.DataFrame:
    """Evenly spaced rows; all of a small table."""
    step = row_count(table) // most + 1
    numbered = table.with_row_index(_ROW)
    return streamed(numbered.filter(pl.col(_ROW) % step == 0).drop(_ROW))


def row_count(table: pl.LazyFrame) -> int:
    return streamed(table.select(pl.len())).item()


def streamed(query: pl.LazyFrame) -> pl.DataFrame:
    return query.collect(engine="streaming")


def _for_categories(column: pl.Series, counted: int, ordered: bool) -> list[Summary]:
    name = column.name
    counts = column.drop_nulls().alias("level").value_counts()
    levels = counts.sort("count", "level", descending=True)["level"].to_list()
    # The share of the second of two values says nothing new.
    shared = levels[: min(_SHARED_LEVELS, max(len(levels) - 1, 1))]
    hows = ["distinct", "commonest", "last"] if ordered else ["distinct", "commonest"]
    return [
        *(Summary(how, name) for how in hows),
        *(Summary("count", name, level) for level in levels[:counted]),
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


def _of_column(groups: Groups, wanted: list[Summary]) -> list[pl.Series]:
    cells = groups.column(wanted[0].column or groups.keys.columns[0])
    return [_value(cells, each).alias(each.name) for each in wanted]


def _value(cells: GroupedColumn, summary: Summary) -> pl.Series:
    if summary.level is not None:
        return getattr(cells, summary.how)(summary.level)
    if summary.since is not None:
        return getattr(cells, summary.how)(summary.since)
    return getattr(cells, summary.how)()
