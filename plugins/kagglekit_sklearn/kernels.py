"""Kernel ridge regression, for values and for any number of classes in one solve."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from kagglekit import Candidate, Plan, Range, Shape
from kagglekit_sklearn.checks import require_count, require_positive
from kagglekit_sklearn.dense import DenseModel
from kagglekit_sklearn.kernel_machine import (
    GRADIENT_OUTPUTS,
    LEAF_ROWS,
    OVERLAP,
    KernelClassifier,
    KernelRegressor,
)

FEW_ROWS = 10_000


class KernelRidge(DenseModel):
    """Smooth where trees are stepped, so it adds the most to a blend on small tables."""

    def new_estimator(self, shape: Shape) -> Any:
        return KernelClassifier() if shape.task.classes else KernelRegressor()

    def most_rows(self, shape: Shape) -> int:
        # The fitted model holds every row, and a number for each of its classes.
        cells = self.width(shape) + shape.task.classes
        return max(LEAF_ROWS, min(100_000, 8_000_000 // cells))

    def inner_choices(self, shape: Shape) -> Sequence[Mapping[str, Any]]:
        penalties = (3.0, 1.0, 0.3, 0.1, 0.01) if shape.rows < FEW_ROWS else (1.0, 0.05)
        return [{"alpha": alpha} for alpha in penalties]

    def plan(self, shape: Shape) -> Plan:
        for name in ("alpha", "bandwidth"):
            require_positive(name, self.params.get(name, 1))
        for name, least in (("rounds", 0), ("leaf_rows", 10)):
            require_count(name, self.params.get(name, least), least)
        return super().plan(shape)

    def seconds(self, shape: Shape) -> float:
        rows, width = self.rows_used(shape), self.width(shape)
        leaf_rows, rounds = self.params.get("leaf_rows", LEAF_ROWS), self.params.get("rounds", 1)
        per_pair = 5e-9 + 2e-11 * (width + 2 * shape.task.classes)

        def fit_seconds(rows: float) -> float:
            cuts = max(0, math.ceil(math.log(leaf_rows / rows, 0.5 + OVERLAP)))
            leaf, first = rows * (0.5 + OVERLAP) ** cuts, min(rows, leaf_rows)
            outputs = min(shape.task.classes or 1, GRADIENT_OUTPUTS)
            slopes = 2e-8 * outputs * (first + 2 * width) * width
            per_round = first**2 * (per_pair + 5e-12 * first) + slopes + 2e-10 * width**3
            return 2**cuts * leaf**2 * (per_pair + 5e-12 * leaf) + rounds * per_round

        tries = min(len(self.inner_choices(shape)), 4) * self.inner_folds(rows)
        predicting = shape.rows_to_predict * min(rows, leaf_rows) * per_pair
        return 0.1 + tries * fit_seconds(0.8 * rows) + fit_seconds(rows) + predicting

    def candidates(self, shape: Shape) -> Sequence[Candidate]:
        if shape.timeline or self.rows_used(shape) < shape.rows:
            return []
        if shape.rows >= FEW_ROWS:
            return [Candidate({}, 0.4 if shape.task.classes > 2 else 0.15)]
        # A learnt distance helps where the target is clear, and fits noise where it is not.
        learnt, plain = (0.6, 0.8) if shape.task.classes == 2 else (0.9, 0.6)
        return [Candidate({}, learnt), Candidate({"rounds": 0}, plain)]

    def search_space(self, shape: Shape) -> Mapping[str, Range | Sequence[Any]]:
        return {
            "alpha": Range(0.003, 10.0, log=True),
            "bandwidth": Range(0.3, 10.0, log=True),
            "rounds": Range(0, 3),
        }
