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


def moving_average(grid: np.ndarray, width: int) -> np.ndarray:
    """The mean around each step. Windows stay whole at the ends, so no season leaks into them."""
    steps = grid.shape[1]
    width = min(width, steps)
    start = (np.arange(steps) - width // 2).clip(0, steps - width)

    def window_sums(values: np.ndarray) -> np.ndarray:
        total = np.zeros((len(grid), steps + 1), np.float32)
        np.cumsum(values, axis=1, dtype=np.float32, out=total[:, 1:])
        return (total[:, width:] - total[:, :-width]).take(start, axis=1)

    return ratio(window_sums(filled(grid)), window_sums(~np.isnan(grid)))


def trend(grid: np.ndarray, period: int) -> np.ndarray:
    """What is left of each series without its season: a moving average, sloping at its ends."""
    change = grid[:, period:] - grid[:, :-period]
    slope = filled(change).sum(axis=1) / ((~np.isnan(change)).sum(axis=1) + period / 16) / period
    line = slope.astype(np.float32)[:, None] * np.arange(grid.shape[1], dtype=np.float32)
    return line + moving_average(grid - line, period)


def precision(grid: np.ndarray) -> np.ndarray:
    """How much each series should count in an effect that it shares: noisy ones count less."""
    noise = mean(np.diff(grid, axis=1) ** 2, axis=1)
    if not noise.any():
        return np.ones(len(grid), np.float32)
    typical = np.median(noise[noise > 0])
    return typical / (np.where(noise > 0, noise, typical) + typical / 4)


def place_in_season(step: np.ndarray, period: float, end: int) -> tuple[np.ndarray, np.ndarray]:
    """How many seasons before the step `end` each step's began, and its place in that season."""
    back = np.ceil((end - step - 0.5) / period)
    place = step - end + np.round(back * period)
    return back.astype(np.intp), place.astype(np.intp).clip(0, round(period) - 1)


def shrunk_means(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each cell's mean, pulled to zero as far as the two halves of the data (axis 0) disagree.

    What the halves share is the effects' variance, and how they differ is the noise. Unlike a
    count of rows, this is not fooled by one odd day that a thousand series have in common.
    """
    first, second = ratio(sums, counts)
    total = counts.sum(axis=0)
    overlap = ratio(counts[0] * counts[1], total)
    signal = (overlap * first * second).sum()
    if signal <= 0:
        return np.zeros_like(first)
    noise = (overlap**2 * (first - second) ** 2).sum()
    return ratio(sums.sum(axis=0), total + noise / signal)


class Season:
    """A pattern that repeats: what all series share, and what each adds to it."""

    def __init__(self, grid: np.ndarray, period: float, memory: float = 0.0) -> None:
        self.period, self.end = period, grid.shape[1]
        back, place = place_in_season(np.arange(self.end), period, self.end)
        left = grid - trend(grid, round(period))
        values, seen = filled(left), ~np.isnan(left)
        sums, counts = np.zeros((2, 2, len(grid), round(period)), np.float32)
        for season in np.unique(back):
            steps = np.flatnonzero(back == season)
            weight = 0.5 ** (season / memory) if memory else 1.0
            sums[season % 2][:, place[steps]] += weight * values[:, steps]
            counts[season % 2][:, place[steps]] += weight * seen[:, steps]
        weight = precision(grid)[:, None]
        sums, counts = sums * weight, counts * weight
        shared = shrunk_means(sums.sum(axis=1), counts.sum(axis=1))
        self.pattern = shared + shrunk_means(sums - shared * counts, counts)

    def at(self, number: np.ndarray | slice, step: np.ndarray) -> np.ndarray:
        return self.pattern[number, place_in_season(step, self.period, self.end)[1]]


def remove_seasons(grid: np.ndarray, periods: list[float], memory: float) -> list[Season]:
    """Takes each season that the history repeats out of the grid, in place."""
    seasons = []
    for period in periods:
        if 2 <= period < grid.shape[1]:
            seasons.append(Season(grid, period, memory))
            grid -= seasons[-1].at(slice(None), np.arange(grid.shape[1]))
    return seasons
