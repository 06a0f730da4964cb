"""Effects that add up, each a table of groups of series by the values of a factor."""

from dataclasses import dataclass

import numpy as np

from kagglekit_forecast.factors import Factor
from kagglekit_forecast.grids import shrunk_means


@dataclass
class Effect:
    """What each value of a factor adds, in each group of series."""

    factor: Factor
    groups: np.ndarray
    """For each series, its group."""
    table: np.ndarray | None = None

    def cells(self, number: np.ndarray, codes: np.ndarray) -> np.ndarray:
        return self.groups[number] * self.factor.size + codes

    def at(self, number: np.ndarray, codes: np.ndarray) -> np.ndarray:
        return self.table[self.cells(number, codes)]

    def refit(
        self,
        left: np.ndarray,
        weight: np.ndarray,
        number: np.ndarray,
        codes: np.ndarray,
        half: np.ndarray,
    ) -> float:
        """Fits the effect to `left` and takes it out, in place. Returns the squares it explains."""
        cells = self.cells(number, codes)
        shape = (2, self.groups.max() + 1, self.factor.size)
        size = shape[1] * shape[2]
        index = cells + half * size
        sums = np.bincount(index, left * weight, 2 * size).reshape(shape)
        counts = np.bincount(index, weight, 2 * size).reshape(shape)
        before = np.zeros(size) if self.table is None else self.table
        sums += counts * before.reshape(shape[1:])
        total = counts.sum(axis=0).ravel()
        if self.factor.width:
            from scipy.ndimage import uniform_filter1d

            for _ in range(2):
                sums, counts = (
                    uniform_filter1d(each, self.factor.width, mode="wrap")
                    for each in (sums, counts)
                )
            sums[counts < 1e-9], counts[counts < 1e-9] = 0, 0
        self.table = shrunk_means(sums, counts).ravel()
        left -= (self.table - before)[cells]
        return float(total @ self.table**2)
