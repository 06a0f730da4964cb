"""From a table's rows to a network's inputs: numbers, embedding rows and bags of terms."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kagglekit import Table

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

Inputs = dict[str, np.ndarray]

SAMPLE_ROWS = 20_000  # Enough to place a median and quartiles.
FARTHEST = 1000.0  # In widths from the middle.
# Every step updates every embedding, so their number sets its cost.
MOST_CODES = 60_000
MOST_TERMS = 50_000


@dataclass(frozen=True)
class Encoder:
    """What is learnt from the training rows before any network is. Every field is an array."""

    spreads: np.ndarray
    """For each number column: its middle and width, then its mean and deviation once squashed."""
    gappy: np.ndarray
    """The number columns that also say whether they are missing."""
    embedded: np.ndarray
    """The category columns in use."""
    starts: np.ndarray
    """Where each one's codes begin in `slots`."""
    slots: np.ndarray
    """Each code's row in the one embedding table. A column's rare codes share a row."""
    term_slots: np.ndarray
    """Each sparse column's row in the terms' table, or -1. Empty where text is left out."""

    @classmethod
    def fit(cls, table: Table, min_count: int, text: bool) -> Encoder:
        sample = table.numbers[:: 1 + len(table) // SAMPLE_ROWS]
        spreads = np.array([_spread(column) for column in sample.T], np.float32).reshape(-1, 4)

        # The network finds what columns mean together by itself.
        embedded = [at for at, role in enumerate(table.category_roles) if role != "pair"]
        sizes = [table.cardinalities[at] for at in embedded]
        starts = np.cumsum([0, *sizes], dtype=np.int32)
        counts = np.zeros(starts[-1], int)
        for at, start, size in zip(embedded, starts, sizes, strict=False):
            counts[start : start + size] = np.bincount(table.categories[:, at], minlength=size)
        slots = np.repeat(np.arange(len(embedded), dtype=np.int32), sizes)
        common = _commonest(counts, min_count, MOST_CODES)
        slots[common] = len(embedded) + np.arange(len(common))

        uses = table.sparse.getnnz(axis=0) if text and table.sparse is not None else np.zeros(0)
        common = _commonest(uses, 2, MOST_TERMS)
        term_slots = np.full(len(uses) if common.size else 0, -1, np.int32)
        term_slots[common] = np.arange(len(common))

        gappy = np.flatnonzero(np.isnan(sample).any(axis=0))
        return cls(spreads, gappy, np.array(embedded, int), starts[:-1], slots, term_slots)

    def batch(self, table: Table, rows: np.ndarray) -> Inputs:
        """The network's inputs by name. A kind that the table lacks is left out."""
        numbers = table.numbers[rows]
        # With no columns at all, a network still needs something to count the rows by.
        inputs = {"numbers": numbers if numbers.size else np.zeros((len(rows), 1), np.float32)}
        if self.gappy.size:
            inputs["missing"] = np.isnan(numbers[:, self.gappy]).astype(np.float32)
        if self.embedded.size:
            codes = table.categories[rows].take(self.embedded, axis=1)
            inputs["codes"] = self.slots.take(codes + self.starts)
        if self.term_slots.size and table.sparse is not None:
            inputs |= self._bags(table.sparse[rows])
        return inputs

    def _bags(self, text: csr_matrix) -> Inputs:
        """Every term of a batch in one list, with its weight and its row."""
        rows = np.repeat(np.arange(text.shape[0]), np.diff(text.indptr))
        slots = self.term_slots[text.indices]
        kept = slots >= 0
        # A last term of no weight marks where the batch ends, even if its last rows are empty.
        return {
            "terms": np.append(slots[kept], 0).astype(np.int32),
            "term_weights": np.append(text.data[kept], 0).astype(np.float32),
            "term_rows": np.append(rows[kept], text.shape[0] - 1).astype(np.int32),
        }


def _spread(column: np.ndarray) -> tuple[float, ...]:
    known = column[~np.isnan(column)].astype(float)
    if not known.size:
        return 0, 1, 0, 1
    low, middle, high = np.quantile(known, [0.25, 0.5, 0.75])
    # Quartiles meet in a column that is mostly one value; its deviation still has a size.
    width = max((high - low) / 1.35 or known.std() or abs(middle) or 1, 1e-30)
    squashed = np.arcsinh(np.clip((known - middle) / width, -FARTHEST, FARTHEST))
    # Never stretched: a column that is nearly always one value would drown the rest where it isn't.
    return middle, width, squashed.mean(), max(squashed.std(), 1)


def _commonest(counts: np.ndarray, least: int, most: int) -> np.ndarray:
    enough = np.flatnonzero(counts >= least)
    return np.sort(enough[np.argsort(-counts[enough], kind="stable")[:most]])
