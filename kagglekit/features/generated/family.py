"""The search that all families share: try many formulas, vary the best, keep those that tell."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from kagglekit.contracts.feature import Column, Frame
from kagglekit.contracts.table import Table
from kagglekit.features.generated.screen import Screen, screen_for
from kagglekit.features.generated.terms import Term, Terms
from kagglekit.features.target.labels import Labels
from kagglekit.features.target.out_of_fold import CrossFitted
from kagglekit.features.target.residuals import coarse_codes

# In standard errors. Among hundreds of formulas chance reaches 4, so a family needs one clear find.
# Beside that, weak columns cost a model little and often help it.
_FOR_A_FAMILY, _FOR_A_COLUMN = 5.5, 1.0
_VARIED = 4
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

    def signal(self, values: np.ndarray) -> float:
        """Of a column's values on the sample."""
        return self.screen.for_bins.signal(coarse_codes(values.astype(np.float32))[0])


class Family(CrossFitted):
    """A block that searches one kind of formula."""

    most_columns = 24

    @abstractmethod
    def formulas(self, search: Search) -> Iterable[Formula]: ...

    @abstractmethod
    def variations(self, good: Formula, search: Search) -> Iterable[Formula]: ...

    @abstractmethod
    def title(self, formula: Formula) -> str: ...

    @abstractmethod
    def signal(self, formula: Formula, search: Search) -> float: ...

    @abstractmethod
    def fitted(self, formula: Formula, search: Search) -> list[tuple[State, list[np.ndarray]]]:
        """For each column that it gives: a state, and the training rows' values as in `cross_fit`.

        One array of values stands for all, if it knows no label.
        """

    @abstractmethod
    def values(self, formula: Formula, state: State, terms: Terms, rows: Frame) -> np.ndarray: ...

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
                for columns, each in zip(inner, values * len(inner), strict=False):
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
        """The most telling first."""
        signals: dict[Formula, float] = {}
        taken = set(search.table.number_names)

        def ranked(formulas: Iterable[Formula]) -> Sequence[Formula]:
            for formula in formulas:
                if (title := self.title(formula)) not in taken:
                    taken.add(title)
                    signals[formula] = self.signal(formula, search)
            return sorted(signals, key=lambda each: -signals[each])

        clear = [each for each in ranked(self.formulas(search)) if signals[each] > _FOR_A_FAMILY]
        if not clear:
            return []
        for good in clear[:_VARIED]:
            # A variation inherits its parent's signal, so only one that betters it is news.
            others = [each for each in self.variations(good, search) if each not in signals]
            ranked(others)
            signals |= {each: 0 for each in others if signals.get(each, np.inf) <= signals[good]}
        return [each for each in ranked([]) if signals[each] > _FOR_A_COLUMN]
