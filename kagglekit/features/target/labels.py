"""All that one fit may know of the target."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kagglekit.validation.inner import InnerFolds

_FAR_FROM_ZERO = 1_000  # In standard deviations.


@dataclass(frozen=True, eq=False)
class Labels:
    """A fold's training rows with their target, and the rows that its fit will predict.

    It holds no weights. A row of weight 0 is absent, and the others count equally in a feature.
    """

    rows: np.ndarray
    y: np.ndarray
    """Class numbers (integers), or values (floats) on the scale that models learn."""
    inner: InnerFolds
    predicted: np.ndarray
    is_extra: np.ndarray | None = None
    """For each of `rows`, whether `--extra-train` gave it."""
    whole: "Labels | None" = None
    """Where these are a sample of a forecast's labels, all of them."""

    def sampled(self, most: int) -> "Labels":
        if len(self.rows) <= most:
            return self
        some = np.sort(np.random.default_rng(0).choice(len(self.rows), most, replace=False))
        inner = replace(self.inner, part=self.inner.part[some])
        is_extra = None if self.is_extra is None else self.is_extra[some]
        return Labels(self.rows[some], self.y[some], inner, self.predicted, is_extra, self)

    @cached_property
    def described(self) -> np.ndarray:
        """The training and predicted rows together, in order."""
        return np.union1d(self.rows, self.predicted)

    @cached_property
    def classes(self) -> int:
        """0 for values."""
        return int(self.y.max()) + 1 if self.y.dtype.kind in "iu" else 0

    def main_outcomes(self) -> np.ndarray:
        """The target as at most three rows of numbers: the commonest classes stand for all."""
        if not self.classes:
            # Measured from one of its own values, so that sums of squares keep their digits.
            return (self.y - self.y[self.inner.part.argmax()])[None].astype(np.float64)
        if self.classes <= 2:
            return self.y[None].astype(np.float64)
        commonest = np.argsort(-np.bincount(self.y), kind="stable")[:3]
        return (self.y == commonest[:, None]).astype(np.float64)


def offset_of(values: np.ndarray) -> float:
    """What to subtract so that float32 keeps their spread. It is 0 unless they lie far from 0."""
    middle = float(np.median(values))
    return middle if abs(middle) > _FAR_FROM_ZERO * values.std() else 0.0
