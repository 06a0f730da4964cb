"""Several Runs' predictions as one, with each fold's weights chosen on the folds that inform it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kagglekit.blending.combining import Combination, combine, influence, needed
from kagglekit.blending.deadline import Deadline
from kagglekit.blending.fitting import Fitter, ForecastFitter
from kagglekit.data.layout import Layout
from kagglekit.errors import DataError, nearest
from kagglekit.metrics.draws import UNWEIGHTED, RowData
from kagglekit.metrics.metric import Metric
from kagglekit.scoring.answers import Arrays, chunks
from kagglekit.validation.folds import Folds

METHODS = ("hill-climb", "stack", "mean", "vote", "rank")
FittedBlend = dict[str, Any]
"""JSON: the `method`, and under `targets` a `Combination` for each."""


@dataclass(frozen=True)
class Blended:
    """A blend's out-of-fold predictions, and what was fitted to blend any other rows."""

    oof: tuple[np.ndarray, ...]
    """For all training rows; NaN outside the covered folds."""
    fitted: FittedBlend
    """On all the covered folds."""
    weights: list[float]
    """Each member's share in `fitted`. `apply_blend` does not read a member at 0."""
    cut_short: bool
    """Whether the deadline changed the result."""


def blend(
    method: str,
    layout: Layout,
    truth: Arrays,
    members: Sequence[Arrays],
    folds: Folds,
    covered: int,
    deadline: float = math.inf,
    data: RowData = UNWEIGHTED,
    is_forecast: bool = False,
) -> Blended:
    """Past the `deadline`, a `time.monotonic()`, weights are chosen in fewer steps."""
    metric = layout.metric
    check_method(method, metric)
    due = Deadline(deadline)
    kind = ForecastFitter if is_forecast and method == "hill-climb" else Fitter
    oof, combinations = [], []
    for at, target in enumerate(layout.targets):
        given = [member[at] for member in members]
        fitter = kind(method, target, metric, truth[at], given, data, folds, covered, due)
        combinations.append(fitter.for_test())
        oof.append(_blank(given[0]))
        for fold in range(covered):
            rows, combination = folds.scored(fold), fitter.for_fold(fold)
            used = {member: given[member] for member in needed(combination)}
            for some in chunks(len(rows), given[0]):
                oof[-1][rows[some]] = _combined(combination, metric, used, rows[some])
    fitted = {"method": method, "targets": combinations}
    return Blended(tuple(oof), fitted, _mean_weights(combinations), due.cut_short)


def weights_of(
    layout: Layout, truth: Arrays, members: Sequence[Arrays], data: RowData, is_forecast: bool
) -> list[float]:
    """Each member's share in the default blend, fitted on all the given rows at once."""
    kind, rows = ForecastFitter if is_forecast else Fitter, len(truth[0])
    one_fold, combinations = Folds(np.zeros(rows, np.int16), np.arange(rows), "", is_forecast), []
    for at, target in enumerate(layout.targets):
        given, due = [member[at] for member in members], Deadline()
        fitter = kind(METHODS[0], target, layout.metric, truth[at], given, data, one_fold, 1, due)
        combinations.append(fitter.for_test())
    return _mean_weights(combinations)


def apply_blend(
    fitted: FittedBlend, layout: Layout, members: Sequence[Arrays | None]
) -> tuple[np.ndarray, ...]:
    """The blend's predictions for any rows. A row gets the same alone as among others."""
    metric = layout.metric
    predictions = []
    for at, combination in enumerate(fitted["targets"]):
        used = {}
        for number in needed(combination):
            member = members[number]
            assert member is not None, "a member with a weight has no predictions"
            used[number] = member[at]
        blended = _blank(next(iter(used.values())))
        for some in chunks(len(blended), blended):
            blended[some] = _combined(combination, metric, used, some)
        predictions.append(blended)
    return tuple(predictions)


def check_method(method: str, metric: Metric) -> None:
    if method not in METHODS:
        raise DataError(f"There is no blending method {method!r}. {nearest(method, METHODS)}")
    if method == "rank" and not metric.ranks_only:
        raise DataError(
            f"Ranks are not probabilities or values, so they would ruin a score under "
            f"{metric.name}. They suit a metric of order, such as auc; use hill-climb or mean."
        )


def _mean_weights(combinations: Sequence[Combination]) -> list[float]:
    shares = [influence(each) / np.abs(influence(each)).sum() for each in combinations]
    return np.mean(shares, axis=0).tolist()


def _combined(
    combination: Combination,
    metric: Metric,
    members: dict[int, np.ndarray],
    rows: np.ndarray | slice,
) -> np.ndarray:
    given = {
        number: metric.to_training(np.asarray(member[rows])) for number, member in members.items()
    }
    return metric.from_training(combine(combination, given))


def _blank(like: np.ndarray) -> np.ndarray:
    return np.full(like.shape, np.nan, np.float64 if like.ndim == 1 else np.float32)
