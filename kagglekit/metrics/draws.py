"""Resamples of rows, held as counts of blocks so that a hundred cost little more than one."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Draws:
    block: np.ndarray
    """For each row, the block that it is drawn with."""
    counts: np.ndarray
    """Draws x blocks: how often each block was drawn."""

    @classmethod
    def once(cls, rows: int) -> Self:
        """A single draw that holds every row once."""
        return cls(np.zeros(rows, np.intp), np.ones((1, 1)))

    def total(self, values: np.ndarray | None = None) -> np.ndarray:
        """For each draw, the sum of its rows' values; without values, its number of rows."""
        return self.counts @ np.bincount(self.block, values, self.counts.shape[1])

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.total(values) / self.total()

    def tally(self, codes: np.ndarray, size: int, where: np.ndarray | None = None) -> np.ndarray:
        """Draws x size: how many of each draw's rows hold each code."""
        blocks = self.counts.shape[1]
        cells = np.bincount(self.block * size + codes, where, blocks * size)
        return self.counts @ cells.reshape(blocks, size)
