"""The folds, and the one rule for which labels may inform which rows.

For a shuffled split: other rows. For a grouped one: other groups. In time: earlier rows, by at
least the gap that the host left before the test set.
"""

import hashlib
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Folds:
    """Each training row's fold, and the unit that the split keeps whole."""

    fold: np.ndarray
    """int16 for each training row, from 0. Rows at -1 always train and are never scored."""
    unit: np.ndarray
    """int32 for each row, from 0: its group, its time's rank, or else the row's own number."""
    description: str
    """Such as `5 folds of whole weeks`."""
    ordered: bool = False
    """Whether units follow time."""
    gap: int = 0
    """In time, how many units must lie between a label and a row that it informs."""

    @property
    def count(self) -> int:
        return int(self.fold.max()) + 1

    @property
    def fingerprint(self) -> str:
        gap = str(self.gap).encode() if self.gap else b""
        content = self.fold.astype("<i2").tobytes() + bytes([self.ordered]) + gap
        return hashlib.sha256(content).hexdigest()

    def may_inform(self, labelled: np.ndarray, described: np.ndarray) -> np.ndarray:
        """For each of the units `labelled`, whether its labels may inform all of `described`."""
        if not len(described):
            return np.ones(len(labelled), bool)
        if self.ordered:
            return labelled < described.min() - self.gap
        return ~np.isin(labelled, described)

    def scored(self, fold: int) -> np.ndarray:
        return np.flatnonzero(self.fold == fold)

    def covered(self, count: int) -> np.ndarray:
        """The rows that the first `count` folds score."""
        return np.flatnonzero((self.fold >= 0) & (self.fold < count))

    def training(self, fold: int) -> np.ndarray:
        """The rows that a fold's fit learns from. The fold past the last is the refit, on all."""
        return np.flatnonzero(self.may_inform(self.unit, self.unit[self.scored(fold)]))

    def informing(self, fold: int, covered: int) -> list[int]:
        """The folds whose scores may choose this fold's weights, thresholds or winning trial.

        `covered` is how many folds, from the first, have predictions.
        """
        forbidden = np.delete(self.fold, self.training(fold))
        return np.setdiff1d(np.arange(covered), forbidden).tolist()
