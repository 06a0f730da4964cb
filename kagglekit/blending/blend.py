"""Several Runs' predictions as one, with each fold's weights chosen on the other folds."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kagglekit.blending.correction import with_correction
from kagglekit.blending.greedy import fit_greedily
from kagglekit.blending.parts import Part, combine, influence, mixture, needed, ranking
from kagglekit.blending.pooling import Block, fit_pool
from kagglekit.blending.regression import fit_linear
from kagglekit.data.layout import Layout, Target
from kagglekit.errors import DataError, nearest
from kagglekit.metrics.catalog import Metric
from kagglekit.scoring.answers import Arrays, chunks, decide_rows
from kagglekit.validation.folds import Folds

METHODS = ("hill-climb", "stack", "mean", "vote", "rank")
Recipe = dict[str, Any]

# Weights are chosen on a sample: beyond these sizes, more rows no longer move them.
_MOST_CELLS = 30_000_000
_MOST_ROWS = 300_000
_MOST_ROWS_FOR_GREEDY = 30_000
# On fewer rows, letting a member count against the others mostly fits noise.
_ROWS_FOR_NEGATIVE_WEIGHTS = 20_000


@dataclass(frozen=True)
class Blended:
    oof: tuple[np.ndarray, ...]
    """For all training rows; NaN outside the covered folds."""
    recipe: Recipe
    """Fitted on all the covered folds."""
    weights: list[float]
    """Each member's share in the recipe. `apply_recipe` does not read a member at 0."""


def blend(
    method: str,
    layout: Layout,
    truth: Arrays,
    members: Sequence[Arrays],
    folds: Folds,
    covered: int,
    deadline: float = math.inf,
) -> Blended:
    """Past the `deadline`, a `time.monotonic()`, weights are chosen in fewer steps."""
    metric = layout.metric
    check_method(method, metric)
    scored = [folds.scored(fold) for fold in range(covered)]
    oof, parts = [], []
    for at, target in enumerate(layout.targets):
        given = [member[at] for member in members]
        fit = _fitter(method, target, metric, truth[at], given, scored, deadline)
        parts.append(fit(list(range(covered))))
        oof.append(_blank(given[0]))
        for fold, rows in enumerate(scored):
            part = fit([other for other in range(covered) if other != fold])
            used = {member: given[member] for member in needed(part)}
            for some in chunks(len(rows), given[0]):
                oof[-1][rows[some]] = _combined(part, metric, used, rows[some])
    shares = [influence(part) / np.abs(influence(part)).sum() for part in parts]
    return Blended(
        tuple(oof), {"method": method, "targets": parts}, np.mean(shares, axis=0).tolist()
    )


def apply_recipe(
    recipe: Recipe, layout: Layout, members: Sequence[Arrays | None]
) -> tuple[np.ndarray, ...]:
    """The blend's predictions for any rows. A row gets the same alone as among others."""
    metric = layout.metric
    predictions = []
    for at, part in enumerate(recipe["targets"]):
        used = {}
        for number in needed(part):
            member = members[number]
            assert member is not None, "a member with a weight has no predictions"
            used[number] = member[at]
        blended = _blank(next(iter(used.values())))
        for some in chunks(len(blended), blended):
            blended[some] = _combined(part, metric, used, some)
        predictions.append(blended)
    return tuple(predictions)


def check_method(method: str, metric: Metric) -> None:
    if method not in METHODS:
        raise DataError(f"There is no blending method {method!r}. {nearest(method, METHODS)}")
    if method == "rank" and not metric.ranks_only:
        raise DataError(
            f"Ranks are not probabilities or values, so they would ruin a score under "
            f"{metric.name}. They suit auc alone; use hill-climb or mean."
        )


def _fitter(
    method: str,
    target: Target,
    metric: Metric,
    truth: np.ndarray,
    members: list[np.ndarray],
    scored: list[np.ndarray],
    deadline: float,
) -> Callable[[list[int]], Part]:
    """A function from fold numbers to the part that those folds choose."""
    equal = mixture(np.ones(len(members)))
    if method in ("mean", "vote"):
        return lambda _: {**equal, "kind": "mix" if method == "mean" else "vote"}
    greedy = method == "hill-climb" and _lacks_smooth_loss(target, metric)
    most = _MOST_ROWS_FOR_GREEDY if greedy else _MOST_ROWS
    most = min(most, _MOST_CELLS // (len(members) * members[0][0].size))
    sampled = [_sample(rows, most // len(scored)) for rows in scored]

    def gathered(rows: np.ndarray) -> list[np.ndarray]:
        return [_for_training(metric, member[rows]) for member in members]

    if method == "rank":
        ranked = ranking(gathered(np.concatenate(sampled)))
        return lambda _: ranked
    # A fold's constant is the mean of the other folds, so its negative gives the fold away.
    varied = np.array([np.ptp(each, axis=0).any() for each in gathered(sampled[0])])
    signed = varied & (method == "stack" or sum(map(len, sampled)) >= _ROWS_FOR_NEGATIVE_WEIGHTS)
    pools = not greedy and not target.is_numeric
    blocks = [Block.of(gathered(rows), truth[rows]) for rows in sampled] if pools else []

    def fit(folds: list[int]) -> Part:
        if not folds:
            return equal
        rows = np.concatenate([sampled[fold] for fold in folds])
        if greedy:
            return fit_greedily(gathered(rows), _merit(target, metric, truth[rows]), deadline)
        if not pools:
            return fit_linear(np.array(gathered(rows)), truth[rows], metric, signed, deadline)
        chosen = [blocks[fold] for fold in folds]
        pool = fit_pool(chosen, signed, deadline)
        return pool if time.monotonic() > deadline else with_correction(pool, chosen, varied)

    return fit


def _lacks_smooth_loss(target: Target, metric: Metric) -> bool:
    if metric.custom:
        return target.form in ("value", "probability", "probabilities")
    return metric.name in ("medae", "smape")


def _merit(target: Target, metric: Metric, truth: np.ndarray) -> Callable[[np.ndarray], float]:
    sign = 1 if metric.higher_is_better else -1
    return lambda blended: sign * metric.score(truth, decide_rows(target, blended, {}, metric))


def _sample(rows: np.ndarray, most: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(rows)[: max(most, 100)])


def _combined(
    part: Part, metric: Metric, members: dict[int, np.ndarray], rows: np.ndarray | slice
) -> np.ndarray:
    given = {number: _for_training(metric, member[rows]) for number, member in members.items()}
    return metric.from_training(combine(part, given))


def _for_training(metric: Metric, predictions: np.ndarray) -> np.ndarray:
    predictions = np.asarray(predictions)
    return metric.to_training(np.maximum(predictions, 0)) if metric.logarithmic else predictions


def _blank(like: np.ndarray) -> np.ndarray:
    return np.full(like.shape, np.nan, np.float64 if like.ndim == 1 else np.float32)
