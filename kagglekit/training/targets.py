"""A target as models learn it: its task, its scale, and the shape of its predictions."""

import numpy as np

from kagglekit.contracts.model import Task
from kagglekit.data.layout import Layout


def task_of(layout: Layout, target: int) -> Task:
    if layout.targets[target].is_numeric:
        return Task(layout.metric.objective, quantile=layout.metric.quantile)
    return Task("logloss", len(layout.targets[target].classes))


def to_training(layout: Layout, target: int, truth: np.ndarray) -> np.ndarray:
    if layout.targets[target].is_numeric:
        return layout.metric.to_training(truth.astype(np.float64))
    return truth


def from_training(layout: Layout, target: int, values: np.ndarray) -> np.ndarray:
    if layout.targets[target].is_numeric:
        return layout.metric.from_training(values)
    return values


def blank(layout: Layout, target: int, rows: int) -> np.ndarray:
    """Room for one target's predictions, NaN until a fold fills it."""
    if classes := task_of(layout, target).classes:
        return np.full((rows, classes), np.nan, np.float32)
    return np.full(rows, np.nan)
