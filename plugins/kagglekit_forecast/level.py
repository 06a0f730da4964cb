"""Carries a series without seasons forward, by a mix of exponential smoothers."""

from collections.abc import Iterator

import numpy as np

from kagglekit_forecast.grids import changes, filled, mean, ratio
from kagglekit_forecast.scale import Scale

BACKTEST_SERIES = 1500
BACKTEST_CASES = 15_000
# The relative gain, times the number of independent forecasts, that random walks show by chance.
LUCK = 8.0


class Level:
    """Smoothers from the last value to the long mean, each flat and with drift, as in Theta.

    Their weights change with the horizon. They are pooled over series, and chosen by forecasting
    from many origins inside the history. With `fades`, zero is among the members too.
    """

    def __init__(
        self, grid: np.ndarray, scale: Scale, horizon: int, seed: int, fades: bool = False
    ) -> None:
        self.by_step = np.ascontiguousarray(grid.T, np.float32)
        self.fades = fades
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
        self.weights = self._backtest(sample, scale, random)

    def forecast(
        self, number: np.ndarray, step: np.ndarray, origin: np.ndarray | None = None
    ) -> np.ndarray:
        """From what is known at `origin`; by default, at the step before."""
        members, ahead = self.members(number, step, step - 1 if origin is None else origin)
        total = np.zeros(len(step))
        for member, weights in zip(members, self.weights.T, strict=True):
            if weights.any():
                total += member * np.interp(ahead, self.knots, weights)
        if self.fades:  # Beyond the horizons that the history could try.
            total *= 0.5 ** ((ahead - self.knots[-1]).clip(0) / (4 * self.knots[-1]))
        return total

    def members(
        self, number: np.ndarray, step: np.ndarray, origin: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each smoother's forecast for each row, and how far the row lies from its last value."""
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
        members = [level, level + shared * ahead, level + _slope(level, when) * ahead]
        if self.fades:
            members.append(np.zeros_like(level[:1]))
        return np.vstack(members), ahead[0]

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

    def _backtest(
        self, sample: np.ndarray, scale: Scale, random: np.random.Generator
    ) -> np.ndarray:
        """For each knot, the members' weights. Where nothing can be tried, the last value."""
        steps = len(self.by_step)
        weights = np.zeros((len(self.knots), 3 * len(self.decays) + self.fades))
        weights[:, 0] = 1
        step, column = np.nonzero(~np.isnan(self.by_step[:, sample]))
        values = len(step)
        # Later steps are drawn more often, as they are more like the test.
        count = min(BACKTEST_CASES, 10 * len(step)) * len(self.knots)
        drawn = (len(step) * random.power(2, count)).astype(np.intp)
        step, number = step[drawn], sample[column[drawn]]
        knot = np.arange(len(step)) % len(self.knots)
        origin = step - np.round(self.knots[knot] * random.uniform(0.7, 1.3, len(step))).astype(int)
        members, _ = self.members(number, step, origin)
        errors = (members - self.by_step[step, number]).T
        first = self.first[number]
        fair = origin >= first + (steps - first) // 4
        for index in range(len(self.knots)):
            cases = fair & (knot == index)
            if cases.any():
                tried, cost = errors[cases], scale.cost[number[cases]]
                best, before = _best_mix(tried, cost, scale.power), weights[index]
                new, old = (cost @ np.abs(tried @ mix) ** scale.power for mix in (best, before))
                # Long forecasts of few series overlap, so some mix wins by luck. Leave the
                # shorter horizon's weights only as far as the gain exceeds that luck.
                gain = (old / (new + 1e-30)) ** (2 / scale.power) - 1
                evidence = gain * values / self.knots[index]
                weights[index:] = before + (best - before) * (1 - LUCK / max(evidence, LUCK))
        return weights


def _slope(level: np.ndarray, when: np.ndarray) -> np.ndarray:
    """The long-run slope: from the mean of all values to a smoother of the later ones."""
    return ratio(level[-3] - level[-1], when[-3] - when[-1])


def _typical(slopes: np.ndarray) -> float:
    """The median of the series that have a slope yet."""
    slopes = np.sort(slopes[slopes != 0])
    return slopes[(len(slopes) - 1) // 2 : len(slopes) // 2 + 1].mean() if len(slopes) else 0.0


def _best_mix(errors: np.ndarray, cost: np.ndarray, power: int) -> np.ndarray:
    """Weights that add up to one, with the least absolute or squared error.

    The least errors for weights of any sum point the same way, so one more row in a
    non-negative least squares is enough. Absolute errors are reached by reweighting.
    """
    from scipy.optimize import nnls

    errors, weight = errors.astype(np.float64), cost
    count = errors.shape[1]
    for _ in range(12 if power == 1 else 1):
        gram = errors.T @ (errors * weight[:, None])
        gram = gram / (gram.diagonal().min() + 1e-9 * gram.diagonal().max() + 1e-30)
        root = np.linalg.cholesky(gram + 1e-4 * np.eye(count)).T
        mix = nnls(np.vstack([root, np.ones(count)]), np.eye(count + 1)[-1])[0]
        mix /= mix.sum()
        missed = np.abs(errors @ mix)
        weight = cost / np.maximum(missed, missed.mean() / 20 + 1e-12)
    return mix
