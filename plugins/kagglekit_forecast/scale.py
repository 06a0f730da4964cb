"""The scale on which series of all sizes are alike, and on which their effects add up."""

import numpy as np

from kagglekit import Context, Rows, group_means, without_shocks
from kagglekit_forecast.grids import mean
from kagglekit_forecast.history import History, series_of

# With a larger share of zeros, a logarithm would model little else.
MOST_ZEROS = 0.03
# Added before the logarithm, as a share of the series' size, so that values near 0 are no outliers.
OFFSET = 0.2


class Scale:
    """Each value over its series' size; for a positive target, the logarithm of that."""

    def __init__(self, history: History, rows: Rows, context: Context, log: bool) -> None:
        values, number = history.values, series_of(rows.table).number
        self.power = 1 if context.task.objective == "absolute" else 2
        self.quantile = context.task.quantile
        self.floor = 0 if rows.target.min() >= 0 else -np.inf
        self.size = np.ones(len(values), np.float32)
        self.is_log = self.wants_median_count = False
        if not history.timeline.is_logarithmic:
            size = mean(np.abs(values), axis=1)
            self.size = np.where(size > 0, size, size[size > 0].min(initial=1))
            has_zeros = (values <= 0).sum() > MOST_ZEROS * len(rows)
            # A few small refunds don't make sales a signed target.
            is_signed = -values[values < 0].sum() > 1e-4 * rows.target.sum()
            self.is_log = bool(log and not has_zeros and not is_signed)
            if self.power == 1 and not self.quantile and self.floor == 0 and has_zeros:
                self.wants_median_count = not (rows.target % 1).any()
        self.wants_mean = self.is_log and self.power == 2 and rows.weight is None
        self.cost = self._cost(rows, number)

    def _cost(self, rows: Rows, number: np.ndarray) -> np.ndarray:
        """What the metric charges, in each series, for an error of one unit of this scale."""
        unit = np.abs(rows.target) if self.is_log else self.size.astype(np.float64)[number]
        cost = unit**self.power * (1.0 if rows.weight is None else rows.weight)
        cost = group_means(number, cost, len(self.size), empty=0)
        return cost / cost.max() if cost.any() else np.ones_like(cost)

    def forward(self, history: History) -> np.ndarray:
        """The history on this scale, less its one-off shocks."""
        grid, _ = without_shocks(history.values, history.timeline)
        scaled = grid / self.size[:, None]
        return np.log(np.maximum(scaled, 0) + OFFSET) if self.is_log else scaled

    def inverse(self, values: np.ndarray, number: np.ndarray) -> np.ndarray:
        if self.is_log:
            # Growth that is carried far ahead must not overflow.
            values = np.maximum(np.exp(np.minimum(values, 10)) - OFFSET, 0)
        values = np.maximum(values * self.size[number], self.floor)
        if self.wants_median_count:
            # A Poisson count with a mean below log 2 is more often zero than not.
            values[values < np.log(2)] = 0
        return values
