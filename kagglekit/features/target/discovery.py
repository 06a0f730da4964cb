"""Finding, on one fold's training rows, what single columns leave unexplained.

Each candidate groups the rows. It is kept if the groups' mean residuals in one half of the rows
foretell those in the other half, far beyond chance.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl

from kagglekit.contracts.table import Table
from kagglekit.features.target.keys import Key, Source, binned
from kagglekit.features.target.labels import Labels

_MOST_ROWS = 200_000
_MOST_CELLS = 4_000_000
_BINS = 16
_STANDARD_ERRORS = 3.5
_SMOOTHING = 10.0
_PAIRED_COLUMNS = 14
_SEARCHED_COLUMNS = 100
_MOST_EXACT = 12
_MOST_PAIRS = 8


class Residuals:
    """What is left of the target on a sample of the training rows."""

    def __init__(self, labels: Labels, columns: int, cells: int = _MOST_CELLS) -> None:
        most = max(2_000, min(_MOST_ROWS, cells // columns))
        chosen = np.sort(np.random.default_rng(0).permutation(len(labels.rows))[:most])
        self.rows = labels.rows[chosen]
        self._half = labels.inner.part[chosen].astype(np.int64) % 2
        outcomes = labels.main_outcomes()[:, chosen]
        self._left = outcomes - outcomes.mean(1, keepdims=True)

    def explain(self, groupings: Sequence[np.ndarray]) -> None:
        """Take away what the groupings explain, each by itself."""
        for codes in groupings:
            sizes = np.bincount(codes) + _SMOOTHING
            for left in self._left:
                left -= (np.bincount(codes, left) / sizes)[codes]

    def signal(self, codes: np.ndarray) -> float:
        """In standard residuals."""
        cells, size = codes * 2 + self._half, 2 * (int(codes.max()) + 1)
        counts = np.bincount(cells, minlength=size) + _SMOOTHING
        agreement = variance = 0.0
        for left in self._left:
            sums = np.bincount(cells, left, size) / counts**0.5
            squares = np.bincount(cells, left * left, size) / counts
            agreement += float(sums[::2] @ sums[1::2])
            variance += float(squares[::2] @ squares[1::2])
        return agreement / np.sqrt(variance) if variance > 1e-12 else 0.0

    def best(
        self, candidates: Sequence[np.ndarray], most: int, least: float = _STANDARD_ERRORS
    ) -> Iterator[int]:
        """The places of the candidates that each add to those before."""
        signals = np.array([self.signal(codes) for codes in candidates])
        for _ in range(most):
            # A signal only fades as others are taken, so only the leader needs a second look.
            while len(signals) and signals.max() >= least:
                place = int(signals.argmax())
                signals[place] = self.signal(candidates[place])
                if signals[place] >= max(signals.max(), least):
                    signals[place] = 0
                    self.explain([candidates[place]])
                    yield place
                    break


def discover(sources: Sequence[Source], table: Table, labels: Labels) -> Iterator[Key]:
    """The numbers whose exact values matter, then the pairs of columns that act together."""
    residuals = Residuals(labels, len(sources))
    samples = [each.values(table, residuals.rows) for each in sources]
    coarse, edges = zip(*map(coarse_codes, samples), strict=True)
    signals = np.array([residuals.signal(codes) for codes in coarse])
    order = np.argsort(-signals, kind="stable")[:_SEARCHED_COLUMNS]
    for _ in range(2):
        residuals.explain([coarse[place] for place in order if signals[place] > 1])

    repeated = [place for place in order if _is_repeated_number(samples[place])]
    for found in residuals.best([_exact(samples[each]) for each in repeated], _MOST_EXACT):
        yield Key.fitted((sources[repeated[found]],), table, labels.rows)

    pairs = list(combinations(order[:_PAIRED_COLUMNS], 2))
    for found in residuals.best([_cross(coarse[a], coarse[b]) for a, b in pairs], _MOST_PAIRS):
        pair = tuple(replace(sources[each], edges=edges[each]) for each in pairs[found])
        yield Key.fitted(pair, table, labels.rows)


def coarse_codes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """A category's codes, or a number's bins with their edges."""
    if values.dtype.kind != "f":
        return values.astype(np.int64), None
    edges = _edges(values)
    return binned(values, edges), edges


def _cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    joined = first * (second.max() + 1) + second
    return _exact(joined) if joined.max() > len(joined) // 4 else joined


def _edges(sample: np.ndarray) -> np.ndarray:
    """Of bins with equal shares of the rows, or with one value each if there are few."""
    present = np.sort(sample[np.isfinite(sample)][:: max(1, len(sample) // 5_000)])
    edges = np.unique(present)
    if len(edges) > 2 * _BINS:
        edges = np.unique(present[np.arange(1, _BINS) * len(present) // _BINS])
    return edges


def _is_repeated_number(sample: np.ndarray) -> bool:
    return sample.dtype.kind == "f" and 2 * _BINS < len(np.unique(sample)) <= len(sample) / 2


def _exact(values: np.ndarray) -> np.ndarray:
    return pl.Series(values).rank("dense").to_numpy().astype(np.int64)
