"""A metric: how to score, which way is better, and what to train for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kagglekit.contracts.model import Objective
from kagglekit.errors import DataError, listed
from kagglekit.metrics.draws import Draws
from kagglekit.metrics.formulas import CountFormula, Formula

# How a target is written in the file.
#   probabilities: a column for each class   probability: one column, for the second of two classes
#   label: one class   ordinal: one class, learnt as a number   top-k: classes, best first
#   value: a number
Form = Literal["probabilities", "probability", "label", "ordinal", "top-k", "value"]


def _unchanged(truth: np.ndarray, answers: np.ndarray) -> np.ndarray:
    return answers


@dataclass(frozen=True)
class Metric:
    name: str
    higher_is_better: bool
    forms: tuple[Form, ...]
    """The forms of target that it scores, by preference."""
    objective: Objective
    perfect: float | None
    formula: Formula
    condense: Callable[[np.ndarray, np.ndarray], np.ndarray] = _unchanged
    """From truth and answers, the little that `formula` needs of each row."""
    of_counts: CountFormula | None = None
    """For a label metric under which the likeliest class is not the best answer."""
    k: int = 0
    """How many classes a row may name, under map@K."""
    ranks_only: bool = False
    """Whether only the order of the rows' answers counts."""
    logarithmic: bool = False
    relative: bool = False
    """Whether an error counts as a share of the true value."""
    custom: bool = False

    def score(self, truth: np.ndarray, answers: np.ndarray) -> float:
        """One target's score, or NaN where it has none, such as AUC on one class."""
        return float(self.scores(truth, self.condense(truth, answers), Draws.once(len(truth)))[0])

    def scores(self, truth: np.ndarray, condensed: np.ndarray, draws: Draws) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.formula(truth, condensed, draws)

    def to_training(self, values: np.ndarray) -> np.ndarray:
        """Values on the scale where models and blends work."""
        if not self.logarithmic:
            return values
        if len(negative := values[values < 0]):
            raise DataError(
                f"{self.name} takes logarithms, but {len(negative):,} target values are negative: "
                f"{listed(negative[:5])}. Correct them, or choose another metric with --metric."
            )
        return np.log1p(values)

    def from_training(self, values: np.ndarray) -> np.ndarray:
        # The ceiling keeps a wild extrapolation finite, even in float32.
        return np.expm1(np.clip(values, 0, 80)) if self.logarithmic else values

    def training_weight(self, truth: np.ndarray) -> np.ndarray | None:
        """Row weights, of mean 1, under which the objective is the metric."""
        if not self.relative or not truth.any():
            return None
        size = np.abs(truth)
        # Without a floor, a few targets near 0 would carry all the weight.
        weight = 1 / np.maximum(size, np.quantile(size[size > 0], 0.02))
        return weight / weight.mean()
