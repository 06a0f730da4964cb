"""How a method chooses one target's weights from the folds that it is allowed to see.

`hill-climb` and `stack` minimise a smooth loss by Newton's method: log loss for classes, and the
training objective for numbers. Where no such loss stands in for the metric, `hill-climb` adds
members greedily by the metric itself.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from kagglekit.blending.combining import Combination, combine, mixture, ranking
from kagglekit.blending.correction import with_correction
from kagglekit.blending.deadline import Deadline
from kagglekit.blending.greedy import fit_greedily
from kagglekit.blending.pooling import FoldSample, fit_pool
from kagglekit.blending.regression import fit_linear
from kagglekit.blending.unscored import plausible_mean
from kagglekit.data.layout import Target, known
from kagglekit.metrics.draws import RowData
from kagglekit.metrics.metric import Metric
from kagglekit.scoring.answers import decide_rows
from kagglekit.scoring.rules import fit_rule
from kagglekit.validation.folds import Folds

_FITTED = ("hill-climb", "stack")
# Weights are chosen on a sample: beyond these sizes, more rows no longer move them.
_MOST_CELLS = 30_000_000
_MOST_ROWS = 300_000
_MOST_ROWS_FOR_GREEDY = 30_000
# On fewer rows, letting a member count against the others mostly fits noise.
_ROWS_FOR_NEGATIVE_WEIGHTS = 20_000
# How many independent rows a forecast's whole fold counts for.
_ROWS_THAT_AN_ORIGIN_IS_WORTH = 100


class Fitter:
    """Fits one target's combination, for a fold or for the test rows."""

    def __init__(
        self,
        method: str,
        target: Target,
        metric: Metric,
        truth: np.ndarray,
        members: Sequence[np.ndarray],
        data: RowData,
        folds: Folds,
        covered: int,
        deadline: Deadline,
    ) -> None:
        self._method, self._target, self._metric = method, target, metric
        self._truth, self._members, self._data = truth, members, data
        self._folds, self._deadline = folds, deadline
        self._greedy = method == "hill-climb" and _lacks_smooth_loss(target, metric)
        most = _MOST_ROWS_FOR_GREEDY if self._greedy else _MOST_ROWS
        most = min(most, _MOST_CELLS // (len(members) * members[0][0].size))
        scored = [folds.scored(fold) for fold in range(covered)]
        self._scored = [_sample(rows, most // covered) for rows in scored]
        self._labelled = [_sample(rows[known(truth[rows])], most // covered) for rows in scored]

    def for_fold(self, fold: int) -> Combination:
        if self._method not in _FITTED:
            return self._fixed
        informing = self._folds.informing(fold, len(self._scored))
        return self._fit(informing) or self._plausible_mean(
            self._scored[fold], self._folds.training(fold)
        )

    def for_test(self) -> Combination:
        fitted = self._fit(range(len(self._scored))) if self._method in _FITTED else None
        return fitted or self._fixed

    @cached_property
    def _fixed(self) -> Combination:
        if self._method == "rank":
            return ranking(self._predictions(np.concatenate(self._scored)))
        equal = mixture(np.ones(len(self._members)))
        return {**equal, "kind": "vote"} if self._method == "vote" else equal

    def _fit(self, folds: Sequence[int]) -> Combination | None:
        """None where these folds hold no label."""
        if not (folds := [fold for fold in folds if len(self._labelled[fold])]):
            return None
        rows = np.concatenate([self._labelled[fold] for fold in folds])
        if self._greedy:
            return self._fit_greedily(rows)
        stacks = self._method == "stack"
        # A member's bias in one period says little about the next, so in time none is undone
        # by a negative weight or a shift.
        convex = self._folds.ordered and not stacks
        many = sum(map(len, self._scored)) >= _ROWS_FOR_NEGATIVE_WEIGHTS
        signed = self._varied & (stacks or (many and not convex))
        if self._target.is_numeric:
            members, truth = np.array(self._predictions(rows)), self._truth[rows]
            weight = self._data.take(rows).unit_weight(len(rows))
            return fit_linear(members, truth, weight, self._metric, signed, convex, self._deadline)
        weight = self._data.take(rows).unit_weight(len(rows)).astype(np.float32)
        ends = np.cumsum([len(self._labelled[fold]) for fold in folds])
        samples = [
            self._samples[fold].weighted(each)
            for fold, each in zip(folds, np.split(weight, ends[:-1]), strict=True)
        ]
        pool = fit_pool(samples, signed, self._deadline)
        return with_correction(pool, samples, self._varied, self._deadline)

    def _fit_greedily(self, rows: np.ndarray) -> Combination:
        target, metric = self._target, self._metric
        members, truth, data = self._predictions(rows), self._truth[rows], self._data.take(rows)
        # Members are judged as the file will be, under a decision rule; one rule serves them all.
        typical = combine(self._plausible_mean(rows, rows), dict(enumerate(members)))
        rule = fit_rule(target, metric, typical, truth, data, self._folds.unit[rows])
        sign = 1 if metric.higher_is_better else -1

        def score(blended: np.ndarray) -> float:
            return sign * metric.score(truth, decide_rows(target, blended, rule, metric), data)

        return fit_greedily(members, score, self._deadline)

    def _plausible_mean(self, rows: np.ndarray, training: np.ndarray) -> Combination:
        labels = self._truth[training]
        labels = self._metric.to_training(labels[known(labels)])
        return plausible_mean(self._predictions(rows), labels)

    @cached_property
    def _varied(self) -> np.ndarray:
        """Which members are not constant within a fold. Only those may get a negative weight.

        A constant is the other folds' mean target, so subtracting it would leak this fold's mean.
        """
        return np.array([np.ptp(each, axis=0).any() for each in self._predictions(self._scored[0])])

    @cached_property
    def _samples(self) -> list[FoldSample]:
        return [
            FoldSample.of(self._predictions(rows), self._truth[rows]) for rows in self._labelled
        ]

    def _predictions(self, rows: np.ndarray) -> list[np.ndarray]:
        return [self._metric.to_training(np.asarray(member[rows])) for member in self._members]


class ForecastFitter(Fitter):
    """A fold's errors are correlated, as its rows share an origin, so weights stay nearer equal."""

    def _fit(self, folds: Sequence[int]) -> Combination | None:
        if self._metric.custom or not (folds := [f for f in folds if len(self._labelled[f])]):
            return super()._fit(folds)
        rows = np.concatenate([self._labelled[fold] for fold in folds])
        worth = min(1.0, _ROWS_THAT_AN_ORIGIN_IS_WORTH * len(folds) / len(rows))
        weight = self._data.take(rows).unit_weight(len(rows))
        members, signed = np.array(self._predictions(rows)), np.zeros(len(self._members), bool)
        truth = self._truth[rows]
        return fit_linear(members, truth, weight, self._metric, signed, True, self._deadline, worth)


def _lacks_smooth_loss(target: Target, metric: Metric) -> bool:
    if metric.custom:
        return target.form in ("value", "probability", "probabilities")
    return metric.name in ("medae", "smape")


def _sample(rows: np.ndarray, most: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(rows)[: max(most, 100)])
