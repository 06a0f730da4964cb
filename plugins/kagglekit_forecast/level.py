"""Carries a series without seasons forward, by a mix of exponential smoothers."""

from collections.abc import Iterator

import numpy as np

from kagglekit_forecast.grids import changes, filled, mean, ratio
from kagglekit_forecast.mixing import Backtest
from kagglekit_forecast.scale import Scale

BACKTEST_SERIES = 1500
BACKTEST_CASES = 15_000


class Level:
    """Smoothers from the last value to the long mean, each flat and with drift, as in Theta.

    Their weights change with the horizon. They are pooled over series, and chosen by forecasting
    from many origins inside the history. With `fades`, zero is among the members too.
    `knots` are the horizons that are backtested, between which the weights are interpolated.
    """

    def __init__(
        self, grid: np.ndarray, scale: Scale, horizon: int, seed: int, fades: bool = False
    ) -> None:
        self.by_step = np.ascontiguousarray(grid.T, np.float32)
        self.fades, self.wants_mean = fades, scale.wants_mean
        self.noise = mean(changes(grid, 1) ** 2, axis=1) / 2
        steps = len(self.by_step)
        seen = ~np.isnan(grid)
        self.first = seen.argmax(axis=1)
        half_lives = np.geomspace(0.7, max(steps / 4, 1), 6)
        self.decays = np.array([0, *0.5 ** (1 / half_lives), 1], np.float32)[:, None]
        random = np.random.default_rng(seed)
        sample = np.sort(random.permutation(np.flatnonzero(seen.any(axis=1)))[:BACKTEST_SERIES])
        self.shared_slope = np.array([_typical(_slope(*state)) for state in self._smooth(sample)])
        span = steps - int(np.median(self.first[sample]))
        self.knots = np.unique(np.geomspace(1, max(1, min(horizon, span // 2)), 4).round())
        self._choose_weights(sample, scale, random)

    def forecast(
        self, number: np.ndarray, step: np.ndarray, origin: np.ndarray | None = None
    ) -> np.ndarray:
        """From what is known at `origin`; by default, at the step before."""
        members, ahead = self.members(number, step, step - 1 if origin is None else origin)
        total = np.zeros(len(step))
        for member, weights in zip(members, self.weights.T, strict=True):
            if weights.any():
                total += member * np.interp(ahead, self.knots, weights)
        if self.fades:  # Halves again and again beyond the longest backtested horizon.
            total *= 0.5 ** ((ahead - self.knots[-1]).clip(0) / (4 * self.knots[-1]))
        return total

    def correction(self, number: np.ndarray, step: np.ndarray) -> np.ndarray:
        """What to add to a forecast to get the mean or the quantile that the metric wants."""
        if self.wants_mean:
            # The logarithm of a mean exceeds the mean logarithm by half the variance.
            return self.noise[number] / 2
        ahead = step - len(self.by_step) + 1
        return np.interp(ahead, self.knots, self.quantiles) * np.sqrt(self.noise[number])

    def members(
        self, number: np.ndarray, step: np.ndarray, origin: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each member's forecasts, flat ones first, and each row's steps from its last value."""
        origin = origin.clip(0, len(self.by_step) - 1)
        series, column = np.unique(number, return_inverse=True)
        order = np.argsort(origin, kind="stable")
        bounds = np.searchsorted(origin[order], np.arange(len(self.by_step) + 1))
        level, when = np.empty((2, len(self.decays), len(step)), np.float32)
        for now, (levels, whens) in enumerate(self._smooth(series)):
            if len(rows := order[bounds[now] : bounds[now + 1]]):
                level[:, rows], when[:, rows] = levels[:, column[rows]], whens[:, column[rows]]
        ahead = (step - when).clip(0).astype(np.float32)
        shared = self.shared_slope[origin].astype(np.float32)
        flat = [level, np.zeros_like(level[:1])] if self.fades else [level]
        # Beyond the longest backtested horizon, a drift dies away.
        tried = self.knots[-1]
        beyond = (step - origin - tried).clip(0)
        carried = (ahead - beyond - tried * np.expm1(-beyond / tried)).astype(np.float32)
        drifting = [level + shared * carried, level + _slope(level, when) * carried]
        return np.vstack([*flat, *drifting]), ahead[0]

    def _smooth(self, series: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """After each step: each smoother's level, and the mean step of the values behind it."""
        first = self.first[series]
        level = np.tile(self.by_step[first, series], (len(self.decays), 1))
        when = np.tile(first.astype(np.float32), (len(self.decays), 1))
        mass = np.zeros_like(level)
        for now, values in enumerate(self.by_step):
            values = values[series]
            seen = ~np.isnan(values)
            mass *= self.decays
            mass += seen
            gain = seen / np.maximum(mass, 1)
            level += gain * (filled(values) - level)
            when += gain * (now - when)
            yield level, when

    def _backtests(
        self, sample: np.ndarray, scale: Scale, random: np.random.Generator
    ) -> Iterator[tuple[int, Backtest, np.ndarray]]:
        """For each knot with enough history: its index, the errors, and each error's series."""
        step, column = np.nonzero(~np.isnan(self.by_step[:, sample]))
        # Later steps are drawn more often, as they are more like the test.
        count = min(BACKTEST_CASES, 10 * len(step)) * len(self.knots)
        drawn = (len(step) * random.power(2, count)).astype(np.intp)
        step, number = step[drawn], sample[column[drawn]]
        knot = np.arange(len(step)) % len(self.knots)
        origin = step - np.round(self.knots[knot] * random.uniform(0.7, 1.3, len(step))).astype(int)
        members, _ = self.members(number, step, origin)
        errors = (members - self.by_step[step, number]).T
        first = self.first[number]
        is_warm = origin >= first + (len(self.by_step) - first) // 4
        for place in range(len(self.knots)):
            if (cases := is_warm & (knot == place)).any():
                whose = number[cases]
                yield place, Backtest(errors[cases], scale.cost[whose], scale.power), whose

    def _choose_weights(
        self, sample: np.ndarray, scale: Scale, random: np.random.Generator
    ) -> None:
        """Start from the last value, and at each knot move as far as its backtest justifies."""
        grid = self.by_step[:, sample].T
        flat_count = len(self.decays) + self.fades
        each_alone = np.eye(flat_count + 2 * len(self.decays))
        flat = each_alone[0]
        self.weights = np.tile(flat, (len(self.knots), 1))
        self.quantiles = np.zeros(len(self.knots))
        for place, backtest, whose in self._backtests(sample, scale, random):
            ahead = int(self.knots[place])
            independent = np.count_nonzero(~np.isnan(grid)) / ahead
            flat = backtest.improved(flat, each_alone[:flat_count], independent)
            # Dropping a shorter horizon's drift needs no evidence, but adding a drift does.
            # Series that move together count as one piece of that evidence.
            kept = backtest.best_of(np.array([flat, self.weights[place]]))
            mix = backtest.improved(kept, each_alone, independent / _moving_as_one(grid, ahead))
            self.weights[place:] = mix
            if scale.quantile:
                missed = ratio(-backtest.errors @ mix, np.sqrt(self.noise[whose]))
                self.quantiles[place:] = np.quantile(missed, scale.quantile)


def _moving_as_one(grid: np.ndarray, lag: int) -> float:
    """How many of the series count as one, since they change alike over that many steps."""
    moves = changes(grid, lag)
    moves = filled(moves - mean(moves, axis=1)[:, None])
    moves = ratio(moves, np.sqrt((moves**2).sum(axis=1, keepdims=True)))
    return max(1.0, float((moves.sum(axis=0) ** 2).sum()) / len(grid))


def _slope(level: np.ndarray, when: np.ndarray) -> np.ndarray:
    """The long-run slope: from the mean of all values to a smoother of the later ones."""
    return ratio(level[-3] - level[-1], when[-3] - when[-1])


def _typical(slopes: np.ndarray) -> float:
    """The median of the series that have a slope yet."""
    slopes = np.sort(slopes[slopes != 0])
    return slopes[(len(slopes) - 1) // 2 : len(slopes) // 2 + 1].mean() if len(slopes) else 0.0
