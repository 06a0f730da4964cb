"""Exponential smoothing of all series at once."""

from collections.abc import Mapping

import numpy as np

from kagglekit import Candidate, Context, Range, Rows, Shape, Table
from kagglekit_forecast.base import Forecaster
from kagglekit_forecast.history import series_of
from kagglekit_forecast.level import Level
from kagglekit_forecast.scale import Scale
from kagglekit_forecast.seasons import remove_seasons


class ExponentialSmoothing(Forecaster):
    """Smoothed seasons, and a smoothed level with drift. It reads no other column.

    `memory` is the half-life of a season's weight, in seasons.
    """

    defaults = {"memory": 20.0, "yearly": True, "multiplicative": True}
    bounds = {"memory": (0.1, np.inf)}
    seconds_per_row = 4e-7
    portfolio = (Candidate(value=0.8), Candidate({"yearly": False}, 0.3))

    def search_space(self, shape: Shape) -> Mapping[str, Range | list[bool]]:
        either = [True, False]
        return {"memory": Range(2.0, 100.0, log=True), "yearly": either, "multiplicative": either}

    def learn(self, rows: Rows, context: Context) -> None:
        timeline = self.history.timeline
        self.scale = Scale(self.history, rows, context, self.params["multiplicative"])
        grid = self.scale.forward(self.history)
        periods = [*timeline.cycles, timeline.year] if self.params["yearly"] else [*timeline.cycles]
        self.seasons = remove_seasons(grid, periods, self.params["memory"])
        self.level = Level(grid, self.scale, timeline.horizon, context.seed)

    def forecast(self, table: Table) -> np.ndarray:
        series = series_of(table)
        total = self.level.forecast(series.number, series.step)
        for season in self.seasons:
            total += season.at(series.number, series.step)
        total += self.level.correction(series.number, series.step)
        return self.scale.inverse(total, series.number)
