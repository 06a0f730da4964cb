"""The local score: each fold answered as the file would be, by rules from the other folds."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kagglekit.data.layout import Layout, Target
from kagglekit.metrics.catalog import Metric
from kagglekit.metrics.draws import Draws
from kagglekit.scoring.answers import (
    Arrays,
    Rule,
    Rules,
    chunks,
    decide_rows,
    fit_rule,
    mean_score,
    needs_rule,
)
from kagglekit.scoring.conversion import convert
from kagglekit.validation.folds import Folds

RESAMPLES = 100
_MOST_BLOCKS = 1000


@dataclass(frozen=True)
class Evaluation:
    score: float
    """Of all the covered rows together."""
    fold_scores: list[float]
    """Where a fold has no score, such as AUC on one class, `score` stands in."""
    fold_rows: list[int]
    resampled: np.ndarray
    """Folds x RESAMPLES: scores on resamples of each fold's units, the same for every Run."""
    rules: Rules
    """Fitted on all the covered rows, for the file."""


def evaluate(
    layout: Layout, truth: Arrays, predictions: Arrays, folds: Folds, covered: int
) -> Evaluation:
    """Score the rows of the first `covered` folds; the other rows' predictions are never read."""
    metric = layout.metric
    scored = [folds.scored(fold) for fold in range(covered)]
    draws = [_resamples(folds.unit[rows], fold) for fold, rows in enumerate(scored)]
    pooled, by_fold, resampled, rules = [], [], [], []
    for target, actual, given in zip(layout.targets, truth, predictions, strict=True):
        parts = []
        for fold in range(covered):
            pieces = []
            for rows, answers in _answer(target, actual, given, metric, scored, fold):
                expected, answers = convert(target, actual[rows], answers, metric)
                pieces.append((expected, metric.condense(expected, answers)))
            parts.append(_joined(pieces))
        pooled.append(whole := _once(metric, *_joined(parts)))
        rules.append(_rule(target, actual, given, metric, scored))
        if np.isfinite(whole):
            each = _or(np.array([_once(metric, *part) for part in parts]), whole)
            again = [metric.scores(*part, drawn) for part, drawn in zip(parts, draws, strict=True)]
            by_fold.append(each)
            resampled.append(_or(np.array(again), each[:, None]))
    score, sizes = mean_score(pooled, metric), [len(rows) for rows in scored]
    fold_scores = np.mean(by_fold, axis=0).tolist()
    if folds.ordered and metric.ranks_only:
        # Ranked together, periods would compete on their base rates, which no test set asks.
        score = float(np.average(fold_scores, weights=sizes))
    return Evaluation(score, fold_scores, sizes, np.mean(resampled, axis=0), rules)


def fold_answers(
    layout: Layout, truth: Arrays, predictions: Arrays, folds: Folds, covered: int
) -> tuple[np.ndarray, ...]:
    """The answers behind the local score, for all training rows: NaN or -1 where not covered."""
    metric = layout.metric
    scored = [folds.scored(fold) for fold in range(covered)]
    wholes = []
    for target, actual, given in zip(layout.targets, truth, predictions, strict=True):
        like = decide_rows(target, given[:0], {}, metric)
        blank = np.nan if like.dtype.kind == "f" else -1
        wholes.append(np.full((len(given), *like.shape[1:]), blank, like.dtype))
        for fold in range(covered):
            for rows, answers in _answer(target, actual, given, metric, scored, fold):
                wholes[-1][rows] = answers
    return tuple(wholes)


def _answer(
    target: Target,
    truth: np.ndarray,
    predictions: np.ndarray,
    metric: Metric,
    scored: list[np.ndarray],
    fold: int,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A fold's rows and their answers, a few at a time."""
    rows, others = scored[fold], scored[:fold] + scored[fold + 1 :]
    if others or not needs_rule(target, metric):
        rule = _rule(target, truth, predictions, metric, others)
    else:
        imagined = _imagined(predictions[rows], np.delete(truth, rows))
        rule = fit_rule(target, predictions[rows], imagined, metric)
    for part in chunks(len(rows), predictions):
        yield rows[part], decide_rows(target, predictions.take(rows[part], axis=0), rule, metric)


def _rule(
    target: Target,
    truth: np.ndarray,
    predictions: np.ndarray,
    metric: Metric,
    scored: list[np.ndarray],
) -> Rule:
    if not needs_rule(target, metric):
        return {}
    rows = np.concatenate(scored)
    return fit_rule(target, predictions[rows], truth[rows], metric)


def _imagined(predictions: np.ndarray, training_truth: np.ndarray) -> np.ndarray:
    """Targets drawn as if the predictions were right, for a fold with no other to learn from."""
    random = np.random.default_rng(0)
    if predictions.ndim == 1:
        unexplained = max(training_truth.var() - predictions.var(), 0) if len(training_truth) else 0
        return predictions + random.normal(0, unexplained**0.5, len(predictions))
    return (predictions.cumsum(axis=1)[:, :-1] < random.random((len(predictions), 1))).sum(axis=1)


def _resamples(units: np.ndarray, fold: int) -> Draws:
    distinct, number = np.unique(units, return_inverse=True)
    count = len(distinct)
    if count == 1:
        # Resampling one group would claim certainty, so its rows stand in.
        count, number = len(units), np.arange(len(units))
    random = np.random.default_rng(fold)
    blocks = min(count, _MOST_BLOCKS)
    block = (random.permutation(count) % blocks)[number]
    counts = random.multinomial(blocks, np.full(blocks, 1 / blocks), RESAMPLES)
    return Draws(block, counts.astype(np.float64))


def _joined(pairs: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    return np.concatenate([each[0] for each in pairs]), np.concatenate([each[1] for each in pairs])


def _once(metric: Metric, truth: np.ndarray, condensed: np.ndarray) -> float:
    return float(metric.scores(truth, condensed, Draws.once(len(truth)))[0])


def _or(scores: np.ndarray, otherwise: np.ndarray | float) -> np.ndarray:
    return np.where(np.isfinite(scores), scores, otherwise)
