"""Weights for several forecasters, from their errors in a backtest."""

from dataclasses import dataclass

import numpy as np

# Evidence is the relative gain times the number of independent forecasts. Random walks show this
# much of it by chance.
CHANCE_EVIDENCE = 8.0


@dataclass(frozen=True)
class Backtest:
    """The errors of each member at one horizon. A mix is weights for them that add up to one."""

    errors: np.ndarray
    """A row for each forecast, and a column for each member."""
    cost: np.ndarray
    """What the metric charges for an error of one in each forecast."""
    power: int
    """1 for absolute errors, 2 for squared ones."""

    def best_of(self, mixes: np.ndarray) -> np.ndarray:
        """The weighted mean of these mixes that has the least absolute or squared error.

        Non-negative least squares gets an extra row that asks for a sum of one. Its solution,
        rescaled to that sum, is exact. Absolute errors are reached by iterative reweighting.
        """
        from scipy.optimize import nnls

        errors, weight, count = self.errors @ mixes.T, self.cost, len(mixes)
        for _ in range(12 if self.power == 1 else 1):
            gram = errors.T @ (errors * weight[:, None])
            gram = gram / (gram.diagonal().min() + 1e-9 * gram.diagonal().max() + 1e-30)
            root = np.linalg.cholesky(gram + 1e-4 * np.eye(count)).T
            shares = nnls(np.vstack([root, np.ones(count)]), np.eye(count + 1)[-1])[0]
            shares /= shares.sum()
            missed = np.abs(errors @ shares)
            weight = self.cost / np.maximum(missed, missed.mean() / 20 + 1e-12)
        return shares @ mixes

    def improved(self, mix: np.ndarray, rivals: np.ndarray, independent: float) -> np.ndarray:
        """`mix`, moved towards the best of `rivals` as far as the gain exceeds chance.

        Long forecasts overlap, so they are worth only that many `independent` ones.
        """
        best = self.best_of(rivals)
        new, old = (self.cost @ np.abs(self.errors @ each) ** self.power for each in (best, mix))
        evidence = ((old / (new + 1e-30)) ** (2 / self.power) - 1) * independent
        return mix + (best - mix) * (1 - CHANCE_EVIDENCE / max(evidence, CHANCE_EVIDENCE))
