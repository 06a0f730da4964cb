"""Arithmetic on grids of series by steps, in which NaN is a gap."""

import numpy as np


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """0 where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.inf).astype(top.dtype)


def filled(grid: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(grid), 0, grid)


def mean(grid: np.ndarray, axis: int) -> np.ndarray:
    """0 where there are only gaps."""
    return ratio(filled(grid).sum(axis), (~np.isnan(grid)).sum(axis))


def changes(grid: np.ndarray, lag: int) -> np.ndarray:
    return grid[:, lag:] - grid[:, :-lag]


def moving_average(grid: np.ndarray, width: int) -> np.ndarray:
    """The mean around each step. Windows stay whole at the ends, so no season leaks into them."""
    steps = grid.shape[1]
    width = min(width, steps)
    start = (np.arange(steps) - width // 2).clip(0, steps - width)

    def window_sums(values: np.ndarray) -> np.ndarray:
        total = np.zeros((len(grid), steps + 1), np.float32)
        np.cumsum(values, axis=1, dtype=np.float32, out=total[:, 1:])
        return changes(total, width).take(start, axis=1)

    return ratio(window_sums(filled(grid)), window_sums(~np.isnan(grid)))


def trend(grid: np.ndarray, period: int) -> np.ndarray:
    """What is left of each series without its season: a moving average, sloping at its ends."""
    change = changes(grid, period)
    # A slope that rests on a small part of a season is shrunk.
    slope = filled(change).sum(axis=1) / ((~np.isnan(change)).sum(axis=1) + period / 3) / period
    line = slope.astype(np.float32)[:, None] * np.arange(grid.shape[1], dtype=np.float32)
    return line + moving_average(grid - line, period)


def precision(grid: np.ndarray) -> np.ndarray:
    """How much each series should count in an effect that it shares: noisy ones count less."""
    # Square roots, so that a few seasonal peaks are not taken for noise.
    noise = mean(np.sqrt(np.abs(changes(grid, 1))), axis=1) ** 4
    if not noise.any():
        return np.ones(len(grid), np.float32)
    typical = np.median(noise[noise > 0])
    return typical / (np.where(noise > 0, noise, typical) + typical / 4)
