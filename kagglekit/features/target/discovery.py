"""Finding, on one fold's training rows, the keys that single columns leave unexplained."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl

from kagglekit.contracts.table import Table
from kagglekit.features.target.keys import Key, Source
from kagglekit.features.target.labels import Labels
from kagglekit.features.target.residuals import BINS, Residuals, coarse_codes

_MOST_CELLS = 4_000_000
_PAIRED_COLUMNS = 14
_SEARCHED_COLUMNS = 100
_MOST_EXACT = 12
_MOST_PAIRS = 8


def discover(sources: Sequence[Source], table: Table, labels: Labels) -> Iterator[Key]:
    """The numbers whose exact values matter, then the pairs of columns that act together."""
    residuals = Residuals.of(labels, _MOST_CELLS // len(sources))
    samples = [each.values(table, residuals.rows) for each in sources]
    coarse, edges = zip(*map(coarse_codes, samples), strict=True)
    signals = np.array([residuals.signal(codes) for codes in coarse])
    order = np.argsort(-signals, kind="stable")[:_SEARCHED_COLUMNS]
    for _ in range(2):
        residuals.subtract_means([coarse[place] for place in order if signals[place] > 1])

    repeated = [place for place in order if _is_repeated_number(samples[place])]
    for found in residuals.select([_dense_codes(samples[each]) for each in repeated], _MOST_EXACT):
        yield Key.fitted((sources[repeated[found]],), table, labels.rows)

    pairs = list(combinations(order[:_PAIRED_COLUMNS], 2))
    for found in residuals.select([_cross(coarse[a], coarse[b]) for a, b in pairs], _MOST_PAIRS):
        pair = tuple(replace(sources[each], edges=edges[each]) for each in pairs[found])
        yield Key.fitted(pair, table, labels.rows)


def _cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    joined = first * (second.max() + 1) + second
    return _dense_codes(joined) if joined.max() > len(joined) // 4 else joined


def _is_repeated_number(sample: np.ndarray) -> bool:
    return sample.dtype.kind == "f" and 2 * BINS < len(np.unique(sample)) <= len(sample) / 2


def _dense_codes(values: np.ndarray) -> np.ndarray:
    return pl.Series(values).rank("dense").to_numpy().astype(np.int64)
