"""Means over the earlier steps that were in a row's own state, such as on promotion."""

from collections.abc import Iterator

import numpy as np

from kagglekit.contracts.past import Past
from kagglekit.contracts.series import Series, Timeline
from kagglekit.contracts.table import Table
from kagglekit.features.forecast.level import sampled
from kagglekit.features.forecast.summaries import CYCLE_COUNTS, Named, Windows, mean_name

_MOST_CONDITIONS = 2
_MOST_STATES = 4
# The share of the variance of the target's changes that a condition must explain.
_LEAST_EXPLAINED = 0.01


def find_conditions(
    table: Table, rows: np.ndarray, series: Series, change: np.ndarray
) -> list[str]:
    """The columns of a few states that best explain `change`. It and `series` are of `rows`."""
    known = np.flatnonzero(~np.isnan(change))[sampled(len(change))]
    if not len(known):
        return []
    sample, number = table.take(rows[known]), series.number[known]
    change = np.clip(change[known], *np.quantile(change[known], [0.01, 0.99]))
    change, explained = change - change.mean(), {}
    names = (*table.number_names, *table.category_names)
    for name, role in zip(names, (*table.number_roles, *table.category_roles), strict=True):
        if role != "plain":
            continue
        values = states_of(sample, name)
        if len(np.unique(values[:: max(1, len(values) // 500)])) > _MOST_STATES:
            continue
        states, state = np.unique(values, return_inverse=True)
        if len(states) <= _MOST_STATES and _varies_within_series(number, state):
            between = np.bincount(state, change) ** 2 / np.bincount(state)
            explained[name] = between.sum() / (change @ change or 1)
    strongest = sorted(explained, key=lambda name: -explained[name])[:_MOST_CONDITIONS]
    return [name for name in strongest if explained[name] >= _LEAST_EXPLAINED]


def states_of(table: Table, name: str) -> np.ndarray:
    if name in table.category_names:
        return table.categories[:, table.category_names.index(name)]
    return np.nan_to_num(table.numbers[:, table.number_names.index(name)], nan=-1)


def conditional_means(
    past: Past, timeline: Timeline, earlier: np.ndarray, states: np.ndarray
) -> Named:
    """`earlier` holds the states of the past, as series by steps, and `states` the rows' own."""
    made: Named = {}
    blank = np.full(len(states), np.nan, np.float32)
    for state in np.unique(earlier[~np.isnan(earlier)]):
        for name, means in _long_means(past.within(earlier == state), timeline):
            made[name] = np.where(states == state, means, made.get(name, blank))
    return made


def _long_means(past: Past, timeline: Timeline) -> Iterator[tuple[str, np.ndarray]]:
    for window in Windows.of(timeline)[1:]:
        yield mean_name(window), past.mean(window)
    for cycle in timeline.cycles[:1]:
        for count in CYCLE_COUNTS[2:]:
            yield mean_name(count, cycle), past.mean(count, cycle=cycle)


def _varies_within_series(number: np.ndarray, state: np.ndarray) -> bool:
    """A column that does not only sorts the series into groups."""
    return len(np.unique(number.astype(np.int64) * _MOST_STATES + state)) > len(np.unique(number))
