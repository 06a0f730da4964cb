"""The target's residuals, and whether a grouping of the rows explains some of it.

A grouping does if its groups' mean residuals in one half of the rows predict those in the other
half, far beyond chance.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kagglekit.features.target.keys import binned
from kagglekit.features.target.labels import Labels

BINS = 16
_FEWEST_ROWS, _MOST_ROWS = 2_000, 200_000
_STANDARD_ERRORS = 3.5
_SMOOTHING = 10.0


@dataclass(frozen=True)
class Residuals:
    """The residuals of a sample of one fold's training rows. Its methods change them in place."""

    rows: np.ndarray
    half: np.ndarray
    """0 or 1 for each row. Rows of one inner part share a half."""
    values: np.ndarray
    """What is not yet explained, as `Labels.main_outcomes` by rows."""

    @classmethod
    def of(cls, labels: Labels, rows: int = _MOST_ROWS, among: np.ndarray | None = None) -> Self:
        """About that many rows, with only the mean explained. `among` masks those to draw from."""
        order = np.random.default_rng(0).permutation(len(labels.rows))
        order = order if among is None else order[among[order]]
        chosen = np.sort(order[: max(_FEWEST_ROWS, min(_MOST_ROWS, rows))])
        outcomes = labels.main_outcomes()[:, chosen]
        half = labels.inner.part[chosen].astype(np.int64) % 2
        residual = outcomes - outcomes.mean(1, keepdims=True)
        # The target's unit must not matter. Scaling by a power of two changes no digit.
        residual = np.ldexp(residual, -np.frexp(np.abs(residual).max())[1])
        return cls(labels.rows[chosen], half, residual)

    def subtract_means(self, groupings: Sequence[np.ndarray]) -> None:
        """Subtract each grouping's group means in turn."""
        for codes in groupings:
            for residual in self.values:
                residual -= smoothed_means(codes, residual)

    def signal(self, codes: np.ndarray) -> float:
        """How well the groups' means agree between the two halves, in standard errors."""
        cells, size = codes * 2 + self.half, 2 * (int(codes.max()) + 1)
        counts = np.bincount(cells, minlength=size) + _SMOOTHING
        agreement = variance = 0.0
        for residual in self.values:
            sums = np.bincount(cells, residual, size) / counts**0.5
            squares = np.bincount(cells, residual * residual, size) / counts
            agreement += float(sums[::2] @ sums[1::2])
            variance += float(squares[::2] @ squares[1::2])
        return agreement / np.sqrt(variance) if variance > 1e-12 else 0.0

    def select(
        self, candidates: Sequence[np.ndarray], most: int, least: float = _STANDARD_ERRORS
    ) -> Iterator[int]:
        """Forward selection: yield the strongest candidate's place, and subtract its means."""
        signals = np.array([self.signal(codes) for codes in candidates])
        for _ in range(most):
            # Signals only fall as candidates are taken, so only the leader is measured again.
            while len(signals) and signals.max() >= least:
                place = int(signals.argmax())
                signals[place] = self.signal(candidates[place])
                if signals[place] >= max(signals.max(), least):
                    signals[place] = 0
                    self.subtract_means([candidates[place]])
                    yield place
                    break


def smoothed_means(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each row, the mean of its group's values, drawn towards 0."""
    return (np.bincount(codes, values) / (np.bincount(codes) + _SMOOTHING))[codes]


def coarse_codes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """A category's codes, or a number's bins with their edges."""
    if values.dtype.kind != "f":
        return values.astype(np.int64), None
    edges = _edges(values)
    return binned(values, edges), edges


def _edges(sample: np.ndarray) -> np.ndarray:
    """Of bins with equal shares of the rows, or with one value each if there are few."""
    present = np.sort(sample[np.isfinite(sample)][:: max(1, len(sample) // 5_000)])
    edges = np.unique(present)
    if len(edges) > 2 * BINS:
        edges = np.unique(present[np.arange(1, BINS) * len(present) // BINS])
    return edges
