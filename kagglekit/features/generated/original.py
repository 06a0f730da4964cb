"""The rows of `--extra-train` as columns. They are often what the host's data was made from."""

from collections.abc import Iterable

import numpy as np

from kagglekit.contracts.feature import Frame
from kagglekit.features.generated.family import FittedColumns, Formula, Search, State, bins
from kagglekit.features.generated.keys import KeyFamily, key_name, means_by_key, saved_means
from kagglekit.features.generated.terms import Terms, levels_of, looked_up

_GAP = "gap"


class Original(KeyFamily):
    """The extra rows' mean target by key, and a number's distance from their nearest value."""

    name = "original"

    def formulas(self, search: Search) -> Iterable[Formula]:
        if search.labels.is_extra is None or not search.labels.is_extra.any():
            return []
        return [*super().formulas(search), *(Formula(_GAP, (each,)) for each in search.numbers)]

    def title(self, formula: Formula) -> str:
        what = "gap to the nearest in" if formula.operation == _GAP else "mean in"
        return f"{key_name(formula)}: {what} the extra rows"

    def codes(self, formula: Formula, search: Search) -> np.ndarray:
        if formula.operation == _GAP:
            return bins(_gaps(formula, _extra_values(formula, search), search.sample))
        labels, key = search.labels, search.all_rows.key(formula.terms)
        levels, codes = levels_of(key[labels.rows[labels.is_extra]])
        means = np.bincount(codes, labels.main_outcomes()[0, labels.is_extra]) / np.bincount(codes)
        return bins(looked_up(key[search.screen.for_bins.rows], levels, means, np.nan))

    def fit_formula(self, formula: Formula, search: Search) -> FittedColumns:
        labels = search.labels
        assert labels.is_extra is not None
        if formula.operation != _GAP:
            return means_by_key(formula, search, labels.is_extra)
        known = _extra_values(formula, search)
        return [({"known": known}, [_gaps(formula, known, search.all_rows)[labels.rows]])]

    def values(self, formula: Formula, state: State, terms: Terms, rows: Frame) -> np.ndarray:
        if formula.operation == _GAP:
            return _gaps(formula, state["known"], terms)
        return saved_means(formula, state, terms)


def _extra_values(formula: Formula, search: Search) -> np.ndarray:
    values = search.all_rows.values(formula.terms[0])[search.labels.rows[search.labels.is_extra]]
    return np.unique(values[np.isfinite(values)])


def _gaps(formula: Formula, known: np.ndarray, terms: Terms) -> np.ndarray:
    values = terms.values(formula.terms[0])
    if not len(known):
        return np.full_like(values, np.nan)
    return values - known[np.searchsorted(known[:-1] / 2 + known[1:] / 2, values)]
