"""Naive Bayes: multinomial where there is free text, and Gaussian elsewhere."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.naive_bayes import GaussianNB, MultinomialNB

from kagglekit import Candidate, EstimatorModel, Matrix, Range, Shape, Task


class NaiveBayes(EstimatorModel):
    """Naive Bayes, with its smoothing chosen and its scores calibrated on inner rows."""

    defaults: Mapping[str, Any] = {**EstimatorModel.defaults, "scale": "unskew"}
    # Its own probabilities count related columns again and again, and are far too sure.
    calibrates = True

    def new_estimator(self, shape: Shape) -> Any:
        return MultinomialNB() if shape.sparse_columns else _Gaussian()

    def new_matrix(self, shape: Shape) -> Matrix:
        if not shape.sparse_columns:
            return Matrix(scale=self.params["scale"], levels=20)
        columns = 5_000_000 // max(1, shape.task.classes)
        # Term counts can't be negative, so numbers go from 0 to the weight of one term.
        return Matrix(
            scale="minmax",
            number_weight=0.1,
            text=columns,
            skip=("count", "target", "recast", "pair"),
            sparse=True,
        )

    def parameter_names(self, task: Task) -> set[str]:
        return {*super().parameter_names(task), *MultinomialNB().get_params()}

    def inner_choices(self, shape: Shape) -> Sequence[Mapping[str, Any]]:
        if shape.sparse_columns:
            return [{"alpha": alpha} for alpha in (1.0, 0.3, 0.1, 0.03, 0.01, 0.003)]
        return [{"var_smoothing": share} for share in (1.0, 0.1, 0.01, 1e-4)]

    def scores(self, estimator: Any, x: Any) -> np.ndarray:
        logs = estimator.predict_joint_log_proba(x)
        # The root keeps long texts and outliers from swamping the calibration.
        return -np.sqrt(1 + logs.max(axis=1, keepdims=True) - logs)

    def seconds(self, shape: Shape) -> float:
        entries = shape.numbers + 10 * len(shape.cardinalities) + min(shape.sparse_columns, 300)
        rows = shape.rows + shape.rows_to_predict
        return 0.2 + rows * entries * (5e-8 + 5e-9 * shape.task.classes)

    def candidates(self, shape: Shape) -> Sequence[Candidate]:
        return [Candidate({}, 0.7)] if shape.sparse_columns and shape.task.classes else []

    def search_space(self, shape: Shape) -> Mapping[str, Range]:
        return {"alpha" if shape.sparse_columns else "var_smoothing": Range(1e-4, 2.0, log=True)}


class _Gaussian(GaussianNB):
    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Any:
        super().fit(X, y, sample_weight)
        # Where every column is constant, smoothing by the largest variance adds nothing.
        self.var_: np.ndarray = np.maximum(self.var_, 1e-12)
        return self
