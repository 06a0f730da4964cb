"""A metric: how to score, which way is better, and what to train for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kagglekit.contracts.model import Objective
from kagglekit.errors import DataError, listed
from kagglekit.metrics.draws import UNWEIGHTED, Draws, RowData
from kagglekit.metrics.formulas import CountFormula, Formula

# How a target is written in the file.
#   probabilities: a column for each class   probability: one column, for the second of two classes
#   label: one class   ordinal: one class, learnt as a number   top-k: classes, best first
#   value: a number
Form = Literal["probabilities", "probability", "label", "ordinal", "top-k", "value"]

# A few negative targets may be refunds or typos. More than this share means the wrong metric.
_MOST_NEGATIVE = 0.1


@dataclass(frozen=True)
class Declaration:
    """What a user's metric says about itself: all that is needed of it but its scores."""

    higher_is_better: bool
    form: Form
    k: int = 0
    takes_rows: bool = False
    takes_weights: bool = False


def _unchanged(truth: np.ndarray, answers: np.ndarray) -> np.ndarray:
    return answers


@dataclass(frozen=True)
class Metric:
    """A formula, with what training, blending and the file need to know about it."""

    name: str
    higher_is_better: bool
    forms: tuple[Form, ...]
    """The forms of target that it scores, by preference."""
    objective: Objective
    """What models minimise for a number. For classes it is always log loss."""
    perfect: float | None
    """The score of the true answers. None for a user's metric."""
    formula: Formula
    condense: Callable[[np.ndarray, np.ndarray], np.ndarray] = _unchanged
    """Reduces each row's answer to what `formula` needs, such as its loss, to save memory."""
    of_counts: CountFormula | None = None
    """For a label metric under which the likeliest class is not the best answer."""
    k: int = 0
    """How many classes a row may name, under map@K."""
    ranks_only: bool = False
    """Whether only the order of the rows' answers counts."""
    logarithmic: bool = False
    relative: bool = False
    """Whether an error counts as a share of the true value."""
    skips_zeros: bool = False
    """Whether rows whose true value is 0 are left out."""
    quantile: float | None = None
    """The quantile of the target that scores best, under pinball@Q."""
    declaration: Declaration | None = None
    """Of a user's own metric."""

    @property
    def custom(self) -> bool:
        return self.declaration is not None

    @property
    def takes_rows(self) -> bool:
        return self.declaration is not None and self.declaration.takes_rows

    def score(self, truth: np.ndarray, answers: np.ndarray, data: RowData = UNWEIGHTED) -> float:
        """One target's score, or NaN where it has none, such as AUC on one class."""
        draws = Draws.once(len(truth), data)
        return float(self.scores(truth, self.condense(truth, answers), draws)[0])

    def scores(self, truth: np.ndarray, condensed: np.ndarray, draws: Draws) -> np.ndarray:
        if not len(truth):
            return np.full(len(draws.counts), np.nan)
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.formula(truth, condensed, draws)

    def check_values(self, target: str, values: np.ndarray) -> list[str]:
        """Notes on the true values that are not scored as they stand. Too many are an error."""
        if self.logarithmic and len(negative := values[values < 0]):
            found = f"{len(negative):,} value(s) of {target} are negative: {listed(negative[:5])}"
            if len(negative) > _MOST_NEGATIVE * len(values):
                raise DataError(
                    f"{self.name} takes logarithms, but {found}. Correct them, or choose another "
                    "metric with --metric."
                )
            return [f"{found}. They count as 0, since {self.name} takes logarithms."]
        if self.skips_zeros and (zeros := int((values == 0).sum())):
            return [
                f"{target} is 0 in {zeros:,} row(s). They have no percentage error, so they count "
                f"neither in training nor in {self.name}."
            ]
        return []

    def to_training(self, values: np.ndarray) -> np.ndarray:
        """Values on the scale where models and blends work."""
        return np.log1p(np.maximum(values, 0)) if self.logarithmic else values

    def from_training(self, values: np.ndarray) -> np.ndarray:
        # The ceiling keeps a wild extrapolation finite, even in float32.
        return np.expm1(np.clip(values, 0, 80)) if self.logarithmic else values

    def training_weight(
        self, truth: np.ndarray, weight: np.ndarray | None = None
    ) -> np.ndarray | None:
        """Row weights under which the objective is the metric, given the rows' own `weight`.

        Those above 0 have a mean of 1.
        """
        if self.relative and truth.any():
            size = np.abs(truth)
            # Without a floor, a few targets near 0 would carry all the weight.
            share = 1 / np.maximum(size, np.quantile(size[size > 0], 0.02))
            if self.objective == "squared":
                share **= 2
            if self.skips_zeros:
                share[size == 0] = 0
            weight = share if weight is None else share * weight
        if weight is None or not weight.any():
            return None
        return weight / weight[weight > 0].mean()
