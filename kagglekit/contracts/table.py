"""The rows that a model sees: numbers and codes, with no names, ids or labels."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

# Where a column came from, so that a model can leave out what does not suit it.
#   plain: the data's own column, a part of one, or an adapter's or user's feature
#   count: how often a value occurs       target: fitted to the target, out of fold
#   recast: a number read as a category   pair: several categories joined into one
Role = Literal["plain", "count", "target", "recast", "pair"]

INNER_PARTS = 10


@dataclass(frozen=True)
class Table:
    """Typed columns. The arrays may be read-only views of a file."""

    numbers: np.ndarray
    """float32, rows by columns. NaN is missing; nothing is infinite."""
    categories: np.ndarray
    """int32, rows by columns. 0 is missing or unknown; 1 and up are by falling frequency."""
    cardinalities: tuple[int, ...]
    """For each category column, one more than its highest possible code."""
    number_roles: tuple[Role, ...]
    category_roles: tuple[Role, ...]
    sparse: csr_matrix | None = None
    """float32 and never negative: the TF-IDF of free text."""

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: np.ndarray | slice) -> Table:
        sparse = None if self.sparse is None else self.sparse[rows]
        return replace(
            self, numbers=self.numbers[rows], categories=self.categories[rows], sparse=sparse
        )


@dataclass(frozen=True)
class Rows:
    """Rows to learn from."""

    table: Table
    target: np.ndarray
    """Class numbers from 0, each of which occurs, or float64 values."""
    weight: np.ndarray | None
    part: np.ndarray
    """A number below `INNER_PARTS` for each row, cut as the host cut train from test."""

    def __len__(self) -> int:
        return len(self.target)

    def take(self, rows: np.ndarray | slice) -> Rows:
        weight = None if self.weight is None else self.weight[rows]
        return Rows(self.table.take(rows), self.target[rows], weight, self.part[rows])

    def split(self, parts: int = 1) -> tuple[Rows, Rows]:
        """Rows to fit on, and about `parts` tenths to stop early or calibrate on.

        Either side may lack a rare class.
        """
        aside = self.part < parts
        return self.take(~aside), self.take(aside)
