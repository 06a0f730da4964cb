"""In a forecast, most models learn the change from a known level, since they can't extrapolate."""

from dataclasses import replace

import numpy as np

from kagglekit.contracts.model import Model, Shape, Task
from kagglekit.contracts.series import LEVEL, LEVEL_REMAINDER, MOST_DESCRIBED_ROWS, SCALE
from kagglekit.contracts.table import Rows, Table


def learns_changes(model: Model, table: Table) -> bool:
    return LEVEL in table.target_places and not (model.extrapolates or model.reads_history)


def shape_for(model: Model, shape: Shape) -> Shape:
    """With the number of rows that this model will be given."""
    if shape.timeline is None or model.reads_history:
        return shape
    return replace(shape, rows=min(shape.rows, MOST_DESCRIBED_ROWS))


def as_changes(rows: Rows, task: Task) -> Rows:
    """The target as a multiple of its level, weighted so that the loss stays that of the target.

    Rows with no level are left out: a series' first, and those of a one-off shock.
    """
    if not (has_level := ~np.isnan(_level(rows.table)[0])).all():
        rows = rows.take(np.flatnonzero(has_level))
    level, scale = _level(rows.table)
    weight = scale ** (2 if task.objective == "squared" else 1)
    if rows.weight is not None:
        weight *= rows.weight
    target = (rows.target - level) / scale + 1
    return replace(rows, target=target, weight=weight / weight.mean() if np.ptp(weight) else None)


def from_changes(changes: np.ndarray, table: Table) -> np.ndarray:
    level, scale = _level(table)
    return (changes - 1) * scale + level


def _level(table: Table) -> np.ndarray:
    """The rows' levels, and their scales."""
    places = table.target_places
    found = table.numbers[:, [places[LEVEL], places[SCALE]]].T.astype(np.float64)
    if LEVEL_REMAINDER in places:
        found[0] += table.numbers[:, places[LEVEL_REMAINDER]]
    return found
