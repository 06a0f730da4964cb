"""Exact values, roundings, digits, pairs and triples as keys: their counts and target means."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

import numpy as np

from kagglekit.contracts.feature import Frame
from kagglekit.features.generated.family import Family, FittedColumns, Formula, Search, State, bins
from kagglekit.features.generated.terms import Term, Terms, levels_of, looked_up, readings
from kagglekit.features.target.residuals import Residuals
from kagglekit.features.target.tallies import target_means

_FEWEST_PAIRED, _MOST_PAIRED = 12, 20
_CELLS_FOR_PAIRS = 40_000_000


class KeyFamily(Family):
    """Groups the rows by one, two or three terms."""

    def formulas(self, search: Search) -> Iterable[Formula]:
        singles = [*search.screen.columns, *_readings(search)]
        pairs = combinations(_paired(search), 2)
        return map(_key, [*((each,) for each in singles), *pairs])

    def variations(self, good: Formula, search: Search) -> Iterable[Formula]:
        used = {each.column for each in good.terms}
        return (_key([*good.terms, each]) for each in _paired(search) if each.column not in used)


class Frequencies(KeyFamily):
    """How many rows share a key. In synthetic data, common keys tend to come from real rows."""

    name = "frequencies"
    most_columns = 32

    def title(self, formula: Formula) -> str:
        return f"{key_name(formula)}: count"

    def codes(self, formula: Formula, search: Search) -> np.ndarray:
        _, codes = levels_of(search.all_rows.key(formula.terms))
        return bins(np.bincount(codes[search.counted])[codes[search.screen.for_bins.rows]])

    def fit_formula(self, formula: Formula, search: Search) -> FittedColumns:
        levels, codes = levels_of(search.all_rows.key(formula.terms))
        counts = np.bincount(codes[search.counted], minlength=len(levels))
        state = {
            "levels": levels,
            "counts": counts.astype(np.min_scalar_type(counts.max())),
            "only_training": search.labels.inner.in_time,
        }
        return [(state, [counts[codes[search.labels.rows]].astype(np.float32)])]

    def values(self, formula: Formula, state: State, terms: Terms, rows: Frame) -> np.ndarray:
        # A row that was not counted, such as one that is new to `predict`, also counts itself.
        is_new = (rows.position < 0) | state["only_training"]
        return looked_up(terms.key(formula.terms), state["levels"], state["counts"], 0) + is_new


class KeyMeans(KeyFamily):
    """The target's mean by key."""

    name = "key-means"

    def title(self, formula: Formula) -> str:
        return f"{key_name(formula)}: mean by key"

    def codes(self, formula: Formula, search: Search) -> np.ndarray:
        return levels_of(search.all_rows.key(formula.terms)[search.screen.for_keys.rows])[1]

    def residuals(self, search: Search) -> Residuals:
        return search.screen.for_keys

    def fit_formula(self, formula: Formula, search: Search) -> FittedColumns:
        return means_by_key(formula, search, slice(None))

    def values(self, formula: Formula, state: State, terms: Terms, rows: Frame) -> np.ndarray:
        return saved_means(formula, state, terms)


def means_by_key(formula: Formula, search: Search, counted: np.ndarray | slice) -> FittedColumns:
    """As `Family.fit_formula`, from the labels of the `counted` training rows."""
    labels, made = search.labels, []
    levels, codes = levels_of(search.all_rows.key(formula.terms)[labels.rows])
    for outcome in labels.main_outcomes():
        means, inner = target_means(labels, codes, len(levels), outcome, counted)
        made.append(({"levels": levels[means != 0], "means": means[means != 0]}, inner))
    return made


def saved_means(formula: Formula, state: State, terms: Terms) -> np.ndarray:
    """As `Family.values`, from a state of `means_by_key`."""
    return looked_up(terms.key(formula.terms), state["levels"], state["means"], 0)


def key_name(formula: Formula) -> str:
    return " & ".join(map(str, formula.terms))


def _key(terms: Sequence[Term]) -> Formula:
    return Formula("key", tuple(sorted(terms)))


def _paired(search: Search) -> list[Term]:
    affordable = int((2 * _CELLS_FOR_PAIRS / len(search.table)) ** 0.5)
    return search.screen.columns[: np.clip(affordable, _FEWEST_PAIRED, _MOST_PAIRED)]


def _readings(search: Search) -> Iterator[Term]:
    for number in search.numbers[:_MOST_PAIRED]:
        yield from readings(number.column, search.sample.values(number))
