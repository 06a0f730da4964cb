"""Resamples of rows, held as counts of blocks so that a hundred cost little more than one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

if TYPE_CHECKING:
    import polars as pl

_MOST_BLOCKS = 1000


@dataclass(frozen=True)
class RowData:
    """What a metric may know of the rows, besides their true values and answers."""

    weight: np.ndarray | None = None
    table: pl.DataFrame | None = None
    """The rows' columns, for a user's metric that asks for them."""

    def take(self, rows: np.ndarray) -> RowData:
        return RowData(
            None if self.weight is None else self.weight[rows],
            None if self.table is None else self.table[rows],
        )

    def unit_weight(self, rows: int) -> np.ndarray:
        """A weight for each row, of mean 1, so that a sum of weights still counts rows."""
        if self.weight is None or not self.weight.any():
            return np.ones(rows)
        return self.weight / self.weight.mean()


UNWEIGHTED = RowData()


@dataclass(frozen=True)
class Draws:
    """The resamples, or draws, of a block bootstrap. Totals and means use the rows' weights."""

    block: np.ndarray
    """For each row, the block that it is drawn with."""
    counts: np.ndarray
    """Draws x blocks: how often each block was drawn."""
    data: RowData = UNWEIGHTED

    @classmethod
    def once(cls, rows: int, data: RowData = UNWEIGHTED) -> Self:
        """A single draw that holds every row once."""
        return cls(np.zeros(rows, np.intp), np.ones((1, 1)), data)

    @classmethod
    def of_units(cls, units: np.ndarray, draws: int, seed: int, data: RowData) -> Self:
        """Resamples that keep the rows of a unit, such as a group or a date, together."""
        distinct, number = np.unique(units, return_inverse=True)
        count = len(distinct)
        if count == 1:
            # Resamples of a single group would all be the same, so its rows are resampled.
            count, number = len(units), np.arange(len(units))
        random = np.random.default_rng(seed)
        blocks = min(count, _MOST_BLOCKS)
        block = (random.permutation(count) % blocks)[number]
        counts = random.multinomial(blocks, np.full(blocks, 1 / blocks), draws)
        return cls(block, counts.astype(np.float64), data)

    def take(self, rows: np.ndarray) -> Draws:
        return Draws(self.block[rows], self.counts, self.data.take(rows))

    def weighted(self, values: np.ndarray | None = None) -> np.ndarray | None:
        """Each row's value times its weight; None stands for all ones."""
        weight = self.data.weight
        return values if weight is None else weight if values is None else values * weight

    def total(self, values: np.ndarray | None = None) -> np.ndarray:
        """For each draw, the sum of its rows' values; without values, its number of rows."""
        return self.counts @ np.bincount(self.block, self.weighted(values), self.counts.shape[1])

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.total(values) / self.total()

    def covariance(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        # Measured from a value of its own, a constant has a variance of exactly 0.
        first, second = first - np.float64(first[0]), second - np.float64(second[0])
        return self.mean(first * second) - self.mean(first) * self.mean(second)

    def tally(self, codes: np.ndarray, size: int, values: np.ndarray | None = None) -> np.ndarray:
        """Draws x size: `total`, over the rows that hold each code."""
        blocks = self.counts.shape[1]
        cells = np.bincount(self.block * size + codes, self.weighted(values), blocks * size)
        return self.counts @ cells.reshape(blocks, size)

    def in_order(self, order: np.ndarray) -> Iterator[np.ndarray]:
        """For each draw, how much each of the rows `order` counts in it."""
        blocks, weight = self.block[order], self.data.unit_weight(len(self.block))[order]
        return (counts[blocks] * weight for counts in self.counts)
