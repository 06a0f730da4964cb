"""Lags and windows of the target, as changes from a level that was known at the origin."""

import numpy as np
import polars as pl

from kagglekit.contracts.feature import Column, Frame
from kagglekit.contracts.past import Past
from kagglekit.contracts.series import LEVEL, LEVEL_REMAINDER, SCALE, Series, Timeline
from kagglekit.contracts.shocks import without_shocks
from kagglekit.contracts.table import Table
from kagglekit.features.forecast.conditions import conditional_means, find_conditions, states_of
from kagglekit.features.forecast.level import Changes, best_summary, default_level, filled, level_of
from kagglekit.features.forecast.origins import (
    earliest_values,
    forecast_past,
    history_of,
    series_of,
    training_past,
)
from kagglekit.features.forecast.summaries import Named, summarize
from kagglekit.features.forecast.trends import spread, trends, zero_shares
from kagglekit.features.target.labels import Labels
from kagglekit.features.target.out_of_fold import CrossFitted


class History(CrossFitted):
    """The past of each series and of its groups. Its best summary is the level."""

    name = "history"
    version = 2

    def cross_fit(self, rows: Frame, labels: Labels) -> list[list[np.ndarray]]:
        whole = labels.whole or labels
        table, series = _encoded(rows), series_of(rows).take(labels.rows)
        timeline, earlier = series.timeline, series_of(rows).take(whole.rows)
        self.offsets_ = earlier.offsets(whole.y)
        y = labels.y - self.offsets_[series.number]
        change = Changes(0.0) if self.offsets_.any() else Changes.of(y, timeline)
        self.history_ = history_of(earlier, whole.y - self.offsets_[earlier.number])
        self.history_["grid"], is_shock = without_shocks(self.history_["grid"], timeline)
        self.floor_ = change.floor
        self.has_zeros_, self.median_ = bool(np.mean(y == 0) > 0.01), float(np.median(y))
        past = training_past(self.history_, series)
        summaries = summarize(past, timeline, self.floor_)
        changes = change(y, default_level(summaries, timeline))
        self.conditions_ = {
            name: earlier.grid(states_of(table, name)[whole.rows])
            for name in find_conditions(table, labels.rows, series, changes)
        }
        summaries |= self._conditional(past, timeline, table, labels.rows)
        self.level_ = best_summary(summaries, y, timeline, self.floor_)
        level = level_of(summaries, self.level_, past, timeline)
        level[is_shock[series.step]] = np.nan
        # Rows with no level don't train, but some rows must.
        if np.isnan(level).all():
            level = filled(level, self.median_)
        return [list(self._columns(past, series, summaries, level).values())]

    def transform(self, rows: Frame) -> list[Column]:
        series = series_of(rows)
        past, timeline = forecast_past(self.history_, series), series.timeline
        summaries = summarize(past, timeline, self.floor_)
        summaries |= self._conditional(past, timeline, _encoded(rows), slice(None))
        level = level_of(summaries, self.level_, past, timeline)
        # `predict` may ask for a time before a series began.
        if (early := np.isnan(summaries["last value"])).any():
            level[early] = filled(earliest_values(self.history_, series.take(early)), level[early])
        columns = self._columns(past, series, summaries, filled(level, self.median_))
        return [Column(name, pl.Series(each), "number", "target") for name, each in columns.items()]

    def _conditional(
        self, past: Past, timeline: Timeline, table: Table, rows: np.ndarray | slice
    ) -> Named:
        made: Named = {}
        for column, earlier in self.conditions_.items():
            means = conditional_means(past, timeline, earlier, states_of(table, column)[rows])
            made |= {f"{name}, same {column}": values for name, values in means.items()}
        return made

    def _columns(self, past: Past, series: Series, summaries: Named, level: np.ndarray) -> Named:
        timeline, change, scale = series.timeline, Changes(self.floor_), np.ones(len(level))
        if self.floor_:
            level = np.maximum(level, 0)
            scale = level + self.floor_
        return {
            **self._level_columns(level, series),
            SCALE: scale,
            "horizon": past.horizon,
            "steps since the last value": past.age(),
            **{name: change(values, level) for name, values in summaries.items()},
            **trends(past, timeline, change),
            **spread(past, timeline, scale),
            **(zero_shares(past, timeline) if self.has_zeros_ else {}),
        }

    def _level_columns(self, level: np.ndarray, series: Series) -> Named:
        if not self.offsets_.any():
            return {LEVEL: level}
        exact = level + self.offsets_[series.number]
        rounded = exact.astype(np.float32)
        return {LEVEL: rounded, LEVEL_REMAINDER: exact - rounded}


def _encoded(rows: Frame) -> Table:
    assert rows.encoded is not None
    return rows.encoded
