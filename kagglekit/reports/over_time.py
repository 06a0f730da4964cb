"""Values of a forecast by step, for its pictures."""

import numpy as np

from kagglekit.contracts.groups import group_means
from kagglekit.contracts.series import Series


def times_of(series: Series) -> np.ndarray:
    """Dates where there are any, and else the numbers of the steps."""
    return series.step if series.dates is None else series.dates


def time_axis(series: Series, time: str) -> list[str]:
    return [f"{time}, in steps from the first" if series.dates is None else time]


def totals(series: Series, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The time of each step that has rows, and the sum of their values."""
    _, first, place = np.unique(series.step, return_index=True, return_inverse=True)
    return times_of(series)[first], np.bincount(place, values)


def means(group: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each group that occurs, and the mean of its values."""
    groups, place = np.unique(group, return_inverse=True)
    return groups, group_means(place, values)
