"""One target's scored rows: what was true, what the Run said, and what each row cost."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from kagglekit.data.layout import known
from kagglekit.metrics.formulas import row_brier, row_log_loss, row_pinball, row_precision
from kagglekit.reports.levels import Levels, sampled
from kagglekit.reports.strength import ExplainedVariance
from kagglekit.runs.problem import Problem
from kagglekit.scoring.conversion import convert
from kagglekit.scoring.evaluation import fold_answers
from kagglekit.wording import shortened

_MOST_ROWS, _MOST_CELLS = 50_000, 2_000_000


@dataclass(frozen=True)
class Cost:
    """What each row adds to a loss, with that loss's name."""

    name: str
    rows: np.ndarray


class TargetOutcome:
    """One target's truth and predictions, on the rows that a Run scored."""

    def __init__(self, problem: Problem, number: int, oof: np.ndarray, covered: int) -> None:
        self.problem, self.number, self._oof, self._covered = problem, number, oof, covered
        self.target = problem.dataset.layout.targets[number]
        self.metric = problem.dataset.layout.metric
        scored = problem.folds.covered(covered)
        self.rows = scored[known(problem.dataset.truth[number][scored])]
        self.truth = problem.dataset.truth[number][self.rows]
        self.data = problem.dataset.row_data.take(self.rows)
        self.predictions = oof[self.rows]
        self.name = shortened(self.target.name)
        self.classes = list(map(shortened, self.target.classes))

    @cached_property
    def answers(self) -> np.ndarray:
        """As the local score had them, with each fold's thresholds from the other folds."""
        dataset, folds = self.problem.dataset, self.problem.folds
        layout, truth = replace(dataset.layout, targets=(self.target,)), dataset.truth[self.number]
        (answers,) = fold_answers(
            layout, [truth], [self._oof], folds, self._covered, dataset.row_data
        )
        return answers[self.rows]

    @cached_property
    def score(self) -> float:
        return self.metric.score(
            *convert(self.target, self.truth, self.answers, self.metric), self.data
        )

    @cached_property
    def actual(self) -> Levels:
        return Levels(self.truth, self.classes)

    @cached_property
    def chosen(self) -> Levels:
        """The class that the file would name, or else the likeliest."""
        by_rule = self.target.form in ("label", "ordinal")
        return Levels(self.answers if by_rule else self.predictions.argmax(axis=1), self.classes)

    @cached_property
    def residuals(self) -> np.ndarray:
        """The true value less the predicted one, on the scale that the metric scores."""
        return self.metric.to_training(self.truth) - self.metric.to_training(self.answers)

    def explaining(
        self, values: np.ndarray, cut: Callable[[pl.Series], np.ndarray]
    ) -> dict[str, float]:
        """The share of the values' variance that each column's levels explain, largest first."""
        train = self.problem.dataset.train
        places = sampled(len(self.rows), min(_MOST_ROWS, _MOST_CELLS // train.width))
        explained = ExplainedVariance([values[places]])
        shares = {each.name: explained(cut(each.alias("")))[0] for each in train[self.rows[places]]}
        return dict(sorted(shares.items(), key=lambda pair: -pair[1]))

    @cached_property
    def cost(self) -> Cost:
        """Each row's loss under the metric, or under the nearest loss that is a sum over rows."""
        cost, weight = self._unweighted_cost(), self.data.weight
        return cost if weight is None else Cost(f"weighted {cost.name}", cost.rows * weight)

    def _unweighted_cost(self) -> Cost:
        metric, truth = self.metric, self.truth
        match self.target.form:
            case "label":
                return Cost("wrong answers", (self.answers != truth).astype(float))
            case "top-k":
                return Cost("lost precision", 1 - row_precision(truth, self.answers))
            case "ordinal":
                return Cost("squared error", (self.answers - truth).astype(float) ** 2)
            case "value" if metric.relative:
                weight = metric.training_weight(truth)
                errors = abs(self.residuals) ** (2 if metric.objective == "squared" else 1)
                return Cost("relative error", errors * (1 if weight is None else weight))
            case "value" if metric.quantile:
                return Cost("pinball loss", row_pinball(metric.quantile, truth, self.answers))
            case "value" if metric.objective == "absolute":
                return Cost("absolute error", abs(self.residuals))
            case "value":
                return Cost("squared error", self.residuals**2)
            case "probability" if metric.ranks_only:
                return Cost("misordered pairs", _misordered(truth == 1, self.answers))
        if metric.name == "brier":
            return Cost("squared error", row_brier(truth, self.answers))
        if metric.name == "balanced-logloss":
            losses = row_log_loss(truth, self.answers) / np.bincount(truth)[truth]
            return Cost("balanced log loss", losses)
        return Cost("log loss", row_log_loss(truth, self.predictions))


def _misordered(positive: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """For each row, the rows of the other class on the wrong side of it; a tie counts half."""
    rows = pl.DataFrame({"answer": answers, "positive": positive})
    rank = pl.col("answer").rank()
    below = rows.select(rank - rank.over("positive")).to_series().to_numpy()
    return np.where(positive, (~positive).sum() - below, below)
