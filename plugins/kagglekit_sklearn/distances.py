"""Models that compare a row with the training rows, and so use only a sample of big data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, SVR

from kagglekit import Candidate, Context, Range, Rows, Shape, Table
from kagglekit_sklearn.dense import DenseModel


class _ByDistance(DenseModel):
    calibrates = True

    def _candidates(self, shape: Shape, value: float) -> Sequence[Candidate]:
        # From a small sample they can't keep up with models that see every row.
        return [Candidate({}, value)] if 3 * self.rows_used(shape) >= shape.rows else []


class Knn(_ByDistance):
    """k nearest neighbours, with k chosen on inner rows."""

    def new_estimator(self, shape: Shape) -> Any:
        kind = KNeighborsClassifier if shape.task.classes else KNeighborsRegressor
        return kind(n_neighbors=1, algorithm="brute")

    def most_rows(self, shape: Shape) -> int:
        return max(2_000, min(50_000, 6_000_000 // self.width(shape)))

    def inner_choices(self, shape: Shape) -> Sequence[Mapping[str, Any]]:
        counts = [count for count in (3, 8, 20, 50, 120) if 4 * count <= self.rows_used(shape)]
        return [{"n_neighbors": count} for count in counts]

    def seconds(self, shape: Shape) -> float:
        rows, width = self.rows_used(shape), self.width(shape)
        return 0.2 + rows * (rows + shape.rows_to_predict) * (2e-9 + 2e-11 * width)

    def candidates(self, shape: Shape) -> Sequence[Candidate]:
        return self._candidates(shape, 0.3 if shape.task.classes > 2 else 0.15)

    def search_space(self, shape: Shape) -> Mapping[str, Range | Sequence[Any]]:
        return {
            "n_neighbors": Range(1, min(max(shape.rows // 4, 2), 200), log=True),
            "weights": ["uniform", "distance"],
            "scale": ["unskew", "standard", "minmax"],
        }


class Svm(_ByDistance):
    """A support vector machine with a Gaussian kernel, with C chosen on inner rows."""

    def new_estimator(self, shape: Shape) -> Any:
        return SVC(cache_size=300) if shape.task.classes else SVR(cache_size=300)

    def most_rows(self, shape: Shape) -> int:
        return max(2_000, min(10_000, 1_500_000 // self.width(shape)))

    def inner_choices(self, shape: Shape) -> Sequence[Mapping[str, Any]]:
        return [{"C": c} for c in ((0.3, 1.0, 3.0, 10.0) if shape.rows < 3_000 else (1.0, 4.0))]

    def seconds(self, shape: Shape) -> float:
        rows, width = self.rows_used(shape), self.width(shape)
        pairs = 3e-7 * shape.task.classes**2 * shape.rows_to_predict
        return 0.2 + pairs + rows * (3 * rows + shape.rows_to_predict) * (1e-8 + 1e-10 * width)

    def candidates(self, shape: Shape) -> Sequence[Candidate]:
        # `kernel-ridge` does much the same, and better.
        return self._candidates(shape, 0.15) if shape.task.classes <= 20 else []

    def search_space(self, shape: Shape) -> Mapping[str, Range | Sequence[Any]]:
        usual = 1 / (1 + shape.numbers + len(shape.cardinalities))
        return {"C": Range(0.1, 50.0, log=True), "gamma": Range(usual / 20, usual * 5, log=True)}

    def fit(self, rows: Rows, context: Context) -> None:
        if not context.task.classes:
            # C and epsilon are in the target's units.
            self._zero, self._unit = rows.target.mean(), rows.target.std() or 1.0
            rows = replace(rows, target=(rows.target - self._zero) / self._unit)
        super().fit(rows, context)

    def predict(self, table: Table) -> np.ndarray:
        found = super().predict(table)
        return found if self.task.classes else found * self._unit + self._zero
