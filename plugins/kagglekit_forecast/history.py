"""The training rows as a grid of series by steps."""

import numpy as np

from kagglekit import ModelError, Rows, Series, Table

NOT_A_FORECAST = (
    "This model needs a forecast: rows that repeat the same keys at regular steps in time. "
    "Use another model, such as `lightgbm`."
)


def series_of(table: Table) -> Series:
    if table.series is None:
        raise ModelError(NOT_A_FORECAST)
    return table.series


class History:
    """What each series did at each step. Rows that the metric gives no weight count as gaps.

    For each series: `known` says whether it has a value, `first` and `last` are the steps of its
    first and last one, and `keys` are its keys' codes.
    """

    def __init__(self, rows: Rows) -> None:
        series = series_of(rows.table)
        self.timeline = series.timeline
        target = rows.target.astype(np.float32)
        if rows.weight is not None and rows.weight.any():
            target[rows.weight == 0] = np.nan
        self.values = series.grid(target)
        count, self.steps = self.values.shape
        seen = ~np.isnan(self.values)
        self.known = seen.any(axis=1)
        self.first = seen.argmax(axis=1)
        self.last = self.steps - 1 - seen[:, ::-1].argmax(axis=1)
        row = np.zeros(count, np.intp)
        row[series.number] = np.arange(len(rows))
        self.keys = np.where(self.known[:, None], series.keys[row], 0)

    @property
    def spans_a_year(self) -> bool:
        return 2 <= round(self.timeline.year) <= self.steps

    def at(self, number: np.ndarray, step: np.ndarray) -> np.ndarray:
        """The values at these places; NaN in a gap or outside the history."""
        inside = (step >= 0) & (step < self.steps)
        return np.where(inside, self.values[number, step.clip(0, self.steps - 1)], np.nan)

    def latest(self, number: np.ndarray, step: np.ndarray, period: int = 1) -> np.ndarray:
        """The latest value a whole number of periods before each step, or NaN."""
        step = step - period * np.maximum(1, -((self.last[number] - step) // period))
        found = np.full(len(step), np.nan)
        waiting = np.flatnonzero(self.known[number])
        while len(waiting := waiting[step[waiting] >= self.first[number[waiting]]]):
            found[waiting] = self.values[number[waiting], step[waiting]]
            waiting = waiting[np.isnan(found[waiting])]
            step[waiting] -= period
        return found

    def last_value(self, number: np.ndarray, step: np.ndarray) -> np.ndarray:
        """The latest value before each step; before a series began, its first."""
        found = self.latest(number, step)
        return np.where(np.isnan(found), self.values[number, self.first[number]], found)
