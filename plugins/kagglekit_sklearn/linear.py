"""Logistic and ridge regression: the main model for free text and categories with many values."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge

from kagglekit import Batch, Candidate, Context, EstimatorModel, Matrix, Range, Shape

TERMS_A_ROW = 300
MOST_WEIGHTS = 2_000_000


class Linear(EstimatorModel):
    defaults: Mapping[str, Any] = {**EstimatorModel.defaults, "scale": "unskew"}

    def new_estimator(self, shape: Shape) -> Any:
        if shape.task.classes:
            steps = 40 if shape.sparse_columns else 100
            return LogisticRegression(max_iter=steps, tol=3e-5, warm_start=True)
        return Ridge()

    def new_matrix(self, shape: Shape) -> Matrix:
        columns = MOST_WEIGHTS // _outputs(shape)
        levels = max(10, columns // max(1, len(shape.cardinalities)))
        wide = shape.sparse_columns > 0 or sum(shape.cardinalities) > 3 * shape.numbers
        return Matrix(
            scale=self.params["scale"],
            levels=levels,
            text=columns,
            # Beside a category's one-hot columns, its out-of-fold means give a row's target away.
            skip=("target",),
            sparse=wide,
            # Level with one-hot columns, so that one penalty suits both and the solver is quick.
            number_weight=0.3 if self.params["scale"] != "none" else 1,
        )

    def most_rows(self, shape: Shape) -> int:
        return max(20_000, int(1e9 / (_entries(shape) * _outputs(shape))))

    def inner_choices(self, shape: Shape) -> Sequence[Mapping[str, Any]]:
        strengths = [0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0]
        if shape.sparse_columns:
            strengths = [0.05, 0.4, 3.0, 10.0, 30.0]
        elif shape.rows > 10_000:
            strengths = strengths[2:]
        return [{"C": c} if shape.task.classes else {"alpha": 1 / c} for c in strengths]

    def seconds(self, shape: Shape) -> float:
        return 0.3 + 2e-7 * self.rows_used(shape) * _entries(shape) * (3 + _outputs(shape))

    def candidates(self, shape: Shape) -> Sequence[Candidate]:
        many_values = sum(shape.cardinalities) > 5_000
        return [Candidate({}, 0.95 if shape.sparse_columns else 0.7 if many_values else 0.5)]

    def search_space(self, shape: Shape) -> Mapping[str, Range | Sequence[Any]]:
        penalty = "C" if shape.task.classes else "alpha"
        return {penalty: Range(0.003, 300.0, log=True), "scale": ["unskew", "standard", "minmax"]}

    def fit_estimator(self, estimator: Any, batch: Batch, context: Context) -> None:
        if not self.task.classes:
            # One-hot columns are collinear, which float32 can't solve under a weak penalty.
            batch = replace(batch, x=batch.x.astype(float))
        with warnings.catch_warnings():
            # The last digits of the weights change no score, and cost most of the time.
            warnings.simplefilter("ignore", ConvergenceWarning)
            super().fit_estimator(estimator, batch, context)


def _outputs(shape: Shape) -> int:
    return shape.task.classes if shape.task.classes > 2 else 1


def _entries(shape: Shape) -> int:
    return 1 + shape.numbers + len(shape.cardinalities) + min(shape.sparse_columns, TERMS_A_ROW)
