"""Lags and windows of the target, as changes from a level that was known at the origin."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from kagglekit.contracts.feature import Column, Frame
from kagglekit.contracts.past import Past
from kagglekit.contracts.series import LEVEL, SCALE, Timeline
from kagglekit.contracts.table import Table
from kagglekit.features.forecast.origins import forecast_past, history_of, training_past
from kagglekit.features.target.labels import Labels
from kagglekit.features.target.out_of_fold import CrossFitted

Named = dict[str, np.ndarray]

_ALL_STEPS = 1_000_000
_SEASONS = (1, 4, 13, 52)
_MOST_CONDITIONS = 2
_MOST_STATES = 4
# A column is a condition if its states' mean changes from the level explain this share of them.
_LEAST_EXPLAINED = 0.01
_SAMPLE = 100_000


class History(CrossFitted):
    """The past of each series and of its groups. Its best summary is the level."""

    name = "history"

    def cross_fit(self, rows: Frame, labels: Labels) -> list[list[np.ndarray]]:
        assert rows.encoded is not None and rows.encoded.series
        table = rows.encoded
        series = rows.encoded.series.take(labels.rows)
        self.history_ = history_of(series, labels.y)
        is_positive = np.mean(labels.y >= 0) > 0.98 and labels.y.max() > 0
        # The floor keeps the ratio to a level near 0 within bounds.
        floor = 0.05 * float(np.median(labels.y[labels.y > 0])) if is_positive else 0.0
        self.floor_ = 0.0 if series.timeline.is_logarithmic else floor
        self.has_zeros_ = bool(np.mean(labels.y == 0) > 0.01)
        past = training_past(self.history_, series)
        summaries = _summaries(past, series.timeline, self.floor_)
        self.conditions_: list[dict[str, Any]] = []
        for is_number, column in _conditions(
            table, labels, self._change(labels.y, _fallback(summaries))
        ):
            states = _states(table, is_number, column)[labels.rows]
            self.conditions_.append(
                {"is_number": is_number, "column": column, "grid": series.grid(states)}
            )
        summaries |= self._conditional(past, table, labels.rows)
        self.level_ = _best(summaries, labels.y, self.floor_, _too_recent(series.timeline))
        return [list(self._columns(past, summaries, series.timeline).values())]

    def transform(self, rows: Frame) -> list[Column]:
        assert rows.encoded is not None and rows.encoded.series
        past, timeline = (
            forecast_past(self.history_, rows.encoded.series),
            rows.encoded.series.timeline,
        )
        summaries = _summaries(past, timeline, self.floor_)
        summaries |= self._conditional(past, rows.encoded, slice(None))
        columns = self._columns(
            past, summaries, timeline, last_resort=np.nanmedian(self.history_["grid"])
        )
        return [Column(name, pl.Series(each), "number", "target") for name, each in columns.items()]

    def _conditional(self, past: Past, table: Table, rows: np.ndarray | slice) -> Named:
        """Means over the earlier steps that were in the row's state, such as on promotion."""
        assert table.series
        made: Named = {}
        for condition in self.conditions_:
            is_number, column = condition["is_number"], condition["column"]
            name = (table.number_names if is_number else table.category_names)[column]
            states = _states(table, is_number, column)[rows]
            for state in np.unique(condition["grid"][~np.isnan(condition["grid"])]):
                alike = past.within(condition["grid"] == state)
                for label, values in _long_means(alike, table.series.timeline):
                    blank = np.full(len(states), np.nan, np.float32)
                    made[f"{label}, same {name}"] = np.where(
                        states == state, values, made.get(f"{label}, same {name}", blank)
                    )
        return made

    def _columns(
        self, past: Past, summaries: Named, timeline: Timeline, last_resort: float = np.nan
    ) -> Named:
        level = _filled(summaries[self.level_], _fallback(summaries))
        for key in (*timeline.key_names[::-1], None):
            if np.isnan(level).any():
                level = _filled(level, past.by(key).mean(_ALL_STEPS))
        level = np.nan_to_num(level, nan=last_resort)
        if self.floor_:
            level = np.maximum(level, 0)
        made = {LEVEL: level, SCALE: level + self.floor_ if self.floor_ else np.ones(len(level))}
        made |= {"horizon": past.horizon, "steps since the last value": past.age()}
        made |= {name: self._change(values, level) for name, values in summaries.items()}
        made |= dict(self._movements(past, timeline, ""))
        for key in (*timeline.key_names, None) if timeline.series_count > 1 else ():
            if key is None or len(timeline.key_names) > 1:
                made |= dict(
                    self._movements(past.by(key), timeline, f", by {key}" if key else ", of all")
                )
        window = _windows(timeline)[2]
        squares = past.map(np.square).mean(window)
        spread = np.sqrt(np.maximum(squares - past.mean(window) ** 2, 0))
        made[f"spread of {window}"] = spread / made[SCALE]
        if self.has_zeros_:
            zeros = past.map(lambda values: values == 0)
            made |= {f"zeros in {each}": zeros.mean(each) for each in _windows(timeline)[1:]}
        return made

    def _movements(
        self, past: Past, timeline: Timeline, suffix: str
    ) -> Iterator[tuple[str, np.ndarray]]:
        """The recent trend, and how the same stretch of time went a year before."""
        short, medium, long, _ = _windows(timeline)
        now = past.mean(medium)
        if suffix:
            yield f"short trend{suffix}", self._change(past.mean(short), now)
        yield f"trend{suffix}", self._change(now, past.mean(medium, back=medium))
        yield f"long trend{suffix}", self._change(past.mean(long), past.mean(long, back=long))
        if year := _year(timeline):
            then = past.mean(medium, back=year)
            yield f"growth in a year{suffix}", self._change(now, then)
            yield f"change a year ago{suffix}", self._change(past.lag(year), then)
            yield (
                f"smoothed change a year ago{suffix}",
                self._change(_around(past, year, short), then),
            )

    def _change(self, values: np.ndarray, base: np.ndarray) -> np.ndarray:
        if not self.floor_:
            return values - base
        return (values + self.floor_) / (np.maximum(base, 0) + self.floor_)


def _windows(timeline: Timeline) -> tuple[int, int, int, int]:
    """Short to long. They hold whole cycles, so that no weekday counts twice."""
    cycle = timeline.cycles[0] if timeline.cycles else 0
    if cycle:
        return cycle, 4 * cycle, 13 * cycle, 52 * cycle
    return (3, 8, 26, 52) if timeline.year > 24 else (2, 3, 6, 12)


def _year(timeline: Timeline) -> int:
    """The lag nearest to a year that keeps the weekday."""
    cycle = timeline.cycles[-1] if timeline.cycles else 1
    return round(timeline.year / cycle) * cycle


def _summaries(past: Past, timeline: Timeline, floor: float) -> Named:
    """Guesses at the row's value, any of which can serve as its level."""
    made = {"last value": past.last(), "value before the last": past.last(1)}
    made |= {f"mean of {window}": past.mean(window) for window in _windows(timeline)}
    made["mean of all"] = past.mean(_ALL_STEPS)
    for cycle in timeline.cycles:
        for count in _SEASONS:
            made[_seasonal_name(count, cycle)] = past.mean(count, cycle=cycle)
    if year := _year(timeline):
        short, medium = _windows(timeline)[:2]
        then, now = past.mean(medium, back=year), past.mean(medium)
        made |= {"a year ago": past.lag(year), "around a year ago": _around(past, year, short)}
        made |= {"two years ago": past.lag(2 * year), "a year and a step ago": past.lag(year + 1)}
        made["a step short of a year ago"] = past.lag(year - 1)
        smooth = (made["a year ago"] + made["around a year ago"]) / 2
        growth = np.clip((now + floor) / (np.maximum(then, 0) + floor), 0.25, 4) if floor else 0
        made["a year ago, grown"] = smooth * growth if floor else smooth + now - then
    return made


def _long_means(past: Past, timeline: Timeline) -> Iterator[tuple[str, np.ndarray]]:
    for window in _windows(timeline)[1:]:
        yield f"mean of {window}", past.mean(window)
    for cycle in timeline.cycles[:1]:
        for count in _SEASONS[2:]:
            yield _seasonal_name(count, cycle), past.mean(count, cycle=cycle)


def _around(past: Past, lag: int, window: int) -> np.ndarray:
    """The mean of a window centred that many steps before the row."""
    window |= 1
    return past.mean(window, back=lag - past.horizon - window // 2)


def _fallback(summaries: Named) -> np.ndarray:
    """The longest recent mean that a row has."""
    means = [values for name, values in summaries.items() if name.startswith("mean of")]
    return _filled(_filled(means[2], means[3]), summaries["last value"])


def _filled(values: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), otherwise, values)


def _too_recent(timeline: Timeline) -> set[str]:
    """Summaries of so few steps that one unusual day would set the level of a long horizon."""
    spans = {"last value": 1, "value before the last": 1}
    spans |= {f"mean of {window}": window for window in _windows(timeline)}
    for cycle in timeline.cycles:
        spans |= {_seasonal_name(count, cycle): count * cycle for count in _SEASONS}
    return {name for name, span in spans.items() if span < timeline.horizon / 10}


def _seasonal_name(count: int, cycle: int) -> str:
    return f"mean of {count} at the same place in {cycle}"


def _best(summaries: Named, y: np.ndarray, floor: float, unfit: set[str]) -> str:
    """The summary that is nearest to the target, against the fallback on the rows that it has."""
    some = slice(None, None, -(-len(y) // _SAMPLE))
    y, usual = y[some], _fallback(summaries)[some]
    size = np.maximum(usual, 0) ** 0.5 + floor**0.5 if floor else 1

    def relative_error(name: str) -> float:
        has = ~np.isnan(summaries[name][some] + usual)
        if has.mean() < 0.1:
            return np.inf
        own, other = (
            np.abs((each - y) / size)[has].sum() for each in (summaries[name][some], usual)
        )
        return own / (other or 1)

    return min((name for name in summaries if name not in unfit), key=relative_error)


def _states(table: Table, is_number: bool, column: int) -> np.ndarray:
    return np.nan_to_num((table.numbers if is_number else table.categories)[:, column], nan=-1)


def _changes_within(table: Table, state: np.ndarray) -> bool:
    """Whether some series is in several states. If none is, the column only sorts the series."""
    assert table.series
    number = table.series.number.astype(np.int64)
    return len(np.unique(number * _MOST_STATES + state)) > len(np.unique(number))


def _conditions(table: Table, labels: Labels, change: np.ndarray) -> list[tuple[bool, int]]:
    """The columns of a few states that explain most of the target's change from its level."""
    known = np.flatnonzero(~np.isnan(change))[:: -(-len(change) // _SAMPLE)]
    if not len(known):
        return []
    sample = table.take(labels.rows[known])
    change = np.clip(change[known], *np.quantile(change[known], [0.01, 0.99]))
    change, explained = change - change.mean(), {}
    for is_number, roles in ((True, table.number_roles), (False, table.category_roles)):
        for column in (place for place, role in enumerate(roles) if role == "plain"):
            values = _states(sample, is_number, column)
            if len(np.unique(values[:: max(1, len(values) // 500)])) > _MOST_STATES:
                continue
            states, state = np.unique(values, return_inverse=True)
            if len(states) <= _MOST_STATES and _changes_within(sample, state):
                between = np.bincount(state, change) ** 2 / np.bincount(state)
                explained[is_number, column] = between.sum() / (change @ change or 1)
    strongest = sorted(explained, key=lambda each: -explained[each])[:_MOST_CONDITIONS]
    return [each for each in strongest if explained[each] >= _LEAST_EXPLAINED]
