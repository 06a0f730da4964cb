"""Describing a training row as a test row will be: from an origin, at a horizon that test has."""

from typing import Any

import numpy as np

from kagglekit.contracts.feature import Frame
from kagglekit.contracts.past import Past
from kagglekit.contracts.series import Series
from kagglekit.errors import DataError


def series_of(rows: Frame, asker: str = "A feature") -> Series:
    if rows.series is None:
        raise DataError(
            f"{asker} asks for `past`, but these rows form no series. Write it as "
            "fn(rows, train, y), or state the `series` in the competition file."
        )
    return rows.series


def history_of(series: Series, y: np.ndarray) -> dict[str, Any]:
    """What a block must keep of its training rows to give any later row its `Past`."""
    keys = np.zeros((series.timeline.series_count + 1, series.keys.shape[1]), np.int32)
    keys[series.number] = series.keys
    return {"grid": series.grid(y), "keys": keys}


def training_past(history: dict[str, Any], series: Series) -> Past:
    """Each row gets a horizon at random, within what its series' age allows."""
    timeline, grid = series.timeline, history["grid"]
    age = series.step - np.isfinite(grid).argmax(axis=1)[series.number]
    # A gap as long as the history would leave no row with a past.
    shortest = min(timeline.gap, grid.shape[1] // 2) + 1
    longest = np.clip(age - age // 4, shortest, max(timeline.horizon, shortest))
    horizon = np.random.default_rng(0).integers(shortest, longest + 1)
    return _past(history["grid"], history["keys"], series, series.number, series.step - horizon)


def forecast_past(history: dict[str, Any], series: Series) -> Past:
    """The origin is the last training step, or for a row before that the step before its own."""
    grid, keys, number = history["grid"], history["keys"], series.number.copy()
    # A series without a history gets an empty one, but shares that of its keys' groups.
    if (new := np.isnan(grid).all(axis=1)[number]).any():
        added, place = np.unique(series.keys[new], axis=0, return_inverse=True)
        number[new] = len(grid) + place.ravel()
        grid = np.vstack([grid, np.full((len(added), grid.shape[1]), np.nan, np.float32)])
        keys = np.vstack([keys, added])
    return _past(grid, keys, series, number, series.step - 1)


def earliest_values(history: dict[str, Any], series: Series) -> np.ndarray:
    """The first value of each row's series; NaN for a series that has none."""
    grid = history["grid"]
    return grid[series.number, np.isfinite(grid).argmax(axis=1)[series.number]]


def _past(
    grid: np.ndarray, keys: np.ndarray, series: Series, number: np.ndarray, origin: np.ndarray
) -> Past:
    groups = dict(zip(series.timeline.key_names, keys.T, strict=True))
    return Past(grid, number, series.step, origin, groups)
