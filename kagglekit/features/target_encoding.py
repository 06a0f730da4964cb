"""The target's mean by category, never from a row's own part of the training side."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kagglekit.contracts.table import INNER_PARTS

_MOST_CLASS_COLUMNS = 6
_KEYS_FOR_DIRECTIONS = 2_000
# As many imagined rows at the overall mean join each category.
_SMOOTHING = 3.0
_COARSEST_STEP = 0.15


@dataclass(frozen=True)
class Key:
    """Whole numbers that group the rows; 0 is for those with no value."""

    name: str
    codes: np.ndarray

    def typical_size(self, rows: np.ndarray) -> float:
        """Among `rows`, how many share the median row's category."""
        sizes = np.sort(np.bincount(self.codes[rows])[1:])
        running = np.cumsum(sizes)
        return max(1.0, sizes[np.searchsorted(running, running[-1] / 2)]) if len(sizes) else 1.0


@dataclass(frozen=True)
class Labels:
    """All that a fit may know of the target."""

    rows: np.ndarray
    target: np.ndarray
    part: np.ndarray
    is_classes: bool

    @cached_property
    def classes(self) -> int:
        return int(self.target.max()) + 1 if self.is_classes else 0

    @property
    def width(self) -> int:
        """How many columns encode one key."""
        return 1 if self.classes <= 2 else min(self.classes, _MOST_CLASS_COLUMNS)

    def outcomes(self, codes: np.ndarray) -> np.ndarray:
        """The target as a few rows of numbers, to be averaged by `codes`."""
        if self.classes <= 2:
            return self.main_outcomes()
        if self.classes <= _MOST_CLASS_COLUMNS:
            return np.eye(self.classes)[:, self.target]
        return self._directions(codes)[:, self.target]

    def main_outcomes(self) -> np.ndarray:
        """The target as at most three rows of numbers: the commonest classes stand for all."""
        if not self.is_classes:
            # Without a far offset, sums of squares keep their digits.
            return (self.target - self.target[0])[None].astype(np.float64)
        if self.classes <= 2:
            return self.target[None].astype(np.float64)
        commonest = np.argsort(-np.bincount(self.target), kind="stable")[:3]
        return (self.target == commonest[:, None]).astype(np.float64)

    def _directions(self, codes: np.ndarray) -> np.ndarray:
        """The mixes of classes in which the commonest categories differ most."""
        sizes = np.bincount(codes)
        rank = np.argsort(np.argsort(-sizes, kind="stable"))
        cells = np.minimum(rank, _KEYS_FOR_DIRECTIONS)[codes] * self.classes + self.target
        counts = np.bincount(cells, minlength=(_KEYS_FOR_DIRECTIONS + 1) * self.classes)
        counts = counts.reshape(-1, self.classes)
        expected = np.outer(counts.sum(1), counts.sum(0)) / len(codes)
        surprise = (counts - expected) / np.sqrt(expected + 1)
        vectors = np.linalg.eigh(surprise.T @ surprise)[1][:, ::-1][:, :_MOST_CLASS_COLUMNS]
        vectors = vectors * np.sign(vectors.sum(0) + 1e-9)
        return (vectors / np.sqrt(counts.sum(0) / len(codes) + 1e-3)[:, None]).T


def from_other_parts(tallies: np.ndarray) -> np.ndarray:
    """Given a tally for each part: what each part may know, then what all other rows may.

    Models stop early on part 0. Were its labels in the other parts' features, a model could
    learn to read them back and look better there than it is, so no part knows them.
    """
    total = tallies.sum(0, keepdims=True)
    known = total - tallies
    known[1:] -= tallies[0]
    return np.concatenate([known, total])


def encode(key: Key, labels: Labels) -> Iterator[tuple[str, np.ndarray]]:
    """How far each row's category lies from the mean, in standard deviations; 0 if unseen."""
    codes, part = key.codes[labels.rows], labels.part.astype(np.int64)
    outcomes = labels.outcomes(codes)
    size = int(key.codes.max()) + 1
    cells = part * size + codes
    lookup = key.codes.astype(np.int64) + INNER_PARTS * size
    lookup[labels.rows] = cells

    def tally(cells: np.ndarray, weights: np.ndarray | None, size: int) -> np.ndarray:
        return from_other_parts(np.bincount(cells, weights, INNER_PARTS * size).reshape(-1, size))

    counts = tally(cells, None, size)
    rows = np.maximum(counts.sum(1, keepdims=True), 1)
    # Finer steps than the standard error would only tell a tree which part a row is in.
    step = min(_COARSEST_STEP, key.typical_size(labels.rows) ** -0.5)
    for place, outcome in enumerate(outcomes):
        sums = tally(cells, outcome, size)
        mean = sums.sum(1, keepdims=True) / rows
        spread = np.sqrt(np.maximum(tally(part, outcome**2, 1) / rows - mean**2, 1e-12))
        shift = (sums - counts * mean) / (counts + _SMOOTHING) / spread
        rounded = (np.round(shift / step) * step).astype(np.float32)
        suffix = f" {place + 1}" if len(outcomes) > 1 else ""
        yield f"{key.name}: target mean{suffix}", rounded.ravel()[lookup]
