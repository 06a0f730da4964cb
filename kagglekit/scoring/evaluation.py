"""The local score: each fold answered as the file would be, by rules from other folds."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kagglekit.data.layout import Layout, Target, known
from kagglekit.metrics.draws import UNWEIGHTED, Draws, RowData
from kagglekit.metrics.formulas import mean_of_defined
from kagglekit.metrics.metric import Metric
from kagglekit.scoring.answers import Arrays, Rule, Rules, chunks, decide_rows, mean_score
from kagglekit.scoring.conversion import convert
from kagglekit.scoring.rules import fit_rule, needs_rule, rule_from_labels
from kagglekit.validation.folds import Folds

_RESAMPLES = 100


@dataclass(frozen=True)
class Evaluation:
    """A Run's local score, its noise, and the decision rules for its file."""

    score: float
    """Of all the covered rows together."""
    fold_scores: list[float]
    """Where a fold has no score, such as AUC on one class, `score` stands in."""
    running_scores: list[float]
    """Of the first 1, 2, ... folds together, so the last is `score`, which also fills any gap."""
    fold_rows: list[int]
    fold_weights: list[float]
    """The total weight of each fold's rows; empty where rows have no weights."""
    resampled: np.ndarray
    """Folds x draws: scores on resamples of each fold's units, the same for every Run."""
    rules: Rules
    """Fitted on all the covered rows, for the file."""


def evaluate(
    layout: Layout,
    truth: Arrays,
    predictions: Arrays,
    folds: Folds,
    covered: int,
    data: RowData = UNWEIGHTED,
) -> Evaluation:
    """Score the rows of the first `covered` folds; the other rows' predictions are never read."""
    metric = layout.metric
    scored = [folds.scored(fold) for fold in range(covered)]
    draws = [
        Draws.of_units(folds.unit[rows], _RESAMPLES, fold, data.take(rows))
        for fold, rows in enumerate(scored)
    ]
    running, by_fold, resampled, rules = [], [], [], []
    for target, actual, given in zip(layout.targets, truth, predictions, strict=True):
        answering = _Answering(target, metric, actual, given, data, folds)
        rules.append(answering.rule(np.sort(np.concatenate(scored))))
        parts = [answering.condensed(fold, covered) for fold in range(covered)]
        labelled = [answering.labelled(rows) for rows in scored]
        together = [
            _score(metric, *_joined(parts[:count]), data.take(np.concatenate(labelled[:count])))
            for count in range(1, covered + 1)
        ]
        running.append(together)
        if np.isfinite(together[-1]):
            alone, redrawn = [], []
            for part, rows, drawn in zip(parts, scored, draws, strict=True):
                own = drawn.take(np.flatnonzero(known(actual[rows])))
                alone.append(_score(metric, *part, own.data))
                redrawn.append(metric.scores(*part, own))
            by_fold.append(_finite_or(np.array(alone), together[-1]))
            resampled.append(_finite_or(np.array(redrawn), by_fold[-1][:, None]))
    score = mean_score([each[-1] for each in running], metric)
    scores = _finite_or(mean_of_defined(np.transpose(running)), score)
    fold_scores, sizes = np.mean(by_fold, axis=0), [len(rows) for rows in scored]
    weights = [] if data.weight is None else [float(data.weight[rows].sum()) for rows in scored]
    if folds.ordered and metric.ranks_only:
        # Average the folds' scores. Ranking their rows together would reward knowing which period
        # has more positives, which is no help within the test set's own period.
        counts = weights if weights and all(weights) else sizes
        scores = np.cumsum(fold_scores * counts) / np.cumsum(counts)
    return Evaluation(
        float(scores[-1]),
        fold_scores.tolist(),
        scores.tolist(),
        sizes,
        weights,
        np.mean(resampled, axis=0),
        rules,
    )


def fold_answers(
    layout: Layout,
    truth: Arrays,
    predictions: Arrays,
    folds: Folds,
    covered: int,
    data: RowData = UNWEIGHTED,
) -> tuple[np.ndarray, ...]:
    """The answers behind the local score, for all training rows: NaN or -1 where not covered."""
    metric = layout.metric
    wholes = []
    for target, actual, given in zip(layout.targets, truth, predictions, strict=True):
        like = decide_rows(target, given[:0], {}, metric)
        blank = np.nan if like.dtype.kind == "f" else -1
        wholes.append(np.full((len(given), *like.shape[1:]), blank, like.dtype))
        answering = _Answering(target, metric, actual, given, data, folds)
        for fold in range(covered):
            rule = answering.fold_rule(fold, covered)
            for rows, answers in answering.answers(folds.scored(fold), rule):
                wholes[-1][rows] = answers
    return tuple(wholes)


@dataclass(frozen=True)
class _Answering:
    """One target's out-of-fold predictions, on their way to answers."""

    target: Target
    metric: Metric
    truth: np.ndarray
    predictions: np.ndarray
    data: RowData
    folds: Folds

    def labelled(self, rows: np.ndarray) -> np.ndarray:
        return rows[known(self.truth[rows])]

    def answers(self, rows: np.ndarray, rule: Rule) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The rows and their answers, a few at a time."""
        for part in chunks(max(len(rows), 1), self.predictions):
            given = self.predictions.take(rows[part], axis=0)
            yield rows[part], decide_rows(self.target, given, rule, self.metric)

    def condensed(self, fold: int, covered: int) -> tuple[np.ndarray, np.ndarray]:
        """A fold's truth, and as much of its answers as the metric's formula needs."""
        scored, pieces = self.labelled(self.folds.scored(fold)), []
        for rows, answers in self.answers(scored, self.fold_rule(fold, covered)):
            expected, answers = convert(self.target, self.truth[rows], answers, self.metric)
            pieces.append((expected, self.metric.condense(expected, answers)))
        return _joined(pieces)

    def fold_rule(self, fold: int, covered: int) -> Rule:
        folds = self.folds
        if not needs_rule(self.metric):
            return {}
        if informing := folds.informing(fold, covered):
            return self.rule(np.concatenate([folds.scored(each) for each in informing]))
        given, rows = self.predictions[folds.scored(fold)], self.labelled(folds.training(fold))
        return rule_from_labels(
            self.target, self.metric, given, self.truth[rows], self.data.take(rows)
        )

    def rule(self, rows: np.ndarray) -> Rule:
        if not needs_rule(self.metric):
            return {}
        rows = self.labelled(rows)
        given, truth, units = self.predictions[rows], self.truth[rows], self.folds.unit[rows]
        return fit_rule(self.target, self.metric, given, truth, self.data.take(rows), units)


def _joined(pairs: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    return np.concatenate([each[0] for each in pairs]), np.concatenate([each[1] for each in pairs])


def _score(metric: Metric, truth: np.ndarray, condensed: np.ndarray, data: RowData) -> float:
    return float(metric.scores(truth, condensed, Draws.once(len(truth), data))[0])


def _finite_or(scores: np.ndarray, otherwise: np.ndarray | float) -> np.ndarray:
    return np.where(np.isfinite(scores), scores, otherwise)
