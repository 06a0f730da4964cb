"""Sums, differences, products and ratios of two or three numbers."""

from collections.abc import Iterable
from itertools import combinations, product

import numpy as np

from kagglekit.contracts.feature import Frame
from kagglekit.features.generated.family import Family, FittedColumns, Formula, Search, State, bins
from kagglekit.features.generated.terms import Term, Terms

_OPERATIONS = {"/": np.divide, "-": np.subtract, "*": np.multiply, "+": np.add}
_MOST_COMBINED = 14


class Arithmetic(Family):
    """A formula's operation is its signs, applied from left to right."""

    name = "arithmetic"

    def formulas(self, search: Search) -> Iterable[Formula]:
        pairs = combinations(_combined(search), 2)
        return (Formula(sign, pair) for pair, sign in product(pairs, _OPERATIONS))

    def variations(self, good: Formula, search: Search) -> Iterable[Formula]:
        for number, sign in product(_combined(search), _OPERATIONS):
            if number not in good.terms:
                yield Formula(good.operation + sign, (*good.terms, number))

    def title(self, formula: Formula) -> str:
        first, *others = formula.terms
        title = str(first)
        for place, (sign, term) in enumerate(zip(formula.operation, others, strict=True)):
            title = f"({title}) {sign} {term}" if place else f"{title} {sign} {term}"
        return title

    def codes(self, formula: Formula, search: Search) -> np.ndarray:
        return bins(_evaluated(formula, search.sample))

    def fit_formula(self, formula: Formula, search: Search) -> FittedColumns:
        return [({}, [_evaluated(formula, search.all_rows)[search.labels.rows]])]

    def values(self, formula: Formula, state: State, terms: Terms, rows: Frame) -> np.ndarray:
        return _evaluated(formula, terms)


def _combined(search: Search) -> list[Term]:
    return search.numbers[:_MOST_COMBINED]


def _evaluated(formula: Formula, terms: Terms) -> np.ndarray:
    result, *others = map(terms.values, formula.terms)
    with np.errstate(all="ignore"):
        for sign, values in zip(formula.operation, others, strict=True):
            result = _OPERATIONS[sign](result, values)
    return np.where(np.isfinite(result), result, np.float32("nan"))
