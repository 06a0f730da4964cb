"""Weights for a fold that no scored fold informs, such as the first one in time."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from kagglekit.blending.combining import Combination, mixture

_MOST_SPREAD = 1.5
_LEAST_CORRELATION = 0.4


def plausible_mean(members: Sequence[np.ndarray], labels: np.ndarray) -> Combination:
    """The mean of the members, less those that can be seen to be poor without the fold's labels.

    `labels` are those of the fold's training rows, on the members' scale.
    """
    kept = np.array([np.ptp(member, axis=0).any() for member in members])
    if not kept.any():
        return mixture(np.ones(len(members)))
    if members[0].ndim == 1 and len(labels):
        # Sound predictions spread less than the labels do, unless a trend moves them all.
        spread = np.sqrt([np.mean((member - labels.mean()) ** 2) for member in members])
        kept &= spread <= _MOST_SPREAD * max(labels.std(), spread[kept].min())
    if kept.sum() > 2:
        centred = [(each - each.mean(axis=0)).ravel() for each in compress(members, kept)]
        agreement = np.maximum(np.corrcoef(centred) - np.eye(len(centred)), 0).max(axis=1)
        kept[kept] = agreement >= _LEAST_CORRELATION * np.median(agreement)
    return mixture(kept.astype(float))
