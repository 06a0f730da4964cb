"""Weights chosen by the metric itself, for one that no smooth loss stands in for."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from kagglekit.blending.parts import Part, mixture

_MOST_PICKS = 15


def fit_greedily(
    members: Sequence[np.ndarray], merit: Callable[[np.ndarray], float], deadline: float
) -> Part:
    """Add the member that helps most, again if need be, and keep the best mean on the way."""
    picks, total = np.zeros(len(members)), np.zeros(members[0].shape)
    best, best_picks, idle = -np.inf, np.ones(len(members)), 0
    for count in range(1, _MOST_PICKS + 1):
        merits = np.nan_to_num([merit((total + each) / count) for each in members], nan=-np.inf)
        pick = int(merits.argmax())
        picks[pick] += 1
        total += members[pick]
        idle += 1
        if merits[pick] > best:
            best, best_picks, idle = merits[pick], picks.copy(), 0
        if idle == 3 or time.monotonic() > deadline:
            break
    return mixture(best_picks)
