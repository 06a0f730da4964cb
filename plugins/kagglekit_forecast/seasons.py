"""Patterns that repeat, trusted as far as they have repeated."""

from collections.abc import Iterable

import numpy as np

from kagglekit_forecast.grids import filled, precision, ratio, trend


def place_in_season(step: np.ndarray, period: float, end: int) -> tuple[np.ndarray, np.ndarray]:
    """For each step: how many seasons it lies before `end`, and its place in its season."""
    back = np.ceil((end - step - 0.5) / period)
    place = step - end + np.round(back * period)
    return back.astype(np.intp), place.astype(np.intp).clip(0, round(period) - 1)


def shrunk_means(sums: np.ndarray, counts: np.ndarray, keeps_peaks: bool = True) -> np.ndarray:
    """Each cell's mean, pulled to zero as far as the two halves of the data (axis 0) disagree.

    What the halves share is the effects' variance, and how they differ is the noise. Unlike a
    count of rows, this is not fooled by one odd day that a thousand series have in common.
    `keeps_peaks` also trusts a large effect that only one half has seen, such as one Christmas.
    """
    first, second = ratio(sums, counts)
    total, count = sums.sum(axis=0), counts.sum(axis=0)
    overlap = ratio(counts[0] * counts[1], count)
    share = ratio(overlap, overlap.sum())
    signal = (share * first * second).sum()
    if signal <= 1e-15:
        return np.zeros_like(first)
    noise = (share * overlap * (first - second) ** 2).sum()
    agreement = signal / (share * first**2).sum() * signal / (share * second**2).sum()
    # Effects have heavy tails: where most of them repeat, a large one is shrunk less.
    seen_once = ratio(total, count) ** 2 if keeps_peaks else 0
    square = np.where(overlap > 0, first * second, seen_once)
    expected = signal + ratio(np.full_like(count, noise), count)
    variance = signal + agreement * np.maximum(0, square - 3 * expected)
    return ratio(total, count + noise / variance)


class Season:
    """What all series do at each place in a season, and what each adds to that."""

    def __init__(self, grid: np.ndarray, period: float, memory: float) -> None:
        self.period, self.end = period, grid.shape[1]
        back, place = place_in_season(np.arange(self.end), period, self.end)
        residual = grid - trend(grid, round(period))
        values, seen = filled(residual), ~np.isnan(residual)
        sums, counts = np.zeros((2, 2, len(grid), round(period)), np.float32)
        for season in np.unique(back).tolist():
            steps = np.flatnonzero(back == season)
            recency = np.float32(0.5 ** (season / memory))
            sums[season % 2][:, place[steps]] += recency * values[:, steps]
            counts[season % 2][:, place[steps]] += recency * seen[:, steps]
        weight = precision(grid)[:, None]
        sums, counts = sums * weight, counts * weight
        shared = shrunk_means(sums.sum(axis=1), counts.sum(axis=1))
        self.pattern = shared + shrunk_means(sums - shared * counts, counts)

    def at(self, number: np.ndarray | slice, step: np.ndarray) -> np.ndarray:
        return self.pattern[number, place_in_season(step, self.period, self.end)[1]]


def remove_seasons(
    grid: np.ndarray, periods: Iterable[float], memory: float = 20.0
) -> list[Season]:
    """Takes each season that the history repeats out of the grid, in place."""
    seasons = []
    for period in periods:
        if 2 <= period < grid.shape[1]:
            seasons.append(Season(grid, period, memory))
            grid -= seasons[-1].at(slice(None), np.arange(grid.shape[1]))
    return seasons
