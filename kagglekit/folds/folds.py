"""Which training rows score which fit."""

import hashlib
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Folds:
    fold: np.ndarray
    """int16 for each training row, from 0. Rows at -1 always train and are never scored."""
    unit: np.ndarray
    """int32 for each row, from 0: the group kept whole, or else the row's own number."""
    description: str
    """Such as `5 folds of whole weeks`."""
    ordered: bool = False
    """Whether folds follow time, so that each trains only on those before it."""

    @property
    def count(self) -> int:
        return int(self.fold.max()) + 1

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.fold.astype("<i2").tobytes() + bytes([self.ordered])).hexdigest()

    def training(self, fold: int) -> np.ndarray:
        return np.flatnonzero(self.fold < fold if self.ordered else self.fold != fold)

    def scored(self, fold: int) -> np.ndarray:
        return np.flatnonzero(self.fold == fold)
