"""How a booster learns from new rows: further trees correct what it predicts for them.

Each `model` here is a fitted `BoostedModel`, whose module imports this one.
"""

from copy import copy
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from kagglekit.contracts.model import Context, Task
from kagglekit.contracts.table import Rows
from kagglekit.errors import ModelError
from kagglekit.metrics.formulas import row_log_loss, row_pinball
from kagglekit.models.inner import Batch
from kagglekit.models.margins import as_logits, as_margin, odds_of
from kagglekit.models.rounds import Rounds

_RATE, _MOST_ROUNDS, _PATIENCE = 0.15, 100, 8
_ROWS_FOR_ONE_HOLDOUT = 2_000
_FEWEST_TO_VALIDATE = 20
# The step chosen on few rows is noisy, so it is shrunk: by half for this many rows.
_ROWS_FOR_HALF_A_STEP = 50
_STEPS = (0.1, 0.25, 0.5, 0.75, 1.0)
_LEAST_PROBABILITY = 1e-7


@dataclass(frozen=True)
class LaterTrees:
    """A library's booster, and the share of its output that is added to the earlier trees'."""

    booster: Any
    step: float


def predicted(model: Any, x: np.ndarray) -> np.ndarray:
    """The first booster's predictions, with each later correction added."""
    found = _output(model, model.booster, x)
    for trees in model.later:
        found = _added(found, _output(model, trees.booster, x), trees.step)
    return found


def grow_later_trees(model: Any, rows: Rows, context: Context) -> LaterTrees:
    """Raises `NotImplementedError` if the fitted `model` can't be corrected in this way."""
    grower = copy(model)
    grower.shape = replace(model.shape, rows=len(rows))
    grower.params = {key: each for key, each in model.given().items() if key != model.patience_key}
    # A mode that can't stop early, such as a random forest, does not add its trees up.
    if not grower.stops_early() or (context.task.classes and not model.takes_margin):
        raise NotImplementedError
    try:
        return _grown(model, grower, rows, context)
    except ModelError as error:  # Too few rows for the library, or residuals that its loss refuses.
        raise NotImplementedError from error


def _grown(model: Any, grower: Any, rows: Rows, context: Context) -> LaterTrees:
    task, x = context.task, model.matrix.transform(rows.table)
    earlier = predicted(model, x)
    if rows.margin is not None:
        earlier = _added(earlier, odds_of(as_logits(rows.margin)), 1)
    margin = as_margin(np.log(np.maximum(earlier, _LEAST_PROBABILITY))) if task.classes else None
    batch = Batch(x, rows.target if task.classes else rows.target - earlier, rows.weight, margin)

    counts, losses = [], []
    for held_out, _ in islice(rows.splits(2), 1 if len(rows) >= _ROWS_FOR_ONE_HOLDOUT else 3):
        if len(rows) >= _FEWEST_TO_VALIDATE and 0 < held_out.sum() < len(rows):
            rounds = Rounds(_MOST_ROUNDS, _RATE, _PATIENCE, context)
            grower.grow(
                _with_all_classes(batch.take(~held_out), task), batch.take(held_out), rounds
            )
            output = _output(model, grower.booster, x[held_out])
            tried = (_added(earlier[held_out], output, step) for step in _STEPS)
            losses.append([_loss(each, rows.take(held_out), task) for each in tried])
            counts.append(rounds.best)
    count = round(float(np.mean(counts))) if counts else _PATIENCE
    grower.grow(_with_all_classes(batch, task), None, Rounds(count, _RATE, 0, context))
    step = _STEPS[int(np.sum(losses, axis=0).argmin())] if losses else 1
    return LaterTrees(grower.booster, step * len(rows) / (len(rows) + _ROWS_FOR_HALF_A_STEP))


def _output(model: Any, booster: Any, x: np.ndarray) -> np.ndarray:
    (other := copy(model)).booster = booster
    found = other.predict_matrix(x)
    is_binary = model.shape.task.classes == 2 and found.ndim == 1
    return np.column_stack([1 - found, found]) if is_binary else found


def _added(earlier: np.ndarray, output: np.ndarray, step: float) -> np.ndarray:
    """Values add up, and so do the logarithms of probabilities."""
    if earlier.ndim == 1:
        return earlier + step * output
    odds = np.maximum(earlier, _LEAST_PROBABILITY) * np.maximum(output, 1e-30) ** step
    return odds / odds.sum(axis=1, keepdims=True)


def _with_all_classes(batch: Batch, task: Task) -> Batch:
    """A library takes the classes from the rows, so each absent one gets a row of no weight."""
    if not len(absent := np.setdiff1d(np.arange(task.classes), batch.y)):
        return batch
    padded = batch.take(np.append(np.arange(len(batch)), np.zeros(len(absent), int)))
    weight = np.ones(len(batch)) if batch.weight is None else batch.weight
    weight = np.append(weight, np.full(len(absent), 1e-9))
    return replace(padded, y=np.append(batch.y, absent), weight=weight)


def _loss(predicted: np.ndarray, rows: Rows, task: Task) -> float:
    if task.classes:
        losses = row_log_loss(rows.target, predicted)
    elif task.objective == "squared":
        losses = (predicted - rows.target) ** 2
    else:
        losses = row_pinball(task.quantile or 0.5, rows.target, predicted)
    return float(losses.sum() if rows.weight is None else losses @ rows.weight)
