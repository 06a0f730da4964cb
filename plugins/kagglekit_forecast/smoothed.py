"""Earlier years' profile, cleaned with the help of related series."""

from collections.abc import Mapping

import numpy as np

from kagglekit import Candidate, Context, Range, Rows, Shape, Table
from kagglekit_forecast.base import Forecaster
from kagglekit_forecast.grids import changes, filled, mean, moving_average, precision, trend
from kagglekit_forecast.history import series_of
from kagglekit_forecast.level import Level
from kagglekit_forecast.scale import Scale
from kagglekit_forecast.seasons import remove_seasons

MOST_YEARS = 5


class SmoothedSeasonal(Forecaster):
    """What earlier years did at this time, plus the recent change from them.

    `rank` is the number of patterns kept in each group of related series, `neighbours` the share
    of the steps on either side, and `decay` what a year counts beside the one after it.
    """

    defaults = {"rank": 12, "neighbours": 0.2, "decay": 0.5, "multiplicative": True}
    bounds = {"rank": (1, np.inf), "neighbours": (0, 1), "decay": (0, np.inf)}
    seconds_per_row = 1e-6
    portfolio = (Candidate(value=0.8), Candidate({"multiplicative": False}, 0.8))

    def search_space(self, shape: Shape) -> Mapping[str, Range | list[bool]]:
        return {
            "rank": Range(1, 30, log=True),
            "neighbours": Range(0.0, 0.6),
            "decay": Range(0.1, 1.0),
            "multiplicative": [True, False],
        }

    def learn(self, rows: Rows, context: Context) -> None:
        history, timeline = self.history, self.history.timeline
        self.scale = Scale(history, rows, context, self.params["multiplicative"])
        grid = self.scale.forward(history)
        self.seasons = remove_seasons(grid, timeline.cycles)
        self.centre = mean(grid, axis=1)
        grid -= self.centre[:, None]
        self.strength = 0.0
        # Earlier years are copied without their trend, or it would repeat with no backtest to
        # support it. With under two years, though, the trend can't be told from the season.
        copies_level = history.steps < 2 * timeline.year
        if history.spans_a_year:
            self.clean = self.copied = self._clean(grid, context.seed)
            if not copies_level:
                self.copied = self.clean - trend(self.clean, round(timeline.year))
            profile = self._profile(np.arange(len(grid))[:, None], np.arange(history.steps))
            profile[:, : round(timeline.year)] = np.nan
            self.strength = _strength(grid, profile, self.scale.cost, timeline.year)
            if self.strength:
                # A series seen only in the first year is measured against that year itself.
                once = history.last < round(timeline.year)
                profile[once] = self.copied[once]
                grid -= self.strength * profile
        fades = copies_level and self.strength > 0
        self.level = Level(grid, self.scale, timeline.horizon, context.seed, fades)

    def forecast(self, table: Table) -> np.ndarray:
        number, step = series_of(table).number, series_of(table).step
        total = self.level.forecast(number, step)
        if self.strength:
            total += self.strength * self._profile(number, step)
            # Rows within the first year have no earlier one to copy.
            early = step < round(self.history.timeline.year)
            total[early] = self.clean[number[early], step[early].clip(0)]
        total += self.centre[number]
        for season in self.seasons:
            total += season.at(number, step)
        return self.scale.inverse(total + self.level.correction(number, step), number)

    def _clean(self, grid: np.ndarray, seed: int) -> np.ndarray:
        """The grid without gaps, cut to a low rank within groups and smoothed along time."""
        weight = np.sqrt(precision(grid))[:, None]
        clean = np.zeros_like(grid)
        for group in _related(grid * weight, self.history.keys):
            clean[group] = _low_rank(grid[group] * weight[group], self.params["rank"], seed)
        padded = np.pad(clean / weight, ((0, 0), (1, 1)), mode="edge")
        share = self.params["neighbours"]
        return (1 - share) * padded[:, 1:-1] + share / 2 * (padded[:, :-2] + padded[:, 2:])

    def _profile(self, number: np.ndarray, step: np.ndarray) -> np.ndarray:
        """The weighted mean of the same time in earlier years."""
        year, steps = self.history.timeline.year, self.history.steps
        nearest = np.maximum(1, np.ceil((step - steps + 0.5) / year))
        total, weights = np.zeros((2, 1), np.float32)
        for older in range(min(MOST_YEARS, int(steps / year) + 1)):
            then = step - np.floor((nearest + older) * year + 0.5).astype(np.intp)
            weight = (self.params["decay"] ** older * (then >= 0)).astype(np.float32)
            total = total + weight * self.copied[number, then.clip(0, steps - 1)]
            weights = weights + weight
        return total / np.maximum(weights, 1e-9)


def _related(grid: np.ndarray, keys: np.ndarray) -> list[np.ndarray]:
    """The series in groups, by the key whose groups move most alike; else in one group."""
    values = filled(grid)

    def likeness(groups: list[np.ndarray]) -> float:
        """The covariance of each series with the others in its group, summed."""
        blocks = (values[group] for group in groups if len(group) > 1)
        return sum(((b.sum(axis=0) ** 2).sum() - (b**2).sum()) / (len(b) - 1) for b in blocks)

    choices = [[np.arange(len(grid))]]
    for codes in keys.T:
        order = np.argsort(codes, kind="stable")
        choices.append(np.split(order, np.flatnonzero(np.diff(codes[order])) + 1))
    return max(choices, key=likeness)


def _low_rank(block: np.ndarray, rank: int, seed: int) -> np.ndarray:
    """The block's strongest patterns, by subspace iteration. Each round fills the gaps anew."""
    gaps = np.isnan(block)
    rank = min(rank, max(1, len(block) // 3))
    # Steps that no series has seen start from the steps around them.
    seen = np.flatnonzero(~gaps.all(axis=0))
    if not len(seen):
        return np.zeros_like(block)
    shared = mean(block, axis=0)
    around = moving_average(shared[None, seen], len(seen) // 50 + 1)[0]
    estimate = np.interp(np.arange(block.shape[1]), seen, around).astype(np.float32)
    estimate[seen] = shared[seen]
    basis = np.random.default_rng(seed).standard_normal((block.shape[1], rank), np.float32)
    for _ in range(5):
        whole = np.where(gaps, estimate, block)
        basis = np.linalg.qr(whole.T @ (whole @ basis))[0]
        estimate = whole @ basis @ basis.T
    return estimate


def _strength(grid: np.ndarray, profile: np.ndarray, cost: np.ndarray, year: float) -> float:
    """How much of the profile to use: none unless its ups and downs have come again."""
    weight, lag = precision(grid) * cost, max(1, round(year / 8))
    moves = changes(np.where(np.isnan(profile), np.nan, grid), lag)
    expected = changes(np.where(np.isnan(grid), np.nan, profile), lag)
    moves, expected = (filled(each - mean(each, axis=1)[:, None]) for each in (moves, expected))
    slope = weight @ (moves * expected).sum(axis=1) / (weight @ (expected**2).sum(axis=1) + 1e-12)
    # Until enough of the year has come twice, guess that it will unless the series wander:
    # a random walk's changes grow with the root of their length.
    short = max(1, round(year / 52))
    near, far = (weight @ mean(np.abs(changes(grid, n)), axis=1) for n in (short, 6 * short))
    guess = 0.7 if 0 < far < 0.65 * np.sqrt(6) * near else 0
    trust = np.clip(2 * (grid.shape[1] - year - lag) / year, 0, 1)
    # Noise in the profile flattens the slope, so a slope of under 0.5 gets full strength.
    return float(np.clip(3 * (trust * slope + (1 - trust) * guess - 0.1), 0, 1))
