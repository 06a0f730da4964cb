"""The scale on which series of all sizes are alike, and on which their effects add up."""

import numpy as np

from kagglekit import Context, Rows
from kagglekit_forecast.grids import mean, ratio
from kagglekit_forecast.history import History, series_of
from kagglekit_forecast.knobs import K

# With more zeros or negative values than this, a logarithm would model mostly them.
MOST_ZEROS = 0.03


class Scale:
    """Each value over its series' size; for a positive target, the logarithm of that."""

    def __init__(self, history: History, rows: Rows, context: Context, log: bool = True) -> None:
        values, number = history.values, series_of(rows.table).number
        self.power = 1 if context.task.objective == "absolute" else 2
        self.size = np.ones(len(values), np.float32)
        self.is_log = False
        self.offset = K.get("offset", 0.05)
        self.floor = 0 if np.nanmin(values) >= 0 else -np.inf
        self.wants_median_count = False
        if not history.timeline.is_logarithmic:
            size = mean(np.abs(values), axis=1)
            self.size = np.where(size > 0, size, size[size > 0].min(initial=1)).astype(np.float32)
            is_positive = (values <= 0).sum() <= MOST_ZEROS * len(rows)
            self.is_log = log and is_positive and bool(np.nanmin(values.T / self.size) > -np.inf)
            if self.power == 1 and self.floor == 0 and not is_positive:
                self.wants_median_count = not (rows.target % 1).any()
        # What the metric charges for an error of one unit of this scale, in each series.
        unit = np.abs(rows.target) if self.is_log else self.size[number]
        cost = unit**self.power * (1.0 if rows.weight is None else rows.weight)
        cost = ratio(
            np.bincount(number, cost, len(values)), np.bincount(number, cost > 0, len(values))
        )
        self.cost = cost / cost.max() if cost.any() else np.ones(len(values))

    def forward(self, grid: np.ndarray) -> np.ndarray:
        scaled = grid / self.size[:, None]
        return np.log(np.maximum(scaled, 0) + self.offset) if self.is_log else scaled

    def inverse(self, values: np.ndarray, number: np.ndarray) -> np.ndarray:
        if self.is_log:
            # Growth carried far ahead must not overflow.
            values = np.maximum(np.exp(np.minimum(values, 10)) - self.offset, 0)
        values = np.maximum(values * self.size[number], self.floor)
        if self.wants_median_count:
            # A Poisson count with a mean below log 2 is more often zero than not.
            values[values < np.log(2)] = 0
        return values
