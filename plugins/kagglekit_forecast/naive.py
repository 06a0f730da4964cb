"""The two baselines of a forecast, which copy an earlier value."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kagglekit import Candidate, ModelError, Plan, Shape, Table
from kagglekit_forecast.base import Forecaster
from kagglekit_forecast.history import series_of


class LastValue(Forecaster):
    """Each series' latest value."""

    portfolio = (Candidate(value=0.3),)

    def forecast(self, table: Table) -> np.ndarray:
        series = series_of(table)
        return self.history.last_value(series.number, series.step)


class SeasonalNaive(Forecaster):
    """The value one season ago. Where there is none, a shorter season's, then the last value.

    `season` is "year" (on the same weekday), "cycle" (such as the week) or a number of steps.
    """

    defaults = {"season": "year"}
    portfolio = (Candidate(value=0.2),)

    def plan(self, shape: Shape) -> Plan:
        season = self.params["season"]
        if season not in ("year", "cycle") and not (isinstance(season, int) and season > 0):
            raise ModelError(f"`season` is {season!r}. Give year, cycle or a number of steps.")
        return super().plan(shape)

    def search_space(self, shape: Shape) -> Mapping[str, Sequence[Any]]:
        return {"season": ["year", "cycle"]}

    def forecast(self, table: Table) -> np.ndarray:
        series, history, season = series_of(table), self.history, self.params["season"]
        periods = sorted(history.timeline.cycles, reverse=True)
        if season == "year" and history.timeline.year:
            periods.insert(0, history.timeline.year_lag)
        elif isinstance(season, int):
            periods.insert(0, season)
        forecast = history.last_value(series.number, series.step)
        for period in reversed(periods):
            found = history.latest(series.number, series.step, period)
            forecast = np.where(np.isnan(found), forecast, found)
        return forecast
