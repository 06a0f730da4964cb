"""Fits under `--stack`. With `--margin` a model learns only a correction to a Run's predictions."""

from dataclasses import replace

import numpy as np

from kagglekit.contracts.model import Model
from kagglekit.contracts.table import MARGIN, STACKED, Rows, Table, is_margin
from kagglekit.errors import ModelError
from kagglekit.models.margins import as_logits, as_margin, odds_of


def with_stacked_predictions(rows: Rows) -> Rows:
    """Without those that a stacked Run did not predict, such as extra rows."""
    named = rows.table.target_places.items()
    places = [at for name, at in named if name.startswith((MARGIN, STACKED))]
    has_all = ~np.isnan(rows.table.numbers[:, places]).any(axis=1)
    return rows if has_all.all() else rows.take(np.flatnonzero(has_all))


def starting_from_margin(rows: Rows, model: Model, classes: np.ndarray) -> Rows:
    """`classes` are those that the rows hold; none for values."""
    if not len(classes):
        return replace(rows, target=rows.target - _margin(rows.table))
    if not model.takes_margin:
        raise ModelError("it can't start from a margin. Leave out --margin, or choose a booster.")
    return replace(rows, margin=as_margin(as_logits(_margin(rows.table))[:, classes]))


def plus_margin(predicted: np.ndarray, table: Table, classes: np.ndarray) -> np.ndarray:
    if not len(classes):
        return predicted + _margin(table)
    odds = predicted * odds_of(as_logits(_margin(table))[:, classes])
    return odds / odds.sum(axis=1, keepdims=True)


def _margin(table: Table) -> np.ndarray:
    """In the form of `Rows.margin`, or a value for each row."""
    places = [at for name, at in table.target_places.items() if is_margin(name)]
    return table.numbers[:, places[0] if len(places) == 1 else places].astype(np.float64)
