"""What a quick booster leaves unexplained on one fold's training rows."""

from dataclasses import dataclass
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np
from threadpoolctl import threadpool_limits

from kagglekit.contracts.table import Table
from kagglekit.features.generated.terms import Term
from kagglekit.features.target.labels import Labels
from kagglekit.features.target.residuals import Residuals, coarse_codes, smoothed_means
from kagglekit.storage.locks import KeyedLocks

_MOST_CELLS = 20_000_000
_MOST_COLUMNS = 60
_ROWS_FOR_BINS = 50_000
_ROWS_A_LEVEL = 200
_CLEAR_SIGNAL = 8


@dataclass(frozen=True)
class Screen:
    """Generated columns are judged by how much of these residuals they explain."""

    columns: list[Term]
    """The table's plain columns, those that say most about the target first."""
    for_keys: Residuals
    """For judging exact keys: on many rows, since a key's groups are small."""
    for_bins: Residuals
    """For judging binned numbers: on fewer rows. It also holds the residuals times the
    predictions, which show where the booster is overconfident or underconfident."""

    @classmethod
    def of(cls, table: Table, labels: Labels) -> Self:
        roles = (*table.number_roles, *table.category_roles)
        own = None if labels.is_extra is None else ~labels.is_extra
        residuals = Residuals.of(labels, _MOST_CELLS // max(1, len(roles)), own)
        seen = table.take(residuals.rows)
        names, values = (*seen.number_names, *seen.category_names), [*seen.numbers.T]
        values += [*seen.categories.T]
        signals = np.array([residuals.signal(coarse_codes(each)[0]) for each in values])
        order = [at for at in np.argsort(-signals, kind="stable") if roles[at] != "pair"]
        strongest = [values[at] for at in order[:_MOST_COLUMNS]]
        # Where no column says anything, the booster would only learn noise.
        is_learnable = signals.max(initial=0) > _CLEAR_SIGNAL
        if is_learnable:
            predicted = np.array([_boosted(strongest, each) for each in residuals.values])
            residuals.values[:] -= predicted
        categories = [each.astype(np.int64) for each in strongest if each.dtype.kind != "f"]
        residuals.subtract_means(categories)
        left = residuals.values
        if is_learnable:
            slopes = left * predicted / (predicted.std(axis=1, keepdims=True) + 1e-30)
            left = np.vstack([left, slopes - slopes.mean(axis=1, keepdims=True)])
        some = _evenly_spaced(len(residuals.rows))
        for_bins = Residuals(residuals.rows[some], residuals.half[some], left[:, some])
        plain = [Term(names[at]) for at in order[:_MOST_COLUMNS] if roles[at] == "plain"]
        return cls(plain, residuals, for_bins)


_screens: WeakKeyDictionary[Labels, Screen] = WeakKeyDictionary()
_making = KeyedLocks()


def screen_for(table: Table, labels: Labels) -> Screen:
    """Made once for all the families of a fold."""
    with _making[id(labels)]:
        if labels not in _screens:
            _screens[labels] = Screen.of(table, labels)
    return _screens[labels]


def booster_class() -> type:
    """Imported late, since that takes a second."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    return HistGradientBoostingRegressor


def _boosted(columns: list[np.ndarray], outcome: np.ndarray) -> np.ndarray:
    x = np.column_stack([_as_number(each, outcome) for each in columns])
    some = _evenly_spaced(len(x))
    booster = booster_class()(
        learning_rate=0.3,
        max_iter=25,
        max_leaf_nodes=int(np.clip(len(some) // 1_500, 4, 24)),
        min_samples_leaf=30,
        max_bins=63,
        early_stopping=False,
    )
    with threadpool_limits(1, "openmp"):
        return booster.fit(x[some], outcome[some]).predict(x)


def _as_number(values: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """A category with many rows for each value is replaced by its mean outcome."""
    if values.dtype.kind == "f":
        return np.nan_to_num(values, nan=float(np.finfo(np.float32).min))
    return smoothed_means(values, outcome) if values.max() * _ROWS_A_LEVEL < len(values) else values


def _evenly_spaced(rows: int) -> np.ndarray:
    return np.linspace(0, rows - 1, min(rows, _ROWS_FOR_BINS)).astype(np.int64)
