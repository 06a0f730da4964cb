"""The search that all families share: try many formulas, vary the best, keep those that tell."""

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

# In standard errors. Among hundreds of formulas chance reaches 4, so a family needs one clear find.
# Beside that, weak columns cost a model little and often help it.
_FOR_A_FAMILY, _FOR_A_COLUMN = 5.5, 1.0
_TO_ADD_TO_OTHERS = 2.5
_VARIED, _COMPARED = 4, 80
_FEWEST_COLUMNS, _MOST_CELLS = 6, 20_000_000


class Formula(NamedTuple):
    """How one column is made. Each family has its own operations."""

    operation: str
    terms: tuple[Term, ...]


State = dict[str, Any]


class Search:
    """What a family may look at in one fold."""

    def __init__(self, table: Table, labels: Labels) -> None:
        self.table, self.labels = table, labels
        self.screen: Screen = screen_for(table, labels)
        self.all_rows = Terms(table)
        self.sample = Terms(table, self.screen.for_bins.rows)
        self.numbers = [each for each in self.screen.columns if each.column in table.number_names]
        self.pooled: np.ndarray | slice = labels.rows if labels.inner.in_time else slice(None)
        """The rows to count or average. In time, later rows' columns may tell earlier labels."""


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
        """Those to try next, beside one of the best."""

    @abstractmethod
    def title(self, formula: Formula) -> str:
        """The column's name. A formula is skipped if the table has that name already."""

    @abstractmethod
    def groups(self, formula: Formula, search: Search) -> np.ndarray:
        """A code for each row of `residuals`, such as the bin of its value."""

    @abstractmethod
    def fitted(self, formula: Formula, search: Search) -> list[tuple[State, list[np.ndarray]]]:
        """For each column that it gives: a state, and the training rows' values as in `cross_fit`.

        One array of values stands for all, if it knows no label.
        """

    @abstractmethod
    def values(self, formula: Formula, state: State, terms: Terms, rows: Frame) -> np.ndarray:
        """The column for rows that the fit predicts, whose `terms` these are."""

    def cross_fit(self, rows: Frame, labels: Labels) -> list[list[np.ndarray]]:
        assert rows.encoded is not None
        search = Search(rows.encoded, labels)
        most = min(self.most_columns, max(_FEWEST_COLUMNS, _MOST_CELLS // len(rows)))
        self.columns_: list[State] = []
        inner: list[list[np.ndarray]] = [[] for _ in labels.inner.sources]
        for formula in self._found(search):
            if len(self.columns_) >= most:
                break
            made = self.fitted(formula, search)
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
        """Those that each add to the ones before. Then twice as many that are strong alone."""
        residuals, signals = self.residuals(search), dict[Formula, float]()
        tried = set(search.table.names)

        def consider(formulas: Iterable[Formula], least: float) -> None:
            for formula in formulas:
                if (title := self.title(formula)) not in tried:
                    tried.add(title)
                    if (signal := residuals.signal(self.groups(formula, search))) > least:
                        signals[formula] = signal

        def ranked() -> tuple[list[Formula], list[Formula]]:
            strong = sorted(signals, key=lambda each: -signals[each])[:_COMPARED]
            groups = [self.groups(each, search).astype(np.int32) for each in strong]
            left = replace(residuals, left=residuals.left.copy())
            adding = left.best(groups, self.most_columns, _TO_ADD_TO_OTHERS)
            return [strong[at] for at in adding], strong

        consider(self.formulas(search), _FOR_A_COLUMN)
        if max(signals.values(), default=0) < _FOR_A_FAMILY:
            return []
        for good in ranked()[0][:_VARIED]:
            # A variation inherits its parent's signal, so it must clearly better it.
            consider(self.variations(good, search), 1.2 * signals[good])
        adding, strong = ranked()
        return list(dict.fromkeys([*adding, *strong]))[: 3 * len(adding)]


def bins(values: np.ndarray) -> np.ndarray:
    """Each value's bin, as `Family.groups` returns them."""
    return coarse_codes(values.astype(np.float32))[0]
