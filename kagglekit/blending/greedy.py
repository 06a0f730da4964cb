"""Weights chosen by the metric itself, for one that no smooth loss stands in for."""

from collections.abc import Callable, Sequence

import numpy as np

from kagglekit.blending.combining import Combination, mixture
from kagglekit.blending.deadline import Deadline

_MOST_PICKS = 15


def fit_greedily(
    members: Sequence[np.ndarray], score: Callable[[np.ndarray], float], deadline: Deadline
) -> Combination:
    """Add the member that helps most, again if need be, and keep the best mean on the way.

    This is Caruana's ensemble selection. A higher `score` is better.
    """
    picks, total = np.zeros(len(members)), np.zeros(members[0].shape)
    best, best_picks, idle = -np.inf, np.ones(len(members)), 0
    for count in range(1, _MOST_PICKS + 1):
        scores = np.nan_to_num([score((total + each) / count) for each in members], nan=-np.inf)
        pick = int(scores.argmax())
        picks[pick] += 1
        total += members[pick]
        idle += 1
        if scores[pick] > best + 1e-12 * abs(scores[pick]):
            if count > 1 and deadline.cuts():
                break
            best, best_picks, idle = scores[pick], picks.copy(), 0
        if idle == 3 or deadline.cut_short:
            break
    return mixture(best_picks)
