"""The level that models learn the change from: the best summary of each row's past."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kagglekit.contracts.past import Past
from kagglekit.contracts.series import Timeline
from kagglekit.features.forecast.summaries import (
    ALL_STEPS,
    Named,
    Windows,
    mean_name,
    steps_spanned,
)

_SAMPLE = 100_000


@dataclass(frozen=True)
class Changes:
    """Measures a value against a base: as a ratio, or with no `floor` as a difference."""

    floor: float
    """Added to both sides of a ratio, which keeps it within bounds near 0."""

    @classmethod
    def of(cls, y: np.ndarray, timeline: Timeline) -> Self:
        if timeline.is_logarithmic or np.mean(y >= 0) <= 0.98 or y.max() <= 0:
            return cls(0.0)
        return cls(0.05 * float(np.median(y[y > 0])))

    def __call__(self, values: np.ndarray, base: np.ndarray) -> np.ndarray:
        if not self.floor:
            return values - base
        return (values + self.floor) / (np.maximum(base, 0) + self.floor)


def sampled(rows: int) -> slice:
    """Enough of that many rows to choose among summaries or columns."""
    return slice(None, None, -(-rows // _SAMPLE))


def default_level(summaries: Named, timeline: Timeline) -> np.ndarray:
    """A long mean, or the last value of a series that has paused for longer."""
    windows = Windows.of(timeline)
    long, longest = summaries[mean_name(windows.long)], summaries[mean_name(windows.longest)]
    return filled(filled(long, longest), summaries["last value"])


def best_summary(summaries: Named, y: np.ndarray, timeline: Timeline, floor: float) -> str:
    """The one nearest to the target. Each is held against the default on the rows that it has."""
    some = sampled(len(y))
    y, default = y[some], default_level(summaries, timeline)[some]
    size = np.maximum(default, 0) ** 0.5 + floor**0.5 if floor else 1

    def relative_error(name: str) -> float:
        guess = summaries[name][some]
        if (has := ~np.isnan(guess + default)).mean() < 0.1:
            return np.inf
        own, other = (np.abs((each - y) / size)[has].sum() for each in (guess, default))
        return own / (other or 1)

    # Else one unusual day could set the level of a long horizon.
    spans, shortest = steps_spanned(timeline), timeline.horizon / 10
    long_enough = (name for name in summaries if spans.get(name, ALL_STEPS) >= shortest)
    return min(long_enough, key=relative_error)


def level_of(summaries: Named, best: str, past: Past, timeline: Timeline) -> np.ndarray:
    """A series with no past takes its group's mean. NaN where no series has a past."""
    level = filled(summaries[best], default_level(summaries, timeline))
    for key in (*timeline.key_names[::-1], None):
        if np.isnan(level).any():
            level = filled(level, past.by(key).mean(ALL_STEPS))
    return level


def filled(values: np.ndarray, otherwise: np.ndarray | float) -> np.ndarray:
    return np.where(np.isnan(values), otherwise, values)
