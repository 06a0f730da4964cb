"""Whether the test rows come after the training rows, and in which columns time stands."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from kagglekit.data.timeline import PART_OF_WORD, calendar_part, timelines
from kagglekit.data.units import as_one
from kagglekit.io.headers import words
from kagglekit.io.periods import CALENDAR_PARTS, to_counts, to_periods

_TIME_WORD = re.compile(
    r"(date|time|year|month|week|day|hour|period|quarter|epoch|unix|yyyy|yymm).*"
    r"|.*((?<!di)date|time|year|month|week)"
    r"|dt|ds|ts|ym|era|step|tick|seconds|created|datum|fecha|zeit"
)
_FILLERS = {"of", "the", "num", "number", "no", "nr", "name", "id"}
_FINER: dict[str, list[tuple[str, ...]]] = {
    "year": [
        ("month", "day", "hour"),
        ("day", "hour"),
        ("week", "weekday"),
        ("quarter",),
        ("half",),
    ],
    "month": [("day", "hour")],
    "week": [("weekday", "hour"), ("day", "hour")],
    "day": [("hour", "minute")],
}
"""For each part of a date, the runs of finer parts that may follow it. A run may end early."""
_NEARLY_ALL = 0.98
_SIGNIFICANCE = 0.01


@dataclass(frozen=True)
class SplitTime:
    """The time in which test follows train."""

    by: str
    """As `split_by` states it."""
    times: pl.Series
    """Of the training rows."""
    evidence: str


def find_time_split(train: pl.DataFrame, test: pl.DataFrame) -> SplitTime | None:
    """A time in which test follows train, as a whole or else within each series."""
    candidates = [
        (names, times[0], times[1])
        for names in _candidates(train)
        if (times := timelines(as_one(train[names]), as_one(test[names]))) and _usable(*times)
    ]
    found = [
        (_preference(train[names], train_times, later), train_times, test_times)
        for names, train_times, test_times in candidates
        if (later := _share_later(train_times, test_times, _SIGNIFICANCE / len(candidates)))
    ]
    if found:
        _, train_times, test_times = max(found, key=lambda each: each[0])
        follows = (test_times >= train_times.max()).sum() >= _NEARLY_ALL * test_times.count()
        how = "come after" if follows else "overlap and go on from"
        return SplitTime(train_times.name, train_times, f"the test rows {how} the training rows")
    for names, train_times, test_times in candidates:
        if series := _later_within(train.drop(names), test, train_times, test_times):
            evidence = f"for each {series}, the test rows come after the training rows"
            return SplitTime(train_times.name, train_times, evidence)
    return None


def gap_in_steps(train_times: pl.Series, test_times: pl.Series) -> int:
    """How many of train's steps the host left out between its end and the start of test."""
    times = np.unique(_values(train_times))
    later = _values(test_times) - times[-1]
    if len(times) < 2 or not len(later) or np.mean(later > 0) < _NEARLY_ALL:
        return 0
    distance, steps = later[later > 0].min(), np.diff(times)
    usual = _usual(steps)
    # A sparse test set starts late by chance, as it skips times within itself.
    test_steps = np.diff(np.unique(later))
    ordinary = max(usual, _usual(test_steps)) if len(test_steps) >= 10 else usual
    # A pause that train has too, such as a holiday or the end of a season, is no gap.
    alike = (steps >= distance / 1.1) & (steps <= 1.5 * distance)
    if distance <= 1.1 * ordinary or alike.sum() >= 2:
        return 0
    return max(round(distance / np.minimum(steps, usual).mean()) - 1, 0)


def _usual(steps: np.ndarray) -> float:
    """The longest step that is common, as a weekend is."""
    return np.quantile(steps, 0.9, method="higher")


def _preference(columns: pl.DataFrame, times: pl.Series, later: float) -> tuple[float, ...]:
    """The cleanest cut first; then a column of dates; then the finest parts of one calendar."""
    is_date = columns.dtypes == [pl.Datetime]
    belong = all(_stem(name) <= _stem(columns.columns[0]) for name in columns.columns)
    fineness = times.n_unique() if times.dtype == pl.Datetime and not is_date else 0
    return round(later, 1), is_date, belong, fineness


def _candidates(train: pl.DataFrame) -> Iterator[list[str]]:
    """Columns that may hold time, alone or together, the likeliest first."""
    alone = [column.name for column in train if _may_be_time(column)]
    parts = [name for name in alone if calendar_part(name) and train[name].dtype != pl.Datetime]
    for head in sorted(parts, key=lambda name: CALENDAR_PARTS.index(calendar_part(name))):
        chains = (_chain(head, finer, parts) for finer in _FINER.get(calendar_part(head) or "", []))
        yield from (chain for chain in chains if len(chain) > 1)
    yield from ([name] for name in alone)


def _chain(head: str, finer: tuple[str, ...], names: list[str]) -> list[str]:
    """`head` and its finer parts. sale_year goes with sale_month, else month, else any month."""

    def likeness(name: str) -> tuple[bool, int]:
        return _stem(name) <= _stem(head), len(_stem(name) & _stem(head))

    chain = [head]
    for part in finer:
        rivals = [name for name in names if calendar_part(name) == part]
        # Only the first finer part may be named unlike the head.
        if not rivals or (len(chain) > 1 and not any(likeness(name)[0] for name in rivals)):
            break
        chain.append(max(rivals, key=likeness))
    return chain


def _stem(name: str) -> set[str]:
    """What a column is the time of: `sale` for sale_year."""
    return set(words(name)) - PART_OF_WORD.keys() - _FILLERS - {"date", "iso", "calendar"}


def _may_be_time(column: pl.Series) -> bool:
    """By its type, its name or its spelling. That test follows train in it is the real proof."""
    if column.dtype == pl.Datetime or _is_time_word(column.name) or column.name in tuple("tTdD"):
        return True
    glance = column.drop_nulls().gather_every(column.count() // 200 + 1)
    if column.dtype == pl.String:
        if to_periods(glance) is not None:
            return True
        if to_counts(glance) is None:
            return False
        prefixes = glance.str.extract(r"^(\D*)\d").drop_nulls()
        return prefixes.is_empty() or prefixes[0] == "d_" or _is_time_word(prefixes[0])
    # Any code or row number could be read as 202301, or as seconds since 1970.
    is_code = words(column.name)[-1:] in (["id"], ["no"], ["number"], ["code"], ["key"])
    return not is_code and to_periods(glance) is not None and not _counts_up(column)


def _is_time_word(name: str) -> bool:
    return any(word in PART_OF_WORD or _TIME_WORD.fullmatch(word) for word in words(name))


def _counts_up(numbers: pl.Series) -> bool:
    values = np.unique(_values(numbers))
    return len(values) > 60 and np.mean(np.diff(values) == 1) > 0.99


def _values(times: pl.Series) -> np.ndarray:
    return times.drop_nulls().to_physical().to_numpy()


def _usable(train_times: pl.Series, test_times: pl.Series) -> bool:
    dated = all(each.null_count() <= len(each) / 3 for each in (train_times, test_times))
    return dated and train_times.drop_nulls().n_unique() > 2


def _share_later(train_times: pl.Series, test_times: pl.Series, significance: float) -> float:
    """The share of test rows past train's end, or 0 if that is no forecast or could be chance."""
    train, test = _values(train_times), _values(test_times)
    later = int((test > train.max()).sum())
    start = np.quantile(test, 1 - _NEARLY_ALL, method="higher")
    if later < 0.2 * len(test) or np.mean(train < start) < 1 / 3:
        return 0
    # The chance that a random split gives all the latest rows to test.
    chance = np.log((len(test) - np.arange(later)) / (len(train) + len(test) - np.arange(later)))
    return later / len(test) if chance.sum() < math.log(significance) else 0


def _later_within(
    train: pl.DataFrame, test: pl.DataFrame, train_times: pl.Series, test_times: pl.Series
) -> str | None:
    """A column whose every series ends in test rows, though the series end at different times."""
    middle = np.median(_values(test_times))
    if test_times.count() < 20 or np.mean(_values(train_times) < middle) < 0.55:
        return None
    for column in train:
        if column.dtype.is_float() or _may_be_time(column):
            continue
        known = pl.DataFrame({"key": column, "time": train_times}).drop_nulls()
        series = known.group_by("key").agg(end=pl.max("time"), steps=pl.n_unique("time"))
        asked = pl.DataFrame({"key": test[column.name], "time": test_times}).drop_nulls()
        asked = asked.join(series.filter(pl.col("steps") > 2), on="key")
        later = (asked["time"] > asked["end"]).sum()
        if asked.height > test_times.count() / 2 and later >= _NEARLY_ALL * asked.height:
            return column.name
    return None
