"""A number against the others of its group."""

from collections.abc import Iterable

import numpy as np

from kagglekit.contracts.feature import Frame
from kagglekit.features.generated.family import Family, FittedColumns, Formula, Search, State, bins
from kagglekit.features.generated.terms import Terms, looked_up

_MOST_NUMBERS, _MOST_GROUPS = 8, 14
_ROWS_FOR_RANKS = 200_000
_MEAN, _RANK = "against its mean", "ranked"


class Groups(Family):
    """A number's difference from its group's mean, and its rank in the group from 0 to 1."""

    name = "groups"
    most_columns = 16

    def formulas(self, search: Search) -> Iterable[Formula]:
        for group in search.screen.columns[:_MOST_GROUPS]:
            for number in search.numbers[:_MOST_NUMBERS]:
                if number != group:
                    yield Formula(_MEAN, (number, group))

    def variations(self, good: Formula, search: Search) -> Iterable[Formula]:
        return [Formula(_RANK, good.terms)]

    def title(self, formula: Formula) -> str:
        number, group = formula.terms
        return f"{number} {formula.operation} by {group}"

    def codes(self, formula: Formula, search: Search) -> np.ndarray:
        return bins(_compared(formula, _state(formula, search), search.sample))

    def fit_formula(self, formula: Formula, search: Search) -> FittedColumns:
        state = _state(formula, search)
        return [(state, [_compared(formula, state, search.all_rows)[search.labels.rows]])]

    def values(self, formula: Formula, state: State, terms: Terms, rows: Frame) -> np.ndarray:
        return _compared(formula, state, terms)


def _state(formula: Formula, search: Search) -> State:
    (number, group), terms, counted = formula.terms, search.all_rows, search.counted
    values = terms.values(number)[counted]
    present = np.isfinite(values)
    if formula.operation == _RANK:
        every = max(1, len(values) // _ROWS_FOR_RANKS)
        return {"ordered": np.sort(_in_group_order(formula, terms)[counted][present][::every])}
    levels, codes = terms.levels(group)
    counts = np.bincount(codes[counted], present)
    sums, filled = np.bincount(codes[counted], np.nan_to_num(values)), np.flatnonzero(counts)
    return {"levels": levels[filled], "means": (sums[filled] / counts[filled]).astype(np.float32)}


def _compared(formula: Formula, state: State, terms: Terms) -> np.ndarray:
    number, group = formula.terms
    values = terms.values(number)
    with np.errstate(all="ignore"):
        if formula.operation == _MEAN:
            levels, codes = terms.levels(group)
            return values - looked_up(levels, state["levels"], state["means"], np.nan)[codes]
        own, low_bits = _in_group_order(formula, terms), np.uint64(2**32 - 1)
        first, below, through, end = (
            np.searchsorted(state["ordered"], each)
            for each in (own & ~low_bits, own, own + np.uint64(1), own | low_bits)
        )
        ranks = ((below + through) / 2 - first) / (end - first)
    return np.where(np.isnan(values), np.nan, ranks).astype(np.float32)


def _in_group_order(formula: Formula, terms: Terms) -> np.ndarray:
    """Whole numbers that sort by group, and within it by the number."""
    number, group = formula.terms
    bits = terms.values(number).view(np.uint32)
    # Floats sort as unsigned integers after flipping the sign bit, or all bits of a negative one.
    ordered = np.where(bits >> 31, ~bits, bits | np.uint32(2**31))
    return terms.key([group]).astype(np.uint64) << np.uint64(32) | ordered
