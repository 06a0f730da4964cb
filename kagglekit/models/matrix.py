"""Typed columns as one numeric matrix, prepared the same way for fitting and predicting."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse

from kagglekit.contracts.model import Shape
from kagglekit.contracts.table import Role, Table
from kagglekit.errors import ModelError, nearest

SCALES = ("standard", "minmax", "none", "unskew")


@dataclass
class Matrix:
    """Fit it on the training table; `transform` then gives numbers, categories and text.

    Columns that are constant in training are dropped.
    """

    scale: str = "standard"
    """One of `SCALES`. "unskew" is "standard" after compressing long tails with arcsinh."""
    categories: Literal["one-hot", "codes"] = "one-hot"
    levels: int = 100
    """One-hot columns for each category, at most: those of its commonest values."""
    text: int = 500
    """Text columns, at most: those of the commonest terms."""
    skip: tuple[Role, ...] = ("recast", "pair")
    fill: bool = True
    """Whether a missing number becomes the mean, with a column that flags it, or stays NaN."""
    sparse: bool = False
    number_weight: float = 1.0
    """Multiplies the scaled numbers, to weigh them against one-hot and text columns."""

    def __post_init__(self) -> None:
        if self.scale not in SCALES:
            raise ModelError(f"There is no scale {self.scale}. {nearest(str(self.scale), SCALES)}")

    def width(self, shape: Shape) -> int:
        """About how many columns a table of this shape will give."""
        levels = self.levels if self.categories == "one-hot" else 1
        kinds = zip_longest(shape.cardinalities, shape.category_roles)
        categories = sum(min(count, levels) for count, role in kinds if role not in self.skip)
        return max(1, shape.numbers + categories + min(shape.sparse_columns, self.text))

    def fit(self, table: Table) -> Self:
        self._fit_numbers(table)
        self._fit_categories(table)
        self._terms = np.empty(0, int)
        if table.sparse is not None:
            rows_with = np.bincount(table.sparse.indices, minlength=table.sparse.shape[1])
            self._terms = _commonest(rows_with, self.text)
        first_text = table.numbers.shape[1] + len(table.cardinalities)
        self._inputs = first_text + (table.sparse is not None)
        self._sources = np.concatenate(
            [
                self._numbers,
                self._flagged,
                np.repeat(table.numbers.shape[1] + self._categories, self._widths),
                np.full(len(self._terms), first_text),
            ]
        )
        return self

    def transform(self, table: Table) -> Any:
        """A float32 array, or a CSR matrix if `sparse`. It has at least one column."""
        numbers = (self._unskewed(table.numbers[:, self._numbers]) - self._zero) / self._unit
        # A value far outside the training range may overflow float32 once it is scaled.
        np.clip(numbers, -1e30, 1e30, out=numbers)
        if self.fill:
            np.copyto(numbers, self._filling, where=np.isnan(numbers))
        blocks = [numbers, np.isnan(table.numbers[:, self._flagged]), self._encoded(table)]
        if table.sparse is not None and len(self._terms):
            blocks.append(table.sparse[:, self._terms])
        if not len(self._sources):
            blocks.append(np.zeros((len(table), 1)))
        if self.sparse:
            return sparse.hstack([sparse.csr_matrix(b, dtype=np.float32) for b in blocks], "csr")
        dense = [block.toarray() if sparse.issparse(block) else block for block in blocks]
        return np.concatenate(dense, axis=1, dtype=np.float32)

    def code_columns(self, most_levels: int) -> list[int]:
        """Where the codes of categories with few enough values stand in the matrix."""
        first = len(self._numbers) + len(self._flagged)
        return [first + i for i, count in enumerate(self._cardinalities) if count <= most_levels]

    def importance(self, weights: np.ndarray) -> np.ndarray:
        """Weights of the matrix's columns, summed by the table column that each came from."""
        return np.bincount(self._sources, weights[: len(self._sources)], self._inputs).astype(float)

    def _fit_numbers(self, table: Table) -> None:
        wanted = np.array([role not in self.skip for role in table.number_roles], bool)
        low, high = np.fmin.reduce(table.numbers), np.fmax.reduce(table.numbers)
        missing = np.isnan(table.numbers).sum(axis=0)
        gappy = wanted & (missing > 0) & (missing < len(table))
        varied = wanted & (low < high)
        self._numbers = np.flatnonzero(varied)
        self._flagged = np.flatnonzero(gappy if self.fill else gappy & ~varied)
        count = len(self._numbers)
        self._knees: dict[int, tuple[float, float]] = {}
        self._zero, self._unit = np.zeros(count, np.float32), np.ones(count, np.float32)
        self._filling = np.zeros(count, np.float32)
        if self.scale != "none" or self.fill:
            for place, column in enumerate(self._numbers):
                values = table.numbers[:, column].astype(float)
                self._fit_scale(place, values[~np.isnan(values)])

    def _fit_scale(self, place: int, values: np.ndarray) -> None:
        # A kurtosis above 5 marks long tails. Arcsinh is nearly linear up to the `knee`.
        if self.scale == "unskew" and np.mean(((values - values.mean()) / values.std()) ** 4) > 5:
            middle = np.median(values)
            knee = np.median(np.abs(values - middle)[values != middle])
            self._knees[place] = middle, knee
            values = np.arcsinh((values - middle) / knee)
        if self.scale == "minmax":
            self._zero[place], self._unit[place] = values.min(), np.ptp(values) / self.number_weight
        elif self.scale != "none":
            self._zero[place], self._unit[place] = values.mean(), values.std() / self.number_weight
        self._filling[place] = (values.mean() - self._zero[place]) / self._unit[place]

    def _unskewed(self, numbers: np.ndarray) -> np.ndarray:
        for place, (middle, knee) in self._knees.items():
            numbers[:, place] = np.arcsinh((numbers[:, place] - middle) / knee)
        return numbers

    def _fit_categories(self, table: Table) -> None:
        counts = {
            column: np.bincount(table.categories[:, column])
            for column, role in enumerate(table.category_roles)
            if role not in self.skip
        }
        counts = {column: count for column, count in counts.items() if count.max() < len(table)}
        self._categories = np.array(list(counts), int)
        self._cardinalities = [table.cardinalities[column] for column in counts]
        self._widths = np.ones(len(counts), int)
        if self.categories == "one-hot":
            self._levels = [_commonest(count, self.levels) for count in counts.values()]
            self._widths = np.array([len(levels) for levels in self._levels], int)

    def _encoded(self, table: Table) -> Any:
        codes = table.categories[:, self._categories]
        if self.categories == "codes":
            return codes
        first = 0
        for column, levels in enumerate(self._levels):
            places = np.full(self._cardinalities[column], -1, np.int32)
            places[levels] = first + np.arange(len(levels))
            codes[:, column] = places[codes[:, column]]
            first += len(levels)
        known = codes >= 0
        starts = np.concatenate([[0], np.cumsum(known.sum(axis=1))])
        ones = np.ones(starts[-1], np.float32)
        return sparse.csr_matrix((ones, codes[known], starts), shape=(len(table), first))


def _commonest(counts: np.ndarray, most: int) -> np.ndarray:
    return np.sort(np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))])
