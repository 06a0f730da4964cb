"""Models for forecasts, which learn from each series' own history."""

from kagglekit_forecast.decomposition import Decomposition
from kagglekit_forecast.ets import ExponentialSmoothing
from kagglekit_forecast.naive import LastValue, SeasonalNaive
from kagglekit_forecast.smoothed import SmoothedSeasonal

__all__ = [
    "Decomposition",
    "ExponentialSmoothing",
    "LastValue",
    "SeasonalNaive",
    "SmoothedSeasonal",
]
