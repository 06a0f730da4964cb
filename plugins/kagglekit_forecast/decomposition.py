"""A level for each series, times effects that are pooled over series."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kagglekit import Candidate, Context, Plan, Range, Rows, Shape, Table
from kagglekit_forecast import factors
from kagglekit_forecast.base import Forecaster
from kagglekit_forecast.effects import backfit, possible_effects
from kagglekit_forecast.history import series_of
from kagglekit_forecast.level import Level
from kagglekit_forecast.scale import Scale

MOST_BOOSTED_ROWS = 300_000
FEWEST_BOOSTED_ROWS = 200
# The members of `Level` that the booster sees: the last value, a quick and a slow smoother, and
# the mean of all values.
SHOWN_SMOOTHERS = [0, 2, 4, 7]


class Decomposition(Forecaster):
    """Seasons, holidays and other known columns as shrunk effects, on a smoothed level with drift.

    With `boost`, LightGBM learns for `rounds` what such forecasts miss, if a pilot fit gains.
    `sweeps` is the number of backfitting passes over the effects.
    """

    defaults = {"boost": False, "rounds": 150, "sweeps": 3, "multiplicative": True}
    bounds = {"rounds": (1, np.inf), "sweeps": (0, np.inf)}
    portfolio = (Candidate({"boost": True}, 1.0), Candidate(value=0.4))

    def plan(self, shape: Shape) -> Plan:
        seconds = super().plan(shape).seconds + 0.1 + 3e-6 * shape.rows
        if self.params["boost"]:
            rows = min(shape.rows, MOST_BOOSTED_ROWS) + shape.rows_to_predict
            seconds += 0.2 + 1.2e-7 * self.params["rounds"] * rows
        return Plan(seconds)

    def candidates(self, shape: Shape) -> Sequence[Candidate]:
        # On many rows there is seldom time for both, and the boosted one holds the plain one.
        return super().candidates(shape)[: 1 if shape.rows > MOST_BOOSTED_ROWS else 2]

    def search_space(self, shape: Shape) -> Mapping[str, Range | Sequence[Any]]:
        return {
            "boost": [False, True],
            "rounds": Range(30, 600, log=True),
            "sweeps": Range(1, 6),
            "multiplicative": [True, False],
        }

    def learn(self, rows: Rows, context: Context) -> None:
        history = self.history
        self.scale = Scale(history, rows, context, self.params["multiplicative"])
        grid = self.scale.forward(history)
        series = series_of(rows.table)
        target = grid[series.number, series.step]
        counted = ~np.isnan(target)
        table = rows.table if counted.all() else rows.table.take(counted)

        cycles, yearly = factors.cycles(history), factors.yearly(table, history)
        columns, groupings = factors.columns(table, history)
        # A flag may act by weekday: a holiday does less on a day that is free anyway.
        crossed = [flag.crossed(c) for flag in columns if flag.is_flag for c in cycles[:1]]
        effects = possible_effects([*cycles, *columns, *yearly, *crossed], groupings, len(table))
        self.effects = backfit(effects, grid, table, history, self.params["sweeps"], context)
        self.level = Level(grid, self.scale, history.timeline.horizon, context.seed)
        self.booster: Any = None
        if self.params["boost"]:
            self.calendar = [*cycles, *yearly[-1:]]
            self.known = factors.known_columns(table, history)
            self._boost(table, target[counted], context)

    def forecast(self, table: Table) -> np.ndarray:
        series = series_of(table)
        level, effects = self.level.forecast(series.number, series.step), self._effects(table)
        total = level + sum(effects.values())
        if self.booster is not None:
            features = self._features(table, level, effects, series.step - 1)
            total += self.booster.predict(features, num_threads=self.threads)
        total += self.level.correction(series.number, series.step)
        return self.scale.inverse(total, series.number)

    def _effects(self, table: Table) -> dict[factors.Factor, np.ndarray]:
        """What each factor adds to each row."""
        number, totals = series_of(table).number, {}
        for factor in dict.fromkeys(effect.factor for effect in self.effects):
            codes = factor.codes(table)
            own = (effect for effect in self.effects if effect.factor is factor)
            totals[factor] = np.sum([each.table[each.cells(number, codes)] for each in own], axis=0)
        return totals

    def _boost(self, table: Table, target: np.ndarray, context: Context) -> None:
        """Learns from rows that are forecast as test rows will be, from an origin before them."""
        from kagglekit_forecast.residuals import boost

        series, timeline = series_of(table), self.history.timeline
        random = np.random.default_rng(context.seed)
        origin = series.step - random.integers(1, max(timeline.horizon, 1) + 1, len(table))
        warm = self.history.first[series.number] + 2 * min(timeline.cycles, default=1)
        rows = np.sort(random.permutation(np.flatnonzero(origin >= warm))[:MOST_BOOSTED_ROWS])
        if len(rows) < FEWEST_BOOSTED_ROWS:
            return
        # Effects of single dates also hold moving holidays and promotions, which the trees learn
        # better, so those effects are dropped if the booster is kept.
        all_effects = self.effects
        self.effects = [effect for effect in all_effects if not effect.factor.is_day_of_year]
        table, origin = table.take(rows), origin[rows]
        number, step = series.number[rows], series.step[rows]
        level, effects = self.level.forecast(number, step, origin), self._effects(table)
        residuals = target[rows] - level - sum(effects.values())
        features, weight = self._features(table, level, effects, origin), self.scale.cost[number]
        self.booster = boost(features, residuals, weight, step, self.params["rounds"], context)
        self.threads = context.threads
        if self.booster is None:
            self.effects = all_effects

    def _features(
        self,
        table: Table,
        level: np.ndarray,
        effects: dict[factors.Factor, np.ndarray],
        origin: np.ndarray,
    ) -> np.ndarray:
        series = series_of(table)
        smoothers, ahead = self.level.members(series.number, series.step, origin)
        numbers, categories = self.known
        columns = [
            table.numbers[:, numbers],
            table.categories[:, categories],
            *(factor.codes(table) for factor in self.calendar),
            *effects.values(),
            sum(effects.values(), np.zeros(len(table))),
            ahead,
            *(smoothers[SHOWN_SMOOTHERS] - level),
            self.scale.size[series.number] if self.scale.is_log else level,
        ]
        return np.column_stack([column.astype(np.float32) for column in columns])
