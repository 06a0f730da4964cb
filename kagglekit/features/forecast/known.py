"""What a forecast knows in advance: the time of year, and the steps to and from events."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from kagglekit.contracts.feature import Column, Frame
from kagglekit.contracts.series import Series
from kagglekit.features.block import Block
from kagglekit.features.forecast.origins import series_of

_MOST_EVENTS = 5
_MOST_STATES = 5
_MOST_KEY_VALUES = 256
# Further off, an event says nothing, and its distance would only tell a model the date.
FARTHEST = 14
_LEAST_MISSING = 0.02


class Calendar(Block):
    """Waves over the year, and a series' numbered keys as categories."""

    name = "calendar"

    def fit(self, rows: Frame, y: np.ndarray | None) -> None:
        names = series_of(rows).timeline.key_names
        keys = [rows.columns[key] for key in names if key in rows.columns]
        self.keys_ = [
            each.name
            for each in keys
            if each.kind == "number" and each.distinct <= _MOST_KEY_VALUES
        ]

    def transform(self, rows: Frame) -> list[Column]:
        series = series_of(rows)
        made = [
            Column(f"{key} as a category", rows.columns[key].values, "category")
            for key in self.keys_
        ]
        if year := series.timeline.year:
            angle = 2 * np.pi * series.step / year
            for name, wave in (("sine", np.sin), ("cosine", np.cos)):
                # Rounded, so that the same week of two years has the same value.
                made.append(Column(f"year: {name}", pl.Series(wave(angle).round(1)), "number"))
        return made


class Events(Block):
    """Steps until and since each known event, such as a promotion or a day without a row."""

    name = "events"

    def fit(self, rows: Frame, y: np.ndarray | None) -> None:
        series, is_train = series_of(rows), rows.is_train.to_numpy()
        self.last_ = int(series.step.max())
        self.events_: dict[str, dict[str, Any]] = {}
        for column in (*rows.of_kind("number"), *rows.of_kind("category")):
            if (
                len(self.events_) == _MOST_EVENTS
                or column.values.head(2_000).n_unique() > _MOST_STATES
            ):
                continue
            if 1 < column.values.n_unique() <= _MOST_STATES:
                usual = column.counts["value"][:1]
                grid = _dated(series, _is_unusual(column.values, usual))
                if (np.fmin.reduce(grid, axis=1) < np.fmax.reduce(grid, axis=1)).any():
                    self.events_[column.name] = {"usual": usual, "grid": grid}
        # Missing rows count only if the test set shows them too.
        shows_gaps = all(
            _missing_share(series.take(side)) > _LEAST_MISSING for side in (is_train, ~is_train)
        )
        self.present_ = _dated(series, np.ones(len(rows))) if shows_gaps else None

    def transform(self, rows: Frame) -> list[Column]:
        made: list[Column] = []
        series, is_new = _drawn_in(series_of(rows), self.last_), rows.position < 0
        for name, event in self.events_.items():
            happens = _is_unusual(rows.columns[name].values, event["usual"])
            grid = _with_rows(event["grid"], series.take(is_new), happens[is_new])
            made += _distances(name, grid == 1, series)
        if self.present_ is not None:
            missing = np.isnan(_with_rows(self.present_, series.take(is_new), 1))
            missing[:, self.present_.shape[1] :] = False
            made += _distances("a step without a row", missing, series)
        return made


def steps_between(happens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each cell of a grid of events: the steps until the next one, and since the last."""

    def since(events: np.ndarray) -> np.ndarray:
        steps = np.arange(events.shape[1], dtype=np.int32)
        latest = np.maximum.accumulate(np.where(events, steps, -FARTHEST), axis=1)
        before = np.pad(latest[:, :-1], ((0, 0), (1, 0)), constant_values=-FARTHEST)
        return np.minimum(steps - before, FARTHEST).astype(np.int8)

    return since(happens[:, ::-1])[:, ::-1], since(happens)


def _distances(name: str, happens: np.ndarray, series: Series) -> Iterator[Column]:
    for way, grid in zip(("until", "since"), steps_between(happens), strict=True):
        yield Column(f"steps {way} {name}", pl.Series(grid[series.number, series.step]), "number")


def _is_unusual(values: pl.Series, usual: pl.Series) -> np.ndarray:
    values = values if values.dtype.is_numeric() else values.cast(pl.String)
    return (values != usual[0]).fill_null(False).to_numpy()


def _dated(series: Series, values: np.ndarray) -> np.ndarray:
    dated = series.step >= 0
    return series.take(dated).grid(values[dated])


def _drawn_in(series: Series, last: int) -> Series:
    """With the long pauses after step `last` cut short, so that a far date needs no wide grid."""
    step, beyond = series.step.copy(), series.step > last
    later, place = np.unique(step[beyond], return_inverse=True)
    step[beyond] = last + np.minimum(np.diff(later, prepend=last), FARTHEST).cumsum()[place]
    return replace(series, step=step)


def _with_rows(grid: np.ndarray, new: Series, values: np.ndarray | int) -> np.ndarray:
    """The fitted grid, and the rows that are new to `predict`."""
    longer = max(int(new.step.max(initial=0)) + 1 - grid.shape[1], 0)
    grid = np.pad(grid, ((0, 0), (0, longer)), constant_values=np.nan)
    grid[new.number, new.step] = values
    return grid


def _missing_share(series: Series) -> float:
    rows = pl.DataFrame({"series": series.number, "step": series.step})
    spans = rows.group_by("series").agg(pl.max("step") - pl.min("step") + 1)["step"].sum()
    return 1 - len(rows) / max(float(spans), 1)
