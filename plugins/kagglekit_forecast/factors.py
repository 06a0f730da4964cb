"""What may move a series: its place in each season, and the columns known in advance."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from kagglekit import Table
from kagglekit_forecast.grids import place_in_season, ratio
from kagglekit_forecast.history import History, series_of
from kagglekit_forecast.knobs import K

MOST_VALUES = 64
BINS = 12


@dataclass(frozen=True)
class Factor:
    """A way to sort rows into a few classes."""

    codes: Callable[[Table], np.ndarray]
    size: int
    years: int = 0
    """The length of its season, if that is in years."""
    width: int = 0
    """How many neighbouring classes are smoothed together."""
    name: str = ""

    def crossed(self, other: "Factor") -> "Factor":
        return Factor(
            lambda table: self.codes(table) * other.size + other.codes(table),
            self.size * other.size,
            name=self.name + "*" + other.name,
        )


def known_columns(table: Table) -> tuple[list[int], list[int]]:
    """The numbers and categories that are known in advance, but for those that only count time."""
    step = series_of(table).step
    sample = slice(None, None, len(table) // 20_000 + 1)
    numbers = []
    for column, role in enumerate(table.number_roles):
        values = table.numbers[sample, column].astype(np.float64)
        present = ~np.isnan(values)
        if role in ("target", "count") or not present.any():
            continue
        x, t = (each[present] - each[present].mean() for each in (values, step[sample]))
        if abs(x @ t) <= 0.8 * np.sqrt((x @ x) * (t @ t)):
            numbers.append(column)
    return numbers, [column for column, role in enumerate(table.category_roles) if role == "plain"]


def cycles(history: History) -> list[Factor]:
    return [
        Factor(lambda table, cycle=cycle: series_of(table).step % cycle, cycle, name="cycle")
        for cycle in history.timeline.cycles
    ]


def year_and_place(table: Table, end: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's year, and its day in it; or its step in it, where steps are longer than days."""
    series = series_of(table)
    if series.dates is None or series.timeline.year < 200:
        return place_in_season(series.step, series.timeline.year, end)
    # Years start in March, so that a leap day moves no other date.
    _, row, inverse = np.unique(series.step, return_index=True, return_inverse=True)
    dates = series.dates[row]
    year = (dates.astype("datetime64[M]").astype(np.intp) - 2) // 12
    start = (year * 12 + 2).astype("datetime64[M]")
    day = (dates.astype("datetime64[D]") - start).astype(np.intp)
    return year[inverse], day.clip(0, 364)[inverse]


def yearly(table: Table, history: History) -> Iterator[Factor]:
    """The place in the year, from broad waves to single days."""
    year, end = history.timeline.year, history.steps
    if not 2 <= year < end:
        return
    size = 365 if year >= 200 and series_of(table).dates is not None else round(year)

    def place(table: Table, years: int) -> np.ndarray:
        year, place = year_and_place(table, end)
        return year % years * size + place

    if end > 2.5 * year and K.get("bi", 1):
        yield Factor(partial(place, years=2), 2 * size, 2, size // 6 | 1, "biennial")
    for width in sorted({size // 12 | 1, size // 52 | 1, 1}, reverse=True):
        yield Factor(partial(place, years=1), size, 1, width if width > 1 else 0, f"year{width}")
    if size == 365 and history.timeline.cycles and K.get("wk", 1):
        # Such as the fourth Friday of November.
        weeks = history.years_back(1)
        yield Factor(lambda table: series_of(table).step % weeks, weeks, 1, name="364")


def columns(table: Table, history: History) -> tuple[list[Factor], list[np.ndarray]]:
    """Columns that change within a series as factors, and categories that don't as groups."""
    number, count = series_of(table).number, len(history.values)
    numbers, categories = known_columns(table)
    factors, groupings = [], []

    def by_series(values: np.ndarray) -> np.ndarray | None:
        each = np.zeros(count, values.dtype)
        each[number] = values
        return each if np.array_equal(each[number], values, equal_nan=True) else None

    for column in categories:
        groups = by_series(table.categories[:, column])
        if groups is not None:
            groupings.append(groups)
        else:
            size = min(table.cardinalities[column], 4 * MOST_VALUES)
            factors.append(
                Factor(
                    partial(_category, column=column, size=size),
                    size,
                    name=table.category_names[column],
                )
            )
    for column in numbers:
        if by_series(table.numbers[:, column]) is None:
            factors.append(_binned(table, column, count))
    return factors, groupings


def _category(table: Table, column: int, size: int) -> np.ndarray:
    return np.minimum(table.categories[:, column], size - 1)


def _binned(table: Table, column: int, series_count: int) -> Factor:
    values, number = table.numbers[:, column], series_of(table).number
    present = ~np.isnan(values)
    values, number = values[present], number[present]
    edges = np.unique(values)
    usual = np.zeros(series_count)
    if len(edges) > MOST_VALUES:
        exact = edges[:BINS]  # Small whole numbers, such as the days since a holiday, each matter.
        if (edges % 1).any():
            # A measure, such as a price, counts by how far it is from the usual one of its series.
            usual = ratio(*(np.bincount(number, each, series_count) for each in (values, None)))
            exact = exact[:0]
        shares = np.arange(BINS) / BINS
        edges = np.union1d(exact, np.quantile(values - usual[number], shares))

    def codes(table: Table) -> np.ndarray:
        values = table.numbers[:, column] - usual[series_of(table).number]
        return np.where(np.isnan(values), 0, np.searchsorted(edges, values, "right").clip(1))

    return Factor(codes, len(edges) + 1, name=table.number_names[column])
