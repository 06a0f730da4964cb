"""scikit-learn's histogram gradient boosting."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from kagglekit import Batch, Candidate, Context, EstimatorModel, Matrix, Range, Shape


class HistGb(EstimatorModel):
    """Histogram gradient boosting, with its number of rounds chosen on inner rows."""

    defaults: Mapping[str, Any] = {**EstimatorModel.defaults, "scale": "none"}
    most_inner_folds = 1

    def new_estimator(self, shape: Shape) -> Any:
        params = {
            "learning_rate": 0.05 if shape.rows < 20_000 else 0.1,
            "max_leaf_nodes": min(max(round(0.25 * shape.rows**0.5), 6), 63),
            "min_samples_leaf": min(max(shape.rows // 100, 2), 20),
            "max_features": 0.5,
            "l2_regularization": 2.0 if shape.rows < 100_000 else 20.0,
            # Its own early stopping splits at random, and fails on a class of one row.
            "early_stopping": False,
            "warm_start": True,
        }
        if shape.task.classes:
            return HistGradientBoostingClassifier(**params)
        if quantile := shape.task.quantile:
            return HistGradientBoostingRegressor(loss="quantile", quantile=quantile, **params)
        return HistGradientBoostingRegressor(loss=f"{shape.task.objective}_error", **params)

    def new_matrix(self, shape: Shape) -> Matrix:
        return Matrix(scale=self.params["scale"], categories="codes", text=0, fill=False)

    def most_rows(self, shape: Shape) -> int:
        return max(20_000, 100_000_000 // self._cells_per_row(shape))

    def inner_choices(self, shape: Shape) -> Sequence[Mapping[str, Any]]:
        return [{"max_iter": rounds} for rounds in (30, 60, 100, 160, 250, 400)]

    def fit_estimator(self, estimator: Any, batch: Batch, context: Context) -> None:
        if "categorical_features" not in self.params:
            columns = self.matrix.code_columns(estimator.max_bins)
            estimator.set_params(categorical_features=columns or None)
        # It fails on a column with no value, which early rows in time often have.
        if (is_empty := np.isnan(batch.x).all(axis=0)).any():
            batch = replace(batch, x=np.where(is_empty, 0, batch.x))
        super().fit_estimator(estimator, batch, context)

    def seconds(self, shape: Shape) -> float:
        return 0.2 * _trees_per_round(shape) + 1e-6 * self.rows_used(shape) * self._cells_per_row(
            shape
        )

    def candidates(self, shape: Shape) -> Sequence[Candidate]:
        # LightGBM does the same job faster.
        return [Candidate({}, 0.05)]

    def search_space(self, shape: Shape) -> Mapping[str, Range]:
        return {
            "max_leaf_nodes": Range(3, 127, log=True),
            "min_samples_leaf": Range(1, 100, log=True),
            "max_features": Range(0.15, 1.0),
            "l2_regularization": Range(0.01, 50.0, log=True),
        }

    def _cells_per_row(self, shape: Shape) -> int:
        return self.new_matrix(shape).width(shape) * _trees_per_round(shape)


def _trees_per_round(shape: Shape) -> int:
    return shape.task.classes if shape.task.classes > 2 else 1
