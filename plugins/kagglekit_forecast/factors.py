"""What may move a series: its place in each season, and the columns known in advance."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from kagglekit import Table, group_means
from kagglekit_forecast.history import History, series_of
from kagglekit_forecast.seasons import place_in_season

MOST_CATEGORIES = 256
MOST_EXACT_VALUES = 64
BINS = 12


@dataclass(frozen=True, eq=False)
class Factor:
    """A way to sort rows into a few classes."""

    codes: Callable[[Table], np.ndarray]
    """Gives each row's class, from 0 to `size` - 1."""
    size: int
    years: int = 0
    """The length of its season, if that is in years."""
    width: int = 1
    """How many neighbouring classes are smoothed together."""
    is_column: bool = False
    """Whether it comes from a column, and not from the calendar."""

    @property
    def is_flag(self) -> bool:
        return self.is_column and self.size <= 5

    @property
    def has_many_values(self) -> bool:
        return self.is_column and self.size > 10

    @property
    def is_day_of_year(self) -> bool:
        return self.years == 1 and self.size == 365 and self.width == 1

    def crossed(self, other: Factor) -> Factor:
        return Factor(
            lambda table: self.codes(table) * other.size + other.codes(table),
            self.size * other.size,
        )


def cycles(history: History) -> list[Factor]:
    return [Factor(partial(_phase, cycle=cycle), cycle) for cycle in history.timeline.cycles]


def _phase(table: Table, cycle: int) -> np.ndarray:
    return series_of(table).step % cycle


def _counts_days(table: Table) -> bool:
    series = series_of(table)
    return series.dates is not None and series.timeline.year > 200


def year_and_place(table: Table, end: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's year, and its day in it; or its step in it, where steps are longer than days."""
    series = series_of(table)
    if series.dates is None or not _counts_days(table):
        return place_in_season(series.step, series.timeline.year, end)
    # Years start in March, so that a leap day moves no other date.
    year = (series.dates.astype("datetime64[M]").astype(np.intp) - 2) // 12
    start = (year * 12 + 2).astype("datetime64[M]")
    return year, (series.dates.astype("datetime64[D]") - start).astype(np.intp).clip(0, 364)


def yearly(table: Table, history: History) -> list[Factor]:
    """The place in the year, from broad waves to single days."""
    if not history.spans_a_year:
        return []
    year, end = history.timeline.year, history.steps
    size = 365 if _counts_days(table) else round(year)

    def codes(table: Table, years: int = 1) -> np.ndarray:
        year, place = year_and_place(table, end)
        return year % years * size + place

    factors = [Factor(codes, size, 1, width) for width in ((31, 7, 1) if size == 365 else (1,))]
    if end > 2.5 * year:
        factors.insert(0, Factor(partial(codes, years=2), 2 * size, 2, size // 6 | 1))
    return factors


def known_columns(table: Table, history: History) -> tuple[list[int], list[int]]:
    """The numbers and categories known in advance, except numbers that only tell the time.

    The level and the seasons model those, and carry on where the numbers leave their range.
    """
    sample = table.take(np.linspace(0, len(table) - 1, min(len(table), 20_000)).astype(np.intp))
    series = series_of(sample)
    clocks = [series.step]
    if series.dates is not None and history.timeline.year:
        clocks.append((series.dates - series.dates.astype("datetime64[Y]")).astype(np.float64))
    numbers = [
        column
        for column, role in enumerate(table.number_roles)
        if role not in ("target", "count")
        and not any(_follows(sample.numbers[:, column], clock) for clock in clocks)
    ]
    roles = table.category_roles
    return numbers, [column for column, role in enumerate(roles) if role == "plain"]


def _follows(values: np.ndarray, clock: np.ndarray) -> bool:
    present = ~np.isnan(values)
    if not present.any():
        return False
    x, t = (each[present] - each[present].mean(dtype=np.float64) for each in (values, clock))
    return bool(abs(x @ t) > 0.85 * np.sqrt((x @ x) * (t @ t)))


def columns(table: Table, history: History) -> tuple[list[Factor], list[np.ndarray]]:
    """Columns that change within a series as factors, and the ways to group series, broadest first.

    Series are grouped all together, by each key, by each category that they keep, and singly.
    """
    number, count = series_of(table).number, len(history.values)
    numbers, categories = known_columns(table, history)
    factors, groupings = [], [np.zeros(count), *history.keys.T, np.arange(count)]

    def by_series(values: np.ndarray) -> np.ndarray | None:
        each = np.zeros(count, values.dtype)
        each[number] = values
        return each if np.array_equal(each[number], values, equal_nan=True) else None

    for column in categories:
        if (groups := by_series(table.categories[:, column])) is not None:
            groupings.append(groups)
        else:
            size = min(table.cardinalities[column], MOST_CATEGORIES)
            codes = partial(_category, column=column, size=size)
            factors.append(Factor(codes, size, is_column=True))
    factors += [_binned(table, n, count) for n in numbers if by_series(table.numbers[:, n]) is None]
    distinct: dict[bytes, np.ndarray] = {}
    for groups in groupings:
        _, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
        distinct.setdefault(first[inverse][history.known].tobytes(), inverse)
    return factors, sorted(distinct.values(), key=np.max)


def _category(table: Table, column: int, size: int) -> np.ndarray:
    return np.minimum(table.categories[:, column], size - 1)


def _binned(table: Table, column: int, series_count: int) -> Factor:
    present = ~np.isnan(table.numbers[:, column])
    values, number = table.numbers[present, column], series_of(table).number[present]
    edges = np.unique(values)
    usual = np.zeros(series_count)
    if len(edges) > MOST_EXACT_VALUES:
        exact = edges[:BINS]  # Small whole numbers, such as the days since a holiday, each matter.
        if (edges % 1).any():
            # A measure, such as a price, counts by how far it is from the usual one of its series.
            usual, exact = group_means(number, values, series_count, empty=0), exact[:0]
        edges = np.union1d(exact, np.quantile(values - usual[number], np.arange(BINS) / BINS))

    def codes(table: Table) -> np.ndarray:
        values = table.numbers[:, column] - usual[series_of(table).number]
        return np.where(np.isnan(values), 0, np.searchsorted(edges, values, "right").clip(1))

    return Factor(codes, len(edges) + 1, is_column=True)
