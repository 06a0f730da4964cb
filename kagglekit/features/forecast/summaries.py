"""Lags and window means of a series' past, each a guess at the row's value."""

from typing import NamedTuple, Self

import numpy as np

from kagglekit.contracts.past import Past
from kagglekit.contracts.series import Timeline

Named = dict[str, np.ndarray]

ALL_STEPS = 1_000_000
CYCLE_COUNTS = (1, 4, 13, 52)


class Windows(NamedTuple):
    """Lengths in steps. They hold whole cycles, so that no weekday counts twice."""

    short: int
    medium: int
    long: int
    longest: int

    @classmethod
    def of(cls, timeline: Timeline) -> Self:
        if timeline.cycles:
            return cls(*(count * timeline.cycles[0] for count in CYCLE_COUNTS))
        return cls(3, 8, 26, 52) if timeline.year > 24 else cls(2, 3, 6, 12)


def summarize(past: Past, timeline: Timeline, floor: float) -> Named:
    """`floor` is that of `Changes`."""
    made = {"last value": past.last(), "value before the last": past.last(1)}
    made |= {mean_name(window): past.mean(window) for window in Windows.of(timeline)}
    made["mean of all"] = past.mean(ALL_STEPS)
    for cycle in timeline.cycles:
        made |= {mean_name(count, cycle): past.mean(count, cycle=cycle) for count in CYCLE_COUNTS}
    return made | _earlier_years(past, timeline, floor) if timeline.year_lag else made


def steps_spanned(timeline: Timeline) -> dict[str, int]:
    """For each summary of the latest steps, how far back it reaches."""
    spans = {"last value": 1, "value before the last": 1}
    spans |= {mean_name(window): window for window in Windows.of(timeline)}
    for cycle in timeline.cycles:
        spans |= {mean_name(count, cycle): count * cycle for count in CYCLE_COUNTS}
    return spans


def mean_name(count: int, cycle: int = 1) -> str:
    return f"mean of {count}" if cycle == 1 else f"mean of {count} at the same place in {cycle}"


def centred_mean(past: Past, lag: int, window: int) -> np.ndarray:
    """The mean of a window, made odd, whose middle lies `lag` steps before the row."""
    window |= 1
    return past.mean(window, back=lag - past.horizon - window // 2)


def _earlier_years(past: Past, timeline: Timeline, floor: float) -> Named:
    year, windows = timeline.year_lag, Windows.of(timeline)
    exact, around = past.lag(year), centred_mean(past, year, windows.short)
    then, now = past.mean(windows.medium, back=year), past.mean(windows.medium)
    smooth = (exact + around) / 2
    if floor:
        grown = smooth * np.clip((now + floor) / (np.maximum(then, 0) + floor), 0.25, 4)
    else:
        grown = smooth + now - then
    return {
        "a year ago": exact,
        "around a year ago": around,
        "two years ago": past.lag(2 * year),
        "a year and a step ago": past.lag(year + 1),
        "a step short of a year ago": past.lag(year - 1),
        "a year ago, grown": grown,
    }
