"""Kaggle's arithmetic. A formula gives a score for each draw, and NaN where there is none."""

from collections.abc import Callable

import numpy as np

from kagglekit.metrics.draws import Draws

Formula = Callable[[np.ndarray, np.ndarray, Draws], np.ndarray]
"""From the truth, the answers (as `Metric.condense` leaves them) and the draws."""
CountFormula = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From three counts for each class, along the last axis: its true rows, predicted rows and hits."""

_CLIP = 1e-15


def row_log_loss(truth: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Rows are divided by their sums and then clipped, which scikit-learn does not do."""
    if answers.ndim == 1:
        positive = answers.astype(np.float64)
        given = np.where(truth == 1, positive, 1 - positive)
    else:
        sums = np.einsum("ij->i", answers, dtype=np.float64)
        given = answers[np.arange(len(truth)), truth] / sums
    return -np.log(np.clip(given, _CLIP, 1 - _CLIP))


def row_precision(truth: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """One over the place at which the true class first comes."""
    hits = answers == truth[:, None]
    return hits.any(axis=1) / (hits.argmax(axis=1) + 1)


def mean_of_rows(truth: np.ndarray, rows: np.ndarray, draws: Draws) -> np.ndarray:
    return draws.mean(rows)


def row_brier(truth: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Summed over the classes; of two classes only the positive one counts."""
    if answers.ndim == 1:
        return (truth - answers) ** 2
    classes = answers.shape[1]
    errors = ((answers - (truth[:, None] == np.arange(classes))) ** 2).sum(axis=1)
    return errors / 2 if classes == 2 else errors


def mean_of_classes(truth: np.ndarray, rows: np.ndarray, draws: Draws) -> np.ndarray:
    """Each class counts the same, however many rows it has."""
    size = int(truth.max()) + 1
    return mean_of_defined(draws.tally(truth, size, rows) / draws.tally(truth, size))


def one_against_rest(binary: Formula) -> Formula:
    """The mean of each class against the rest. Of two, only the positive one counts."""

    def of_classes(truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
        if answers.ndim == 1 or answers.shape[1] == 2:
            return binary(truth == 1, answers if answers.ndim == 1 else answers[:, 1], draws)
        each = [binary(truth == k, answers[:, k], draws) for k in range(answers.shape[1])]
        return mean_of_defined(np.stack(each, axis=-1))

    return of_classes


def auc(positive: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
    # Each row keeps the share of the other class that it outranks (DeLong's placements).
    # That is exact for the rows as they are, and spares every resample its own pass.
    _, level = np.unique(answers, return_inverse=True)
    below = _share_below(level, draws.weighted(~positive)) * positive
    above = (1 - _share_below(level, draws.weighted(positive))) * ~positive
    whole = Draws.once(len(level), draws.data)
    shift = draws.total(above) / draws.total(~positive)
    shift -= whole.total(above) / whole.total(~positive)
    return np.clip(draws.total(below) / draws.total(positive) + shift, 0, 1)


def _share_below(level: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
    """For each row, the share of the weight at lower levels, and half of that at its own."""
    sums = np.bincount(level, weight)
    return ((sums.cumsum() - sums / 2) / sums.sum())[level]


def _ranks(values: np.ndarray, draws: Draws) -> np.ndarray:
    """Among all the rows: ranking each resample anew would barely change their spread."""
    return _share_below(np.unique(values, return_inverse=True)[1], draws.weighted())


def average_precision(positive: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
    order = np.argsort(-answers)
    # Tied rows pass the threshold together.
    ends = np.flatnonzero(np.append(np.diff(answers[order]), 1))
    positive, scores = positive[order], []
    for weight in draws.in_order(order):
        hits, seen = (weight * positive).cumsum()[ends], weight.cumsum()[ends]
        scores.append(np.nansum(np.diff(hits, prepend=0) * hits / seen) / hits[-1])
    return np.array(scores)


def gini(truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
    """Normalized: the area that the answers' order gains, over that of the true order."""
    if np.isin(truth, (0, 1)).all():
        return 2 * auc(truth == 1, answers, draws) - 1
    gained, most = (draws.covariance(truth, _ranks(each, draws)) for each in (answers, truth))
    return gained / most


def pearson(truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
    """Constant answers score 0, so that the baseline has a score."""
    actual, given = draws.covariance(truth, truth), draws.covariance(answers, answers)
    scores = np.where(given > 0, draws.covariance(truth, answers) / np.sqrt(actual * given), 0)
    return np.where(actual > 0, scores, np.nan)


def spearman(truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
    return pearson(_ranks(truth, draws), _ranks(answers, draws), draws)


def accuracy(truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
    return draws.mean(truth == answers)


def f1(actual: np.ndarray, given: np.ndarray, hits: np.ndarray) -> np.ndarray:
    return 2 * hits[..., 1] / np.maximum(actual[..., 1] + given[..., 1], _CLIP)


def f1_macro(actual: np.ndarray, given: np.ndarray, hits: np.ndarray) -> np.ndarray:
    return mean_of_defined(2 * hits / (actual + given))


def balanced_accuracy(actual: np.ndarray, given: np.ndarray, hits: np.ndarray) -> np.ndarray:
    return mean_of_defined(hits / actual)


def mcc(actual: np.ndarray, given: np.ndarray, hits: np.ndarray) -> np.ndarray:
    rows = actual.sum(axis=-1)
    agreement = hits.sum(axis=-1) * rows - (actual * given).sum(axis=-1)
    spread = (rows**2 - (actual**2).sum(axis=-1)) * (rows**2 - (given**2).sum(axis=-1))
    return np.where(spread > 0, agreement / np.sqrt(spread), 0.0)


def from_counts(formula: CountFormula) -> Formula:
    """The formula for rows' labels, which counts them first."""

    def of_rows(truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
        size = int(max(truth.max(), answers.max(), 1)) + 1
        hits = draws.tally(truth, size, truth == answers)
        return formula(draws.tally(truth, size), draws.tally(answers, size), hits)

    return of_rows


def qwk(truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
    actual, given = truth.astype(np.float64), answers.astype(np.float64)
    by_chance = draws.mean(actual**2 + given**2) - 2 * draws.mean(actual) * draws.mean(given)
    return 1 - draws.mean((actual - given) ** 2) / by_chance


def mse(truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
    return draws.mean((truth - answers) ** 2)


def rmse(truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
    return np.sqrt(mse(truth, answers, draws))


def rmsle(truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
    """A true value below 0, such as a return among sales, counts as 0."""
    return rmse(np.log1p(np.maximum(truth, 0)), np.log1p(answers), draws)


def mae(truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
    return draws.mean(np.abs(truth - answers))


def medae(truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
    errors = np.abs(truth - answers)
    order = errors.argsort()
    medians = []
    for weight in draws.in_order(order):
        seen = weight.cumsum()
        middle = np.searchsorted(seen, seen[-1] / 2 * np.array([1 - 1e-12, 1 + 1e-12]))
        medians.append(errors[order[middle]].mean() if seen[-1] else np.nan)
    return np.array(medians)


def row_pinball(quantile: float, truth: np.ndarray, answers: np.ndarray) -> np.ndarray:
    return (truth - answers) * (quantile - (truth < answers))


def mape(truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
    """As a fraction, not a percentage."""
    return _mean_relative_error(truth, answers, draws, power=1)


def rmspe(truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
    return np.sqrt(_mean_relative_error(truth, answers, draws, power=2))


def _mean_relative_error(
    truth: np.ndarray, answers: np.ndarray, draws: Draws, power: int
) -> np.ndarray:
    """A true value of 0 has no relative error, so its row is left out."""
    errors = np.where(truth != 0, np.abs(1 - answers / truth), 0)
    return draws.total(errors**power) / draws.total(truth != 0)


def row_smape(truth: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """From 0 to 200; a row where both are 0 costs nothing."""
    size = np.abs(truth) + np.abs(answers)
    return 200 * np.abs(truth - answers) / np.where(size > 0, size, 1)


def r2(truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
    centred = truth - truth.mean()
    square = draws.mean(centred**2)
    variance = square - draws.mean(centred) ** 2
    # Rounding leaves a constant target a variance just above 0.
    variance = np.where(variance > 1e-12 * square, variance, np.nan)
    return 1 - mse(truth, answers, draws) / variance


def mean_of_defined(scores: np.ndarray) -> np.ndarray:
    """The mean along the last axis, of the scores that are not NaN."""
    defined = ~np.isnan(scores)
    with np.errstate(invalid="ignore"):
        return np.where(defined, scores, 0).sum(axis=-1) / defined.sum(axis=-1)
