"""A user's or an adapter's function of the past as a block."""

import numpy as np
import polars as pl

from kagglekit.contracts.feature import Column, Frame
from kagglekit.contracts.past import Past
from kagglekit.features.forecast.origins import forecast_past, history_of, series_of, training_past
from kagglekit.features.functions import Function
from kagglekit.features.target.labels import Labels
from kagglekit.features.target.out_of_fold import CrossFitted, added_numbers


class PastFunction(Function, CrossFitted):
    """`fn(rows, past)`. It is called once for the training rows and once for the later ones."""

    def cross_fit(self, rows: Frame, labels: Labels) -> list[list[np.ndarray]]:
        training, whole = rows.take(labels.rows), labels.whole or labels
        series = series_of(training, self._title)
        self.history_ = history_of(series_of(rows).take(whole.rows), whole.y)
        made = self._made(training, training_past(self.history_, series))
        self.names_ = made.columns
        return [[column.to_numpy() for column in made]]

    def transform(self, rows: Frame) -> list[Column]:
        made = self._made(rows, forecast_past(self.history_, series_of(rows)))
        blank = pl.Series(np.full(len(rows), np.nan))
        return [
            Column(name, made.get_column(name, default=blank), "number", "target")
            for name in self.names_
        ]

    def _made(self, rows: Frame, past: Past) -> pl.DataFrame:
        return added_numbers(self._call([rows.data], rows, past=past), rows)
