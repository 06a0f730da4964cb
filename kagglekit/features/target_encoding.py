"""The target's mean by category, never from a row's own part of the training side."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from kagglekit.contracts.table import INNER_PARTS

MOST_CLASS_COLUMNS = 6
_KEYS_FOR_DIRECTIONS = 2_000
# As many imagined rows at the overall mean join each category.
_SMOOTHING = 5.0


@dataclass(frozen=True)
class Key:
    """Whole numbers from 0 that group the rows."""

    name: str
    codes: np.ndarray

    def cross(self, other: "Key") -> "Key":
        joined = self.codes.astype(np.int64) * (int(other.codes.max()) + 1) + other.codes
        if joined.max() > len(joined) // 4:
            joined = pl.Series(joined).rank("dense").to_numpy()
        return Key(f"{self.name} & {other.name}", joined)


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

    def outcomes(self, codes: np.ndarray) -> np.ndarray:
        """The target as a few rows of numbers, to be averaged by `codes`."""
        if self.classes <= 2:
            return self.target[None].astype(np.float64)
        if self.classes <= MOST_CLASS_COLUMNS:
            return np.eye(self.classes)[:, self.target]
        return self._directions(codes)[:, self.target]

    def _directions(self, codes: np.ndarray) -> np.ndarray:
        """The mixes of classes in which the commonest categories differ most."""
        sizes = np.bincount(codes)
        rank = np.argsort(np.argsort(-sizes, kind="stable"))
        cells = np.minimum(rank, _KEYS_FOR_DIRECTIONS)[codes] * self.classes + self.target
        counts = np.bincount(cells, minlength=(_KEYS_FOR_DIRECTIONS + 1) * self.classes)
        counts = counts.reshape(-1, self.classes)
        expected = np.outer(counts.sum(1), counts.sum(0)) / len(codes)
        surprise = (counts - expected) / np.sqrt(expected + 1)
        vectors = np.linalg.eigh(surprise.T @ surprise)[1][:, ::-1][:, :MOST_CLASS_COLUMNS]
        vectors = vectors * np.sign(vectors.sum(0) + 1e-9)
        return (vectors / np.sqrt(counts.sum(0) / len(codes) + 1e-3)[:, None]).T


def encode(key: Key, labels: Labels) -> Iterator[tuple[str, np.ndarray]]:
    """How far each row's category lies from the overall mean; 0 for one never seen."""
    codes = key.codes[labels.rows]
    outcomes = labels.outcomes(codes)
    size = int(key.codes.max()) + 1
    # A last, empty part stands for the rows outside the training side.
    cells = labels.part.astype(np.int64) * size + codes
    lookup = key.codes.astype(np.int64) + INNER_PARTS * size
    lookup[labels.rows] = cells

    def from_other_parts(weights: np.ndarray | None) -> np.ndarray:
        sums = np.bincount(cells, weights, (INNER_PARTS + 1) * size).reshape(-1, size)
        return sums.sum(0) - sums

    counts = from_other_parts(None)
    for place, outcome in enumerate(outcomes):
        sums = from_other_parts(outcome)
        mean = sums.sum(1, keepdims=True) / np.maximum(counts.sum(1, keepdims=True), 1)
        shift = ((sums - counts * mean) / (counts + _SMOOTHING)).astype(np.float32)
        suffix = f" {place + 1}" if len(outcomes) > 1 else ""
        yield f"{key.name}: target mean{suffix}", shift.ravel()[lookup]
