"""What the forecasters share: their place in `auto`, and an answer for a series that is new."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real

import numpy as np

from kagglekit import Candidate, Context, Model, ModelError, Plan, Rows, Shape, Table, group_means
from kagglekit_forecast.history import NOT_A_FORECAST, History, series_of


class Forecaster(Model):
    """A model of series. For a series with no history, its keys answer instead."""

    reads_history = True
    seconds_per_row = 5e-8
    portfolio: Sequence[Candidate] = ()
    bounds: Mapping[str, tuple[float, float]] = {}
    """For each parameter that is a number, its least and its greatest value."""

    def learn(self, rows: Rows, context: Context) -> None:
        """Fit whatever is needed beyond `self.history`."""

    @abstractmethod
    def forecast(self, table: Table) -> np.ndarray:
        """One value a row. For a series with no history, any value will do."""

    def fit(self, rows: Rows, context: Context) -> None:
        series = series_of(rows.table)
        self.offsets = series.offsets(rows.target)
        rows = replace(rows, target=rows.target - self.offsets[series.number])
        self.history = History(rows)
        self.newcomers = KeyLevels(self.history)
        self.learn(rows, context)

    def predict(self, table: Table) -> np.ndarray:
        forecast = self.forecast(table).astype(np.float64)
        series = series_of(table)
        new = ~self.history.known[series.number]
        forecast[new] = self.newcomers.predict(series.keys[new])
        return forecast + self.offsets[series.number]

    def plan(self, shape: Shape) -> Plan:
        if shape.timeline is None:
            raise ModelError(NOT_A_FORECAST)
        if shape.task.classes:
            raise ModelError("This model forecasts numbers, not classes. Use `lightgbm`.")
        self._check_params()
        return Plan(seconds=self.seconds_per_row * (shape.rows + shape.rows_to_predict))

    def candidates(self, shape: Shape) -> Sequence[Candidate]:
        return [] if shape.timeline is None or shape.task.classes else self.portfolio

    def _check_params(self) -> None:
        for name, default in self.defaults.items():
            value = self.params[name]
            if isinstance(default, bool) and not isinstance(value, bool):
                raise ModelError(f"{name} must be true or false, not {value!r}.")
        for name, (least, most) in self.bounds.items():
            value, is_whole = self.params[name], isinstance(self.defaults[name], int)
            is_number = isinstance(value, Integral if is_whole else Real)
            if not (is_number and least <= value <= most):
                wanted = f"{'a whole number' if is_whole else 'a number'} from {least}"
                wanted += f" to {most}" if most < np.inf else ""
                raise ModelError(f"{name} must be {wanted}, not {value!r}.")


class KeyLevels:
    """The recent level of a series as its keys suggest it, such as a store's times a product's."""

    def __init__(self, history: History) -> None:
        known = np.flatnonzero(history.known)
        window = np.arange(max(history.timeline.cycles, default=1))
        levels = np.nanmean(history.at(known[:, None], history.last[known, None] - window), axis=1)
        levels = levels.astype(np.float64)
        self.range = levels.min(), levels.max()
        self.multiplies = levels.min() > 0 and not history.timeline.is_logarithmic
        residual = np.log(levels) if self.multiplies else levels
        self.mean = residual.mean()
        residual = residual - self.mean
        self.effects = []
        for codes in history.keys[known].T:
            size = codes.max() + 2  # The last place is for values that training never saw.
            effect = group_means(codes, residual, size, empty=0)
            residual = residual - effect[codes]
            self.effects.append(effect)

    def predict(self, keys: np.ndarray) -> np.ndarray:
        level = np.full(len(keys), self.mean)
        for effect, codes in zip(self.effects, keys.T, strict=True):
            level += effect.take(codes, mode="clip")
        return np.clip(np.exp(level) if self.multiplies else level, *self.range)
