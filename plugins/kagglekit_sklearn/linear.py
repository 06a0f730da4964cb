"""Logistic and ridge regression: the main model for free text and categories with many values."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC

from kagglekit import (
    Batch,
    Candidate,
    Context,
    EstimatorModel,
    Matrix,
    ModelError,
    Range,
    Rows,
    Shape,
    Table,
    Task,
)
from kagglekit_sklearn.checks import require_count, require_flag, require_positive

TERMS_PER_ROW = 300  # A guess at the distinct terms in one row's text.
MOST_WEIGHTS = 2_000_000
LEVELS_BESIDE_MEANS = 16


class Logistic(LogisticRegression):
    """Takes `C` on every scikit-learn. From 1.10 the library wants `alpha`, which is 1 / C."""

    def set_params(self, **params: Any) -> Self:
        if "C" in params and hasattr(self, "alpha"):
            params["alpha"] = 1 / params.pop("C")
        return super().set_params(**params)


class Linear(EstimatorModel):
    """Logistic or ridge regression, with its penalty chosen on inner rows.

    `hinge` fits a linear SVM to classes instead. `pieces` makes each number piecewise linear.
    """

    defaults: Mapping[str, Any] = {
        **EstimatorModel.defaults,
        "scale": "unskew",
        "hinge": False,
        "pieces": 1,
    }

    def new_estimator(self, shape: Shape) -> Any:
        require_flag("hinge", self.params["hinge"])
        if shape.task.classes and self.params["hinge"]:
            return LinearSVC(dual=True, tol=0.1, max_iter=20)
        if shape.task.classes:
            steps = 40 if shape.sparse_columns else 100
            # Named, because scikit-learn 1.10 changes the default solver.
            return Logistic(solver="lbfgs", max_iter=steps, tol=3e-5, warm_start=True)
        return Ridge()

    def parameter_names(self, task: Task) -> Collection[str]:
        return {*super().parameter_names(task), "C" if task.classes else "alpha"}

    def new_matrix(self, shape: Shape) -> Matrix:
        columns = MOST_WEIGHTS // _outputs(shape)
        levels = max(10, columns // max(1, len(shape.cardinalities)))
        wide = shape.sparse_columns > 0 or sum(shape.cardinalities) > 3 * shape.numbers
        matrix = Matrix(
            scale=self.params["scale"],
            levels=levels,
            text=columns,
            # Beside a category's one-hot columns, its out-of-fold means give a row's target away.
            skip=("target",),
            sparse=wide,
            # Numbers get about a one-hot column's spread, so that one penalty suits both, and the
            # solver converges quickly.
            number_weight=0.3 if self.params["scale"] != "none" else 1,
        )
        if self._pieces() == 1:
            return matrix
        # Target means take the place of most one-hot columns.
        return replace(
            matrix,
            levels=LEVELS_BESIDE_MEANS,
            skip=("recast", "pair"),
            sparse=shape.sparse_columns > 0,
        )

    def most_rows(self, shape: Shape) -> int:
        return max(20_000, int(1e9 / (self._entries(shape) * _outputs(shape))))

    def inner_choices(self, shape: Shape) -> Sequence[Mapping[str, Any]]:
        if "alpha" in self.params:
            return [{}]
        strengths = [0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0]
        if self.params["hinge"]:
            strengths = strengths[1:6]
        elif shape.sparse_columns:
            strengths = [0.05, 0.4, 3.0, 10.0, 30.0]
        elif shape.rows > 10_000:
            strengths = strengths[2:]
        elif _has_many_classes(shape):
            strengths = [*strengths[2:], 1e3, 1e4]
        return [{"C": c} if shape.task.classes else {"alpha": 1 / c} for c in strengths]

    def seconds(self, shape: Shape) -> float:
        each = 6e-8 if self.params["hinge"] else 2e-7 / self._pieces()
        return 0.2 + each * self.rows_used(shape) * self._entries(shape) * (3 + _outputs(shape))

    def candidates(self, shape: Shape) -> Sequence[Candidate]:
        if shape.sparse_columns:
            quick = [Candidate({"hinge": True}, 0.95)] if shape.task.classes else []
            return [*quick, Candidate({}, 0.3 if quick else 0.95)]
        if shape.timeline and shape.rows > 100_000:
            return []  # The past's many columns make it slow, and `decomposition` does its job.
        # With many rows, other models seldom leave it anything to add.
        share = 1 if shape.rows < 10_000 else 0.5
        piecewise = Candidate({"pieces": 4}, 0.5 * share)
        # On other data the plain model adds nothing to the piecewise one, and outliers hurt it.
        many_values = sum(shape.cardinalities) > 5_000 or "pair" in shape.category_roles
        return (
            [Candidate({}, 0.8 * share), piecewise]
            if many_values or _has_many_classes(shape)
            else [piecewise]
        )

    def search_space(self, shape: Shape) -> Mapping[str, Range | Sequence[Any]]:
        penalty = "C" if shape.task.classes else "alpha"
        return {penalty: Range(0.003, 300.0, log=True), "scale": ["unskew", "standard", "minmax"]}

    def fit(self, rows: Rows, context: Context) -> None:
        self._check_penalty()
        self._edges: dict[int, np.ndarray] = {}
        shares = np.linspace(0.01, 0.99, self._pieces() + 1)
        for place, role in enumerate(rows.table.number_roles if self._pieces() > 1 else ()):
            values = rows.table.numbers[:, place]
            if role == "plain" and len(present := values[~np.isnan(values)]):
                edges = np.unique(np.quantile(present, shares).astype(np.float32))
                if len(edges) > 2:
                    self._edges[place] = edges
        super().fit(replace(rows, table=self._with_pieces(rows.table)), context)

    def predict(self, table: Table) -> np.ndarray:
        return super().predict(self._with_pieces(table))

    def fit_estimator(self, estimator: Any, batch: Batch, context: Context) -> None:
        if not self.task.classes:
            # One-hot columns are collinear, which float32 can't solve under a weak penalty.
            batch = replace(batch, x=batch.x.astype(float))
        with warnings.catch_warnings():
            # The last digits of the weights change no score, and cost most of the time.
            warnings.simplefilter("ignore", ConvergenceWarning)
            super().fit_estimator(estimator, batch, context)

    def _check_penalty(self) -> None:
        require_positive("C", self.params.get("C", 1))
        if {"C", "alpha"} <= self.params.keys():
            raise ModelError("alpha is 1 / C, so both set the penalty. Keep one.")

    def _pieces(self) -> int:
        require_count("pieces", self.params["pieces"], 1)
        return self.params["pieces"]

    def _with_pieces(self, table: Table) -> Table:
        """Adds a clipped copy of a number for each of its pieces, which so gets its own slope."""
        stretches = [
            (place, ends) for place, edges in self._edges.items() for ends in pairwise(edges)
        ]
        if not stretches:
            return table
        pieces = [np.clip(table.numbers[:, place], *ends) for place, ends in stretches]
        roles = table.number_roles + tuple(table.number_roles[place] for place, _ in stretches)
        return replace(table, numbers=np.column_stack([table.numbers, *pieces]), number_roles=roles)

    def _entries(self, shape: Shape) -> int:
        """About how many cells of a row are not zero."""
        terms = min(shape.sparse_columns, TERMS_PER_ROW)
        return 1 + shape.numbers * self._pieces() + len(shape.cardinalities) + terms


def _has_many_classes(shape: Shape) -> bool:
    """And few rows for each. Such classes are often linearly separable, under a weak penalty."""
    return shape.task.classes > 10 and shape.rows < 100 * shape.task.classes


def _outputs(shape: Shape) -> int:
    return shape.task.classes if shape.task.classes > 2 else 1
