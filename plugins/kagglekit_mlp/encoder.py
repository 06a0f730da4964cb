"""From a table to a network's inputs: scaled numbers, embedding rows and bags of terms."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kagglekit import Table

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

Inputs = dict[str, np.ndarray]

SAMPLE_ROWS = 20_000  # Enough to place a median and quartiles.
MOST_CODES = 100_000  # Every step updates every embedding, so their number sets its cost.
MOST_TERMS = 50_000


@dataclass(frozen=True)
class Encoder:
    """What is learnt from the training rows before any network is. Every field is an array."""

    center: np.ndarray
    scale: np.ndarray
    gappy: np.ndarray
    """The number columns that also say whether they are missing."""
    embedded: np.ndarray
    """The category columns in use."""
    starts: np.ndarray
    """Where each one's codes begin in `slots`."""
    slots: np.ndarray
    """Each code's row in the one embedding table. A column's rare codes share a row."""
    terms: np.ndarray
    """The sparse columns in use."""

    @classmethod
    def fit(cls, table: Table, min_count: int, text: bool) -> Encoder:
        sample = table.numbers[:: 1 + len(table) // SAMPLE_ROWS]
        spreads = np.array([_spread(column) for column in sample.T], np.float32).reshape(-1, 2)
        embedded = [at for at, role in enumerate(table.category_roles) if role != "pair"]
        starts = np.cumsum([0, *(table.cardinalities[at] for at in embedded)])
        counts = np.zeros(starts[-1], int)
        for at, start, end in zip(embedded, starts, starts[1:], strict=False):
            counts[start:end] = np.bincount(table.categories[:, at], minlength=end - start)
        slots = np.repeat(np.arange(len(embedded), dtype=np.int32), np.diff(starts))
        common = _commonest(counts, min_count, MOST_CODES)
        slots[common] = len(embedded) + np.arange(len(common))
        uses = table.sparse.getnnz(axis=0) if text and table.sparse is not None else np.zeros(0)
        return cls(
            center=spreads[:, 0],
            scale=spreads[:, 1],
            gappy=np.flatnonzero(np.isnan(sample).any(axis=0)),
            embedded=np.array(embedded, int),
            starts=starts[:-1].astype(np.int32),
            slots=slots,
            terms=_commonest(uses, 2, MOST_TERMS),
        )

    @property
    def slot_count(self) -> int:
        return int(self.slots.max(initial=-1)) + 1

    def encode(self, table: Table) -> Encoded:
        numbers = np.asarray(table.numbers) / self.scale
        numbers -= self.center / self.scale
        # Nearly linear about the middle and logarithmic beyond, so outliers can't swamp a layer.
        np.arcsinh(numbers, out=numbers)
        missing = np.isnan(numbers)
        np.copyto(numbers, 0, where=missing)
        np.clip(numbers, -8, 8, out=numbers)
        return Encoded(
            # A network needs one input, even from a table with nothing to learn from.
            numbers if numbers.shape[1] else np.zeros((len(table), 1), np.float32),
            missing[:, self.gappy],
            self.slots.take(table.categories.take(self.embedded, axis=1) + self.starts),
            None if table.sparse is None or not self.terms.size else table.sparse[:, self.terms],
        )


@dataclass(frozen=True)
class Encoded:
    numbers: np.ndarray
    missing: np.ndarray
    codes: np.ndarray
    text: csr_matrix | None

    def __len__(self) -> int:
        return len(self.numbers)

    def batch(self, rows: np.ndarray) -> Inputs:
        """The network's inputs by name; those with no columns are left out."""
        inputs = {
            "numbers": self.numbers.take(rows, axis=0),
            "missing": self.missing.take(rows, axis=0).astype(np.float32),
            "codes": self.codes.take(rows, axis=0),
        }
        inputs = {name: values for name, values in inputs.items() if values.shape[1]}
        return inputs if self.text is None else inputs | _bags(self.text[rows])


def _spread(column: np.ndarray) -> tuple[float, float]:
    known = column[~np.isnan(column)].astype(float)
    if not known.size:
        return 0, 1
    low, middle, high = np.quantile(known, [0.25, 0.5, 0.75])
    # Quartiles meet in a column that is mostly one value; its deviation still has a size.
    return middle, (high - low) / 1.35 or known.std() or abs(middle) or 1


def _commonest(counts: np.ndarray, least: int, most: int) -> np.ndarray:
    enough = np.flatnonzero(counts >= least)
    return np.sort(enough[np.argsort(-counts[enough], kind="stable")[:most]])


def _bags(text: csr_matrix) -> Inputs:
    """Every term of a batch in one list, with its weight and its row."""
    rows = np.repeat(np.arange(text.shape[0]), np.diff(text.indptr))
    # A last term of no weight marks where the batch ends, even if its last rows are empty.
    return {
        "terms": np.append(text.indices, 0).astype(np.int32),
        "term_weights": np.append(text.data, 0).astype(np.float32),
        "term_rows": np.append(rows, text.shape[0] - 1).astype(np.int32),
    }
