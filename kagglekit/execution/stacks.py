"""Fits under `--stack`. With `--margin` a model learns only what a Run's predictions leave open."""

from dataclasses import replace

import numpy as np

from kagglekit.contracts.model import Model
from kagglekit.contracts.table import MARGIN, STACKED, Rows, Table
from kagglekit.errors import ModelError


def predicted_rows(rows: Rows) -> Rows:
    """Without those that a stacked Run did not predict, such as extra rows."""
    names = rows.table.number_names
    places = [at for at, name in enumerate(names) if name.startswith((MARGIN, STACKED))]
    has_all = ~np.isnan(rows.table.numbers[:, places]).any(axis=1)
    return rows if has_all.all() else rows.take(np.flatnonzero(has_all))


def has_margin(table: Table) -> bool:
    return any(name.startswith(MARGIN) for name in table.number_names)


def on_margin(rows: Rows, model: Model, classes: np.ndarray) -> Rows:
    """`classes` are those that the rows hold; none for values."""
    if not len(classes):
        return replace(rows, target=rows.target - _columns(rows.table)[:, 0])
    if not model.takes_margin:
        raise ModelError("it can't start from a margin. Leave out --margin, or choose a booster.")
    logs = _logs(rows.table)[:, classes]
    return replace(rows, margin=logs[:, 1] - logs[:, 0] if len(classes) == 2 else logs)


def with_margin(predicted: np.ndarray, table: Table, classes: np.ndarray) -> np.ndarray:
    if not len(classes):
        return predicted + _columns(table)[:, 0]
    logs = _logs(table)[:, classes]
    odds = predicted * np.exp(logs - logs.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _columns(table: Table) -> np.ndarray:
    places = [at for at, name in enumerate(table.number_names) if name.startswith(MARGIN)]
    return table.numbers[:, places].astype(np.float64)


def _logs(table: Table) -> np.ndarray:
    columns = _columns(table)
    return np.hstack([np.zeros_like(columns), columns]) if columns.shape[1] == 1 else columns
