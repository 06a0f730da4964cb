"""One tree, and forests of them."""

import math
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from kagglekit import Batch, Candidate, Context, EstimatorModel, Matrix, Range, Shape
from kagglekit_sklearn.checks import require_flag

# Each node of a tree stores 64 bytes and a share for each class.
FOREST_BYTES = 150e6


class _Trees(EstimatorModel):
    defaults: Mapping[str, Any] = {**EstimatorModel.defaults, "scale": "none"}

    def new_matrix(self, shape: Shape) -> Matrix:
        return Matrix(scale=self.params["scale"], categories="codes", text=0)

    def _width(self, shape: Shape) -> int:
        return self.new_matrix(shape).width(shape)


class Tree(_Trees):
    calibrates = True

    def new_estimator(self, shape: Shape) -> Any:
        return DecisionTreeClassifier() if shape.task.classes else DecisionTreeRegressor()

    def most_rows(self, shape: Shape) -> int:
        return max(10_000, 10_000_000 // self._width(shape))

    def inner_choices(self, shape: Shape) -> Sequence[Mapping[str, Any]]:
        largest = self.rows_used(shape) / max(20, 2 * shape.task.classes)
        sizes = {math.ceil(largest / 3**step) for step in range(6)}
        return [{"min_samples_leaf": size} for size in sorted(sizes, reverse=True)]

    def seconds(self, shape: Shape) -> float:
        return 0.1 + 7e-7 * self.rows_used(shape) * self._width(shape)

    def candidates(self, shape: Shape) -> Sequence[Candidate]:
        return []

    def search_space(self, shape: Shape) -> Mapping[str, Range]:
        leaf = Range(1, max(2, shape.rows // 20), log=True)
        return {"min_samples_leaf": leaf, "max_depth": Range(2, 20)}


class _Forest(_Trees):
    classifier: type
    regressor: type
    value: float
    split_seconds: float
    defaults: Mapping[str, Any] = {**_Trees.defaults, "calibrate": False}

    def __init__(self, **params: Any) -> None:
        super().__init__(**params)
        self.calibrates = self.params["calibrate"]
        require_flag("calibrate", self.calibrates)

    def new_estimator(self, shape: Shape) -> Any:
        rows, trees = self.rows_used(shape), self._trees(shape)
        nodes = FOREST_BYTES / trees / (64 + 8 * shape.task.classes)
        return (self.classifier if shape.task.classes else self.regressor)(
            n_estimators=trees,
            min_samples_leaf=max(2, math.ceil(0.6 * rows / nodes)),
            max_features=self._columns_a_split(shape),
            **({"criterion": "entropy"} if shape.task.classes == 2 else {}),
        )

    def most_rows(self, shape: Shape) -> int:
        return max(20_000, 2_500_000 // self._columns_a_split(shape))

    def fit_estimator(self, estimator: Any, batch: Batch, context: Context) -> None:
        """Grow in steps, to show progress and to stop at the deadline."""
        trees = estimator.n_estimators
        for count in np.unique(np.ceil(np.linspace(0, trees, 11)[1:]).astype(int)):
            estimator.set_params(n_estimators=int(count), warm_start=True)
            started = time.monotonic()
            super().fit_estimator(estimator, batch, context)
            context.progress(count / trees, f"tree {count}")
            if context.seconds_left < 2 * (time.monotonic() - started):
                break

    def seconds(self, shape: Shape) -> float:
        rows = self.rows_used(shape)
        columns: float = self._columns_a_split(shape)
        if isinstance(share := self.params.get("max_features"), float):
            columns = share * self._width(shape)
        split = self.split_seconds * (1 + shape.task.classes / 30) * columns
        predicting = shape.rows_to_predict * (1.5e-7 + 5e-9 * shape.task.classes)
        trees = self.params.get("n_estimators", self._trees(shape))
        fits = 1 + 0.8 * self.inner_folds(rows) if self.calibrates and shape.task.classes else 1
        return trees * (fits * (6e-4 + split * rows * math.log2(rows + 1)) + predicting)

    def candidates(self, shape: Shape) -> Sequence[Candidate]:
        # On more rows it costs as much as several boosters, and seldom adds to them.
        if shape.rows < 10_000:
            return [Candidate({}, self.value)]
        return [] if shape.timeline else [Candidate({}, self.value / 3)]

    def search_space(self, shape: Shape) -> Mapping[str, Range]:
        least = self.new_estimator(shape).min_samples_leaf // 2
        leaf = Range(least, 30 * least, log=True)
        return {"min_samples_leaf": leaf, "max_features": Range(0.05, 0.8, log=True)}

    def _trees(self, shape: Shape) -> int:
        return 300 if shape.rows < 3_000 else 200 if shape.rows < 20_000 else 100

    def _columns_a_split(self, shape: Shape) -> int:
        width = self._width(shape)
        return max(1, round(min(width / 2, (1.5 if shape.task.classes else 3) * width**0.5)))


class RandomForest(_Forest):
    classifier = ensemble.RandomForestClassifier
    regressor = ensemble.RandomForestRegressor
    value = 0.3
    split_seconds = 1.5e-8


class ExtraTrees(_Forest):
    classifier = ensemble.ExtraTreesClassifier
    regressor = ensemble.ExtraTreesRegressor
    value = 0.5
    split_seconds = 4.5e-9

    def candidates(self, shape: Shape) -> Sequence[Candidate]:
        usual = super().candidates(shape)
        if shape.task.classes < 3 or not 5_000 <= shape.rows < 100_000:
            return usual
        # Among several classes a forest's votes are far too unsure, which hides what it knows.
        leaf = max(2, math.ceil(0.6 * self.new_estimator(shape).min_samples_leaf))
        sharp = {"calibrate": True, "max_features": 0.4, "min_samples_leaf": leaf}
        return [Candidate({"calibrate": True, "n_estimators": 50}, 0.7), Candidate(sharp, 0.6)]
