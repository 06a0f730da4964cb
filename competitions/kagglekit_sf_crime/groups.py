"""Statistics of the incidents that share a place, a time or both."""

from functools import cached_property

import numpy as np

LONG_AGO = 1_000_000  # Minutes: about two years.


class Groups:
    """Incidents that agree on every key. A key is a whole number from 0 for each incident."""

    def __init__(self, *keys: np.ndarray) -> None:
        self.group = np.ravel_multi_index(keys, [int(key.max()) + 1 for key in keys])
        self.size = np.bincount(self.group).astype(np.float32)[self.group]

    @cached_property
    def log_size(self) -> np.ndarray:
        return np.log(self.size)

    def total(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.group, values).astype(np.float32)[self.group]

    def mean_of_others(self, values: np.ndarray) -> np.ndarray:
        """The mean over the group's other incidents, with three average ones to steady it."""
        return (self.total(values) - values + np.float32(3 * values.mean())) / (self.size + 2)


class TimeGaps:
    """Each group's incidents by time. They must come sorted by `minute`."""

    def __init__(self, groups: Groups, minute: np.ndarray) -> None:
        # Laid end to end and far apart, all the groups' timelines fit in one sorted array.
        moments = groups.group * (int(minute[-1]) + LONG_AGO) + minute
        self._order = np.argsort(moments)
        self._moments = moments[self._order]

    def nearest(self) -> np.ndarray:
        """Log minutes to the closest other incident, before or after."""
        gaps = np.minimum(np.diff(self._moments), LONG_AGO)
        padded = np.pad(gaps, 1, constant_values=LONG_AGO)
        return np.log1p(self._unsorted(np.minimum(padded[:-1], padded[1:])))

    def within(self, minutes: int) -> np.ndarray:
        """Log count of the incidents at most this long before or after."""
        first = np.searchsorted(self._moments, self._moments - minutes)
        end = np.searchsorted(self._moments, self._moments + minutes, side="right")
        return np.log(self._unsorted(end - first))

    def _unsorted(self, values: np.ndarray) -> np.ndarray:
        restored = np.empty(len(values), np.float32)
        restored[self._order] = values
        return restored


def closest(minute: np.ndarray, east: np.ndarray, north: np.ndarray, minutes: int) -> np.ndarray:
    """Log metres to the nearest other incident at about the same time, among the 32 around it."""
    best = np.full(len(minute), 20_000.0**2, np.float32)
    for lag in range(1, min(17, len(minute))):
        squared = (east[lag:] - east[:-lag]) ** 2 + (north[lag:] - north[:-lag]) ** 2
        squared += (minute[lag:] - minute[:-lag] > minutes) * np.float32(1e9)
        np.minimum(best[lag:], squared, out=best[lag:])
        np.minimum(best[:-lag], squared, out=best[:-lag])
    return np.log1p(np.sqrt(best) / 50)
