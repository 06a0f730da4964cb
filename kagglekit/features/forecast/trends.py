"""How a series and its groups have been moving: trends, spread and zeros."""

import numpy as np

from kagglekit.contracts.past import Past
from kagglekit.contracts.series import Timeline
from kagglekit.features.forecast.level import Changes
from kagglekit.features.forecast.summaries import Named, Windows, centred_mean


def trends(past: Past, timeline: Timeline, change: Changes) -> Named:
    """Of the series itself, of each key's groups, and of all series."""
    made, windows = _movements(past, timeline, change), Windows.of(timeline)
    if timeline.series_count == 1:
        return made
    # The groups of an only key are the series themselves.
    keys = timeline.key_names if len(timeline.key_names) > 1 else ()
    for key in (*keys, None):
        group, whose = past.by(key), f"by {key}" if key else "of all"
        own = {"short trend": change(group.mean(windows.short), group.mean(windows.medium))}
        own |= _movements(group, timeline, change)
        made |= {f"{name}, {whose}": values for name, values in own.items()}
    return made


def spread(past: Past, timeline: Timeline, scale: np.ndarray) -> Named:
    window = Windows.of(timeline).long
    variance = past.map(np.square).mean(window) - past.mean(window) ** 2
    return {f"spread of {window}": np.sqrt(np.maximum(variance, 0)) / scale}


def zero_shares(past: Past, timeline: Timeline) -> Named:
    zeros = past.map(lambda values: values == 0)
    return {f"zeros in {window}": zeros.mean(window) for window in Windows.of(timeline)[1:]}


def _movements(past: Past, timeline: Timeline, change: Changes) -> Named:
    """The recent trend, and how the same stretch of time went a year before."""
    short, medium, long, _ = Windows.of(timeline)
    now = past.mean(medium)
    made = {
        "trend": change(now, past.mean(medium, back=medium)),
        "long trend": change(past.mean(long), past.mean(long, back=long)),
    }
    if year := timeline.year_lag:
        then = past.mean(medium, back=year)
        made["growth in a year"] = change(now, then)
        made["change a year ago"] = change(past.lag(year), then)
        made["smoothed change a year ago"] = change(centred_mean(past, year, short), then)
    return made
