"""Kaggle's arithmetic. A formula gives a score for each draw, and NaN where there is none."""

from collections.abc import Callable

import numpy as np

from kagglekit.metrics.draws import Draws

Formula = Callable[[np.ndarray, np.ndarray, Draws], np.ndarray]
# From the rows in each class, the rows given each class and the hits, classes along the last axis.
CountFormula = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

CLIP = 1e-15


def row_log_loss(truth: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Rows are divided by their sums and then clipped, which scikit-learn does not do."""
    if answers.ndim == 1:
        positive = answers.astype(np.float64)
        given = np.where(truth == 1, positive, 1 - positive)
    else:
        sums = np.einsum("ij->i", answers, dtype=np.float64)
        given = answers[np.arange(len(truth)), truth] / sums
    return -np.log(np.clip(given, CLIP, 1 - CLIP))


def row_precision(truth: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """One over the place at which the true class first comes."""
    hits = answers == truth[:, None]
    return hits.any(axis=1) / (hits.argmax(axis=1) + 1)


def mean_of_rows(truth: np.ndarray, rows: np.ndarray, draws: Draws) -> np.ndarray:
    return draws.mean(rows)


def auc(truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
    """With a column for each class, the mean of each class against the rest."""
    if answers.ndim == 1:
        return _binary_auc(truth == 1, answers, draws)
    each = [_binary_auc(truth == k, answers[:, k], draws) for k in range(answers.shape[1])]
    return mean_of_defined(np.stack(each, axis=-1))


def _binary_auc(positive: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
    # Each row keeps the share of the other class that it outranks (DeLong's placements).
    # That is exact for the rows as they are, and spares every resample its own pass.
    _, level = np.unique(answers, return_inverse=True)
    ones, zeros = np.bincount(level, positive), np.bincount(level, ~positive)
    below = ((zeros.cumsum() - zeros / 2) / zeros.sum())[level] * positive
    above = (1 - (ones.cumsum() - ones / 2) / ones.sum())[level] * ~positive
    shift = draws.total(above) / draws.total(~positive) - above.sum() / zeros.sum()
    return np.clip(draws.total(below) / draws.total(positive) + shift, 0, 1)


def accuracy(truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
    return draws.mean(truth == answers)


def f1(actual: np.ndarray, given: np.ndarray, hits: np.ndarray) -> np.ndarray:
    return 2 * hits[..., 1] / np.maximum(actual[..., 1] + given[..., 1], CLIP)


def f1_macro(actual: np.ndarray, given: np.ndarray, hits: np.ndarray) -> np.ndarray:
    return mean_of_defined(2 * hits / (actual + given))


def balanced_accuracy(actual: np.ndarray, given: np.ndarray, hits: np.ndarray) -> np.ndarray:
    return mean_of_defined(hits / actual)


def mcc(actual: np.ndarray, given: np.ndarray, hits: np.ndarray) -> np.ndarray:
    rows = actual.sum(axis=-1)
    agreement = hits.sum(axis=-1) * rows - (actual * given).sum(axis=-1)
    spread = (rows**2 - (actual**2).sum(axis=-1)) * (rows**2 - (given**2).sum(axis=-1))
    return np.where(spread > 0, agreement / np.sqrt(spread), 0.0)


def counted(formula: CountFormula) -> Formula:
    def of_rows(truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
        size = int(max(truth.max(), answers.max(), 1)) + 1
        hits = draws.tally(truth, size, truth == answers)
        return formula(draws.tally(truth, size), draws.tally(answers, size), hits)

    return of_rows


def qwk(truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
    actual, given = truth.astype(np.float64), answers.astype(np.float64)
    by_chance = draws.mean(actual**2 + given**2) - 2 * draws.mean(actual) * draws.mean(given)
    return 1 - draws.mean((actual - given) ** 2) / by_chance


def rmse(truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
    return np.sqrt(draws.mean((truth - answers) ** 2))


def rmsle(truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
    return rmse(np.log1p(truth), np.log1p(answers), draws)


def mae(truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
    return draws.mean(np.abs(truth - answers))


def medae(truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
    errors = np.abs(truth - answers)
    order = errors.argsort()
    blocks = draws.block[order]
    medians = []
    for counts in draws.counts:
        seen = counts[blocks].cumsum()
        middle = np.searchsorted(seen, [(seen[-1] + 1) // 2, seen[-1] // 2 + 1])
        medians.append(errors[order[middle]].mean())
    return np.array(medians)


def mape(truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
    """As a fraction, not a percentage."""
    return draws.mean(np.abs(truth - answers) / np.maximum(np.abs(truth), np.finfo(float).eps))


def smape(truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
    """From 0 to 200; a row where both are 0 costs nothing."""
    size = np.abs(truth) + np.abs(answers)
    return 200 * draws.mean(np.abs(truth - answers) / np.where(size > 0, size, 1))


def r2(truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
    centred = truth - truth.mean()
    square = draws.mean(centred**2)
    variance = square - draws.mean(centred) ** 2
    # Rounding leaves a constant target a variance just above 0.
    variance = np.where(variance > 1e-12 * square, variance, np.nan)
    return 1 - draws.mean((truth - answers) ** 2) / variance


def mean_of_defined(scores: np.ndarray) -> np.ndarray:
    """The mean along the last axis, of the scores that are not NaN."""
    defined = ~np.isnan(scores)
    with np.errstate(invalid="ignore"):
        return np.where(defined, scores, 0).sum(axis=-1) / defined.sum(axis=-1)
