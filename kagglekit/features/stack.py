"""Other Runs' predictions as columns."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from kagglekit.contracts.feature import Column, Frame
from kagglekit.contracts.table import MARGIN, STACKED
from kagglekit.features.steps import STACK
from kagglekit.features.target.labels import Labels, offset_of
from kagglekit.features.target.out_of_fold import CrossFitted

_LEAST_PROBABILITY = 1e-7
_ENOUGH_ROWS = 1_000


class Stack(CrossFitted):
    """Out of fold for training rows: values on the training scale, or classes' log odds."""

    name = STACK

    def __init__(self, runs: Sequence[str], margin: bool) -> None:
        """With `margin`, the first Run's columns are where the model starts from."""
        self._runs, self._margin = runs, margin
        self.origin_ = 0.0

    def cross_fit(self, rows: Frame, labels: Labels) -> list[list[np.ndarray]]:
        if not labels.classes:
            self.origin_ = offset_of(labels.y)
        columns = [each.values.to_numpy()[labels.rows] for each in self.transform(rows)]
        if np.isfinite(columns).all(axis=0).sum() < _fewest_predicted(labels):
            columns = []
        return [columns for _ in labels.inner.label_masks]

    def transform(self, rows: Frame) -> list[Column]:
        columns = stack_columns([rows.predictions[id] for id in self._runs], self._margin)
        return [
            Column(name, pl.Series(values - self.origin_), "number", "target")
            for name, values in columns.items()
        ]


def stack_columns(predictions: Sequence[np.ndarray], margin: bool) -> dict[str, np.ndarray]:
    """By name, from each Run's predictions of one target on the training scale."""
    made = {}
    for place, each in enumerate(predictions):
        title = MARGIN if margin and not place else f"{STACKED}{place + 1}"
        columns = _scores(each)
        for number, values in enumerate(columns, start=1):
            made[title + (f", class {number}" if len(columns) > 1 else "")] = values
    return made


def _fewest_predicted(labels: Labels) -> int:
    """A fit does without the stack if the Runs predicted fewer of its training rows.

    That happens to early folds in time, which train mostly on rows from before the first fold.
    """
    if not labels.inner.in_time:
        return 1
    own = len(labels.rows) - (0 if labels.is_extra is None else int(labels.is_extra.sum()))
    return max(1, min(_ENOUGH_ROWS, own // 2))


def _scores(predictions: np.ndarray) -> np.ndarray:
    """Columns by rows: values, log probabilities, or for two classes the log odds alone."""
    if predictions.ndim == 1:
        return predictions[None]
    logs = np.log(np.maximum(predictions, _LEAST_PROBABILITY)).T
    return logs[1:] - logs[0] if len(logs) == 2 else logs
