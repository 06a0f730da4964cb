"""Ways to group rows by their encoded columns."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from kagglekit.contracts.table import Table


@dataclass(frozen=True)
class Source:
    """A category's codes, a number's exact values, or its bins."""

    name: str
    is_number: bool
    column: int
    edges: np.ndarray | None = None

    def values(self, table: Table, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        values = (table.numbers if self.is_number else table.categories)[rows, self.column]
        return values if self.edges is None else binned(values, self.edges)

    def size(self, table: Table) -> int:
        """One more than the highest code or bin."""
        return table.cardinalities[self.column] if self.edges is None else len(self.edges) + 2


@dataclass(frozen=True)
class Key:
    """A grouping of the rows by one source, or by two together."""

    sources: tuple[Source, ...]
    levels: np.ndarray | None = None
    """The sorted values that have a code, where they are not small whole numbers themselves."""

    @classmethod
    def fitted(cls, sources: tuple[Source, ...], table: Table, rows: np.ndarray) -> Self:
        return cls(sources, np.unique(cls(sources).codes(table, rows)))

    @property
    def name(self) -> str:
        return " & ".join(source.name for source in self.sources)

    def size(self, table: Table) -> int:
        return self.sources[0].size(table) if self.levels is None else len(self.levels) + 1

    def codes(self, table: Table, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Whole numbers below `size`. 0 is for a value that has no level."""
        values = self.sources[0].values(table, rows)
        for source in self.sources[1:]:
            values = values.astype(np.int64) * source.size(table) + source.values(table, rows)
        if self.levels is None:
            return values
        if len(self.sources) > 1 and (cells := values.max(initial=0) + 1) < len(values):
            # Each possible value is searched for once.
            return self._places(np.arange(cells))[values]
        return self._places(values)

    def _places(self, values: np.ndarray) -> np.ndarray:
        assert self.levels is not None
        place = np.searchsorted(self.levels, values).clip(0, len(self.levels) - 1)
        level = self.levels[place]
        return np.where((level == values) | (np.isnan(level) & np.isnan(values)), place + 1, 0)

    def state(self) -> dict[str, Any]:
        return {"sources": [vars(source) for source in self.sources], "levels": self.levels}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(tuple(Source(**source) for source in state["sources"]), state["levels"])


def binned(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """0 for NaN, else 1 and up. With few edges, comparing is far quicker than searching."""
    values = np.ascontiguousarray(values)
    bins = (~np.isnan(values)).astype(np.min_scalar_type(len(edges) + 1))
    for edge in edges[:, None]:
        bins += values > edge
    return bins.astype(np.int64)
