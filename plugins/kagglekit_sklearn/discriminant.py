"""Linear discriminant analysis: the model for many classes with a few rows each."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics.pairwise import euclidean_distances

from kagglekit import Candidate, ModelError, Plan, Range, Shape
from kagglekit_sklearn.dense import DenseModel

MOST_COLUMNS = 3_000  # For `auto`: the work grows with their cube.
# Added to each squared distance, per column, so that a row on a class's mean gets a finite score.
DISTANCE_FLOOR = 0.1


class Discriminant(ClassifierMixin, BaseEstimator):
    """Scores a class by a row's distance from its mean, under a covariance that all share.

    Unlike scikit-learn's, it takes weights, and its tails are Student's and not Gauss's: a row
    that is far from every class gets no sure answer, which log loss would punish.
    """

    def __init__(self, shrinkage: float = 0.1) -> None:
        self.shrinkage = shrinkage

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        weight = np.ones(len(y)) if sample_weight is None else sample_weight
        self.classes_, codes = np.unique(y, return_inverse=True)
        means = np.zeros((len(self.classes_), X.shape[1]))
        np.add.at(means, codes, X * weight[:, None])
        means /= np.bincount(codes, weight).clip(1e-300)[:, None]
        within = (X - means[codes]) * np.sqrt(weight / weight.sum())[:, None]
        variances, axes = np.linalg.eigh(within.T @ within)
        usual = max(variances.mean(), 1e-12)
        shrunk = (1 - self.shrinkage) * variances.clip(0) + self.shrinkage * usual
        self.whitening_ = axes / np.sqrt(shrunk)
        self.means_ = means @ self.whitening_
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        distances = euclidean_distances(X @ self.whitening_, self.means_, squared=True)
        return -np.log(DISTANCE_FLOOR * X.shape[1] + distances)


class Lda(DenseModel):
    """Discriminant analysis, with its shrinkage chosen and its scores calibrated on inner rows."""

    def new_estimator(self, shape: Shape) -> Any:
        return Discriminant()

    def most_rows(self, shape: Shape) -> int:
        return max(10_000, 20_000_000 // self.width(shape))

    def inner_choices(self, shape: Shape) -> Sequence[Mapping[str, Any]]:
        return [{"shrinkage": share} for share in (0.9, 0.6, 0.3, 0.1, 0.03, 0.005)]

    def plan(self, shape: Shape) -> Plan:
        share = self.params.get("shrinkage", 1)
        if not isinstance(share, int | float) or not 0 < share <= 1:
            raise ModelError(f"shrinkage must be above 0 and at most 1, not {share!r}.")
        return super().plan(shape)

    def seconds(self, shape: Shape) -> float:
        rows, width = self.rows_used(shape), self.width(shape)
        per_row = 3e-8 * width + 1e-10 * width**2 + 3e-7 * shape.task.classes
        return 0.1 + 2 * self.inner_folds(rows) * (rows * per_row + 3e-10 * width**3)

    def candidates(self, shape: Shape) -> Sequence[Candidate]:
        classes = shape.task.classes
        if classes < 3 or shape.timeline or self.width(shape) > MOST_COLUMNS:
            return []
        # With many rows for each class, `linear` draws the same borders better.
        rows_per_class = shape.rows / classes
        return [Candidate({}, 1.0 if rows_per_class < 50 else 0.4)] if rows_per_class < 500 else []

    def search_space(self, shape: Shape) -> Mapping[str, Range | Sequence[Any]]:
        return {"shrinkage": Range(0.001, 1.0, log=True), "scale": ["unskew", "standard", "minmax"]}
