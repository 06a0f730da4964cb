"""Ridge regression under a Laplace kernel whose distance is learnt.

After Radhakrishnan et al., "Mechanism for feature learning in neural networks and
backpropagation-free machine learning models", and Beaglehole et al., "xRFM".
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

LEAF_ROWS = 4_000  # An exact solution's work grows with the cube of its rows.
OVERLAP = 0.06  # The share of the rows past a cut that each side also learns from.
GRADIENT_ROWS = 500
GRADIENT_OUTPUTS = 16
ROWS_AT_ONCE = 2_000
SAME_ROW = 1e-2  # In bandwidths. Nearer than this, float32 can't tell a distance from 0.
SOFT_ZERO = 0.07  # A class's fitted indicator is mostly noise below about this.


@dataclass(frozen=True)
class _Leaf:
    """One exact solution."""

    rows: np.ndarray
    dual: np.ndarray
    mean: np.ndarray

    @classmethod
    def fit(cls, z: np.ndarray, y: np.ndarray, penalty: np.ndarray) -> Self:
        mean = np.average(y, axis=0, weights=1 / penalty)
        kernel = _kernel(z, z)
        np.fill_diagonal(kernel, 1 + penalty)
        factor = linalg.cho_factor(kernel.T, overwrite_a=True, check_finite=False)
        return cls(
            z, linalg.cho_solve(factor, (y - mean).astype(z.dtype), check_finite=False), mean
        )

    def predict(self, z: np.ndarray) -> np.ndarray:
        parts = np.array_split(z, len(z) // ROWS_AT_ONCE + 1)
        return self.mean + np.concatenate([_kernel(part, self.rows) @ self.dual for part in parts])

    def gradients(self, rng: np.random.Generator) -> np.ndarray:
        """The outputs' gradients at some of the rows, stacked output by output."""
        z, dual = self.rows[:GRADIENT_ROWS], self.dual
        if dual.shape[1] > GRADIENT_OUTPUTS:
            # A few random mixtures of the outputs change in the same directions as all of them.
            dual = dual @ rng.standard_normal((dual.shape[1], GRADIENT_OUTPUTS), np.float32)
        distances = _distances(z, self.rows)
        pull = np.exp(-distances) / distances.clip(SAME_ROW) * (distances > SAME_ROW)
        return np.vstack(
            [(pull * each) @ self.rows - (pull @ each)[:, None] * z for each in dual.T]
        )


@dataclass(frozen=True)
class _Cut:
    """Rows that are too many for one solution, halved across their longest axis."""

    axis: np.ndarray
    middle: float
    low: _Cut | _Leaf
    high: _Cut | _Leaf

    def predict(self, z: np.ndarray) -> np.ndarray:
        is_low = z @ self.axis < self.middle
        found = np.concatenate([self.low.predict(z[is_low]), self.high.predict(z[~is_low])])
        # Back into the order of `z`.
        return found[np.argsort(np.argsort(~is_low, kind="stable"))]


class _Machine(BaseEstimator):
    """Learns the distance for `rounds`, then solves the ridge problem, whose penalty is `alpha`.

    Beyond `leaf_rows` rows, it splits the rows into overlapping parts and solves each alone.
    """

    def __init__(
        self,
        alpha: float = 0.3,
        bandwidth: float = 2.0,
        rounds: int = 1,
        leaf_rows: int = LEAF_ROWS,
        random_state: int | None = None,
    ) -> None:
        self.alpha, self.bandwidth, self.rounds = alpha, bandwidth, rounds
        self.leaf_rows, self.random_state = leaf_rows, random_state

    def _fit(self, x: np.ndarray, y: np.ndarray, weight: np.ndarray | None) -> Self:
        rng = np.random.default_rng(self.random_state)
        weight = np.ones(len(x)) if weight is None else weight / weight.mean()
        order = rng.permutation(np.flatnonzero(weight))
        x, y, penalty = x[order], y[order], self.alpha / weight[order]
        few = slice(self.leaf_rows)
        self.projection_ = self._scaled(np.eye(x.shape[1]), x[few])
        for _ in range(self.rounds):
            leaf = _Leaf.fit(self._projected(x[few]), y[few], penalty[few])
            gradients = leaf.gradients(rng) @ self.projection_.T
            # Stretch the directions in which the fit changes, and shrink the rest.
            power, axes = np.linalg.eigh((gradients.T @ gradients).astype(float))
            if power.max() > 0:
                self.projection_ = self._scaled(axes * power.clip(0) ** 0.25, x[few])
        self.solution_ = self._solve(self._projected(x), y, penalty)
        return self

    def _scaled(self, projection: np.ndarray, x: np.ndarray) -> np.ndarray:
        """So that two rows usually lie 1 / `bandwidth` apart."""
        spread = np.sqrt(2 * (x @ projection).var(axis=0).sum()) or 1
        return (projection / (spread * self.bandwidth)).astype(np.float32)

    def _projected(self, x: np.ndarray) -> np.ndarray:
        # The kernel is 0 long before this, and a square that overflows would make it NaN.
        return (x @ self.projection_).clip(-1e6, 1e6)

    def _solve(self, z: np.ndarray, y: np.ndarray, penalty: np.ndarray) -> _Cut | _Leaf:
        if len(z) <= self.leaf_rows:
            return _Leaf.fit(z, y, penalty)
        sample = z[:: 1 + len(z) // ROWS_AT_ONCE]
        sample = sample - sample.mean(axis=0)
        axis = np.linalg.eigh(sample.T @ sample)[1][:, -1]
        along = z @ axis
        order, count = np.argsort(along), int((0.5 + OVERLAP) * len(z))
        low, high = (
            self._solve(z[at], y[at], penalty[at]) for at in (order[:count], order[-count:])
        )
        return _Cut(axis, float(np.median(along)), low, high)


class KernelClassifier(ClassifierMixin, _Machine):
    """Regresses each class's indicator."""

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self.classes_ = np.unique(y)
        return self._fit(X, (y[:, None] == self.classes_).astype(np.float32), sample_weight)

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """The logarithm of each fitted indicator, after a softplus has made it positive."""
        shares = self.solution_.predict(self._projected(X))
        return np.log(np.logaddexp(0, shares / SOFT_ZERO))


class KernelRegressor(RegressorMixin, _Machine):
    """Regresses the target."""

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self.unit_ = y.std() or 1.0
        return self._fit(X, y[:, None] / self.unit_, sample_weight)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.solution_.predict(self._projected(X))[:, 0] * self.unit_


def _distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    squares = a @ (-2 * b.T)
    squares += np.square(a).sum(axis=1)[:, None]
    squares += np.square(b).sum(axis=1)
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


def _kernel(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    distances = _distances(a, b)
    return np.exp(np.negative(distances, out=distances), out=distances)
