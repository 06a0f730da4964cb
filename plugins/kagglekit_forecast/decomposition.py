"""A level for each series, times effects that are pooled over series."""

import numpy as np

from kagglekit import Context, Rows, Table
from kagglekit_forecast import factors
from kagglekit_forecast.base import Forecaster
from kagglekit_forecast.effects import Effect
from kagglekit_forecast.grids import precision, trend
from kagglekit_forecast.history import series_of
from kagglekit_forecast.knobs import K
from kagglekit_forecast.level import Level
from kagglekit_forecast.scale import Scale


class Decomposition(Forecaster):
    defaults = {"boost": False, "sweeps": 3, "multiplicative": True}

    def learn(self, rows: Rows, context: Context) -> None:
        history, timeline = self.history, self.history.timeline
        self.scale = Scale(history, rows, context, self.params["multiplicative"])
        grid = self.scale.forward(history.values)
        series = series_of(rows.table)
        used = ~np.isnan(grid[series.number, series.step])
        table = rows.table if used.all() else rows.table.take(used)
        series = series_of(table)
        number, step = series.number.astype(np.intp), series.step
        target = grid[number, step].astype(np.float64)
        weight = precision(grid)[number].astype(np.float64)
        if K.get("hl"):
            weight *= 0.5 ** ((history.steps - step) / (K["hl"] * history.steps))
        cycles = factors.cycles(history)
        columns, groupings = factors.columns(table, history)
        yearly = list(factors.yearly(table, history))
        distinct = {}
        count = len(grid)
        for groups in [np.zeros(count), *history.keys.T, *groupings, np.arange(count)]:
            _, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
            distinct[first[inverse][history.known].tobytes()] = inverse
        groupings = sorted(distinct.values(), key=np.max)
        crossed = [c.crossed(cycles[-1]) for c in columns if cycles and c.size <= 5]
        all_factors = [
            *cycles,
            *[c for c in columns if c.size <= 5],
            *yearly,
            *[c for c in columns if c.size > 5],
            *crossed,
        ]
        codes = {f: f.codes(table).astype(np.int16) for f in all_factors}
        block = timeline.year / 3 if 0 < timeline.year < history.steps else history.steps / 4
        halves = {0: (step // block % 2).astype(np.intp)}
        if yearly:
            year = factors.year_and_place(table, history.steps)[0]
            halves |= {n: year // n % 2 for n in (1, 2)}
        window = (
            round(timeline.year)
            if yearly
            else max(4 * max(timeline.cycles, default=1), history.steps // 8)
        )
        effects = [
            Effect(f, g)
            for g in groupings
            for f in all_factors
            if f.size * (g.max() + 1) <= 4 * len(step) + 1000
        ]
        left, level = target.copy(), np.zeros(len(step))
        for sweep in range(self.params["sweeps"]):
            left += level
            grid[number, step] = left
            level = trend(grid, window)[number, step]
            left -= level
            kept, dead = [], set()
            for effect in effects:
                f = effect.factor
                gain = effect.refit(left, weight, number, codes[f], halves[f.years])
                total = weight @ left**2
                if K.get("v") and sweep == self.params["sweeps"] - 1:
                    print(f.name, effect.groups.max() + 1, round(gain / total, 4))
                if gain > K.get("min", 1e-3) * total:
                    kept.append(effect)
                else:
                    left += effect.at(number, codes[f])
            effects = kept
        self.effects = effects
        grid[number, step] = left + level
        self.level = Level(grid, self.scale, timeline.horizon, context.seed)

    def forecast(self, table: Table) -> np.ndarray:
        series = series_of(table)
        total = self.level.forecast(series.number, series.step)
        codes = {f: f.codes(table) for f in {e.factor for e in self.effects}}
        for effect in self.effects:
            total += effect.at(series.number, codes[effect.factor])
        return self.scale.inverse(total, series.number)
