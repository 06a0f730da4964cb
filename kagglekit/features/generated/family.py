"""The search that all families share: try many formulas, vary the best, keep the useful."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from kagglekit.contracts.feature import Column, Frame
from kagglekit.contracts.table import Table
from kagglekit.features.generated.screen import Screen, screen_for
from kagglekit.features.generated.terms import Term, Terms
from kagglekit.features.target.labels import Labels
from kagglekit.features.target.out_of_fold import CrossFitted
from kagglekit.features.target.residuals import Residuals, coarse_codes

# The least signals, in standard errors. Among hundreds of formulas chance alone reaches 4, so a
# family needs one clear find. Given that, weak columns cost a model little and often help it.
_BEST_SIGNAL, _LEAST_SIGNAL = 5.5, 1.0
_LEAST_ADDED_SIGNAL = 2.5
_MOST_VARIED, _MOST_COMPARED = 4, 80
_FEWEST_COLUMNS, _MOST_CELLS = 6, 20_000_000


class Formula(NamedTuple):
    """How one column is made. Each family has its own operations."""

    operation: str
    terms: tuple[Term, ...]


State = dict[str, Any]
FittedColumns = list[tuple[State, list[np.ndarray]]]
"""For each column of a formula: its state, and the training rows' values under each label mask.

One array of values serves all the masks if the column uses no label.
"""


class Search:
    """What a family may look at in one fold."""

    def __init__(self, table: Table, labels: Labels) -> None:
        self.table, self.labels = table, labels
        self.screen: Screen = screen_for(table, labels)
        self.all_rows = Terms(table)
        self.sample = Terms(table, self.screen.for_bins.rows)
        self.numbers = [each for each in self.screen.columns if each.column in table.number_names]
        self.counted: np.ndarray | slice = labels.rows if labels.inner.in_time else slice(None)
        """The rows to count or average. In time, later rows could reveal earlier labels."""


class Family(CrossFitted):
    """A block that searches one kind of formula."""

    most_columns = 24

    def residuals(self, search: Search) -> Residuals:
        return search.screen.for_bins

    @abstractmethod
    def formulas(self, search: Search) -> Iterable[Formula]:
        """Those to try first."""

    @abstractmethod
    def variations(self, good: Formula, search: Search) -> Iterable[Formula]:
        """Those to try next, derived from one of the best."""

    @abstractmethod
    def title(self, formula: Formula) -> str:
        """The column's name. A formula is skipped if the table has that name already."""

    @abstractmethod
    def codes(self, formula: Formula, search: Search) -> np.ndarray:
        """A code for each row of `residuals`, such as the bin of its value."""

    @abstractmethod
    def fit_formula(self, formula: Formula, search: Search) -> FittedColumns:
        """Fit a formula that the search has kept, on all the training rows."""

    @abstractmethod
    def values(self, formula: Formula, state: State, terms: Terms, rows: Frame) -> np.ndarray:
        """The column for rows that the fit predicts. `terms` are of those rows."""

    def cross_fit(self, rows: Frame, labels: Labels) -> list[list[np.ndarray]]:
        assert rows.encoded is not None
        search = Search(rows.encoded, labels)
        most = min(self.most_columns, max(_FEWEST_COLUMNS, _MOST_CELLS // len(rows)))
        self.columns_: list[State] = []
        inner: list[list[np.ndarray]] = [[] for _ in labels.inner.label_masks]
        for formula in self._found(search):
            if len(self.columns_) >= most:
                break
            made = self.fit_formula(formula, search)
            for place, (state, values) in enumerate(made, start=1):
                name = self.title(formula) + (f" {place}" if len(made) > 1 else "")
                self.columns_.append({"name": name, "formula": formula, "state": state})
                for columns, each in zip(inner, cycle(values)):
                    columns.append(each)
        return inner

    def transform(self, rows: Frame) -> list[Column]:
        assert rows.encoded is not None
        terms, made = Terms(rows.encoded), []
        for each in self.columns_:
            operation, parts = each["formula"]
            formula = Formula(operation, tuple(Term(*part) for part in parts))
            values = pl.Series(self.values(formula, each["state"], terms, rows))
            made.append(Column(each["name"], values, "number", "target"))
        return made

    def _found(self, search: Search) -> list[Formula]:
        """First those that add to the ones before them, then up to twice as many strong ones."""
        residuals, signals = self.residuals(search), dict[Formula, float]()
        tried = set(search.table.names)

        def consider(formulas: Iterable[Formula], least: float) -> None:
            for formula in formulas:
                if (title := self.title(formula)) not in tried:
                    tried.add(title)
                    if (signal := residuals.signal(self.codes(formula, search))) > least:
                        signals[formula] = signal

        def ranked() -> tuple[list[Formula], list[Formula]]:
            strong = sorted(signals, key=lambda each: -signals[each])[:_MOST_COMPARED]
            codes = [self.codes(each, search).astype(np.int32) for each in strong]
            fresh = replace(residuals, values=residuals.values.copy())
            adding = fresh.select(codes, self.most_columns, _LEAST_ADDED_SIGNAL)
            return [strong[at] for at in adding], strong

        consider(self.formulas(search), _LEAST_SIGNAL)
        if max(signals.values(), default=0) < _BEST_SIGNAL:
            return []
        for good in ranked()[0][:_MOST_VARIED]:
            # A variation inherits its parent's signal, so it must clearly better it.
            consider(self.variations(good, search), 1.2 * signals[good])
        adding, strong = ranked()
        return list(dict.fromkeys([*adding, *strong]))[: 3 * len(adding)]


def bins(values: np.ndarray) -> np.ndarray:
    """Each value's bin, as `Family.codes` returns them."""
    return coarse_codes(values.astype(np.float32))[0]
