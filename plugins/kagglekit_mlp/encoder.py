"""From a table's rows to a network's inputs: numbers, embedding rows and bags of terms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kagglekit import Table
from kagglekit_mlp.settings import MOST_CODES, MOST_TERMS, Settings

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

Inputs = dict[str, np.ndarray]

SAMPLE_ROWS = 20_000  # Enough to place a median and quartiles.
FARTHEST = 1000.0  # Numbers are clipped at this many widths from their median.
FEWEST_VALUES = 5  # With fewer, the hidden layers tell a number's values apart unaided.


@dataclass(frozen=True)
class Encoder:
    """What is learnt from the training rows before any network is. Every field is an array."""

    spreads: np.ndarray
    """For each number column: its median and robust width, then mean and deviation after asinh."""
    gappy: np.ndarray
    """The number columns that get a flag for missing values."""
    periodic: np.ndarray
    """The number columns that get a periodic embedding."""
    recast: np.ndarray
    """The number columns whose common values also count as categories."""
    values: np.ndarray
    """Those values in order, a row for each such column, filled up with infinity."""
    embedded: np.ndarray
    """The category columns in use."""
    starts: np.ndarray
    """Where each one's codes begin in `slots`, followed by the recast columns'."""
    slots: np.ndarray
    """Each code's row in the one embedding table. A column's rare codes share a row."""
    term_slots: np.ndarray
    """Each sparse column's row in the terms' table, or -1. Empty where text is left out."""

    @classmethod
    def fit(cls, table: Table, settings: Settings) -> Encoder:
        sample = table.numbers[:: 1 + len(table) // SAMPLE_ROWS]
        spreads = np.array([_spread(column) for column in sample.T], np.float32).reshape(-1, 4)
        gappy = np.flatnonzero(np.isnan(sample).any(axis=0))

        # Embedding a number adds nothing to a flag, or to a target mean, which is already linear
        # in the target.
        roles = enumerate(table.number_roles)
        varied = [at for at, role in roles if role == "plain" and _has_many_values(sample[:, at])]
        varied = varied[: settings.embedded_numbers]
        periodic = np.array(varied if settings.periodic else [], int)
        recast = np.array(varied if settings.numbers_as_categories else [], int)
        values, value_counts = _common_values(table.numbers[:, recast], settings.min_count)

        # Pairs are left out, since the network learns interactions by itself.
        embedded = [at for at, role in enumerate(table.category_roles) if role != "pair"]
        counts = [
            np.bincount(table.categories[:, at], minlength=table.cardinalities[at])
            for at in embedded
        ] + value_counts
        sizes = [len(each) for each in counts]
        starts = np.cumsum([0, *sizes], dtype=np.int32)[:-1]
        slots = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        common = _commonest(np.concatenate([[], *counts]), settings.min_count, MOST_CODES)
        slots[common] = len(sizes) + np.arange(len(common))

        text = table.sparse if settings.text else None
        uses = np.zeros(0) if text is None else text.getnnz(axis=0)
        common = _commonest(uses, 2, MOST_TERMS)
        term_slots = np.full(len(uses) if common.size else 0, -1, np.int32)
        term_slots[common] = np.arange(len(common))

        columns = np.array(embedded, int)
        return cls(spreads, gappy, periodic, recast, values, columns, starts, slots, term_slots)

    def codes(self, table: Table) -> np.ndarray:
        """For each row, its rows of the embedding table."""
        codes = np.empty((len(table), len(self.starts)), np.int32)
        codes[:, : len(self.embedded)] = table.categories.take(self.embedded, axis=1)
        for place, (at, values) in enumerate(zip(self.recast, self.values, strict=True)):
            column = table.numbers[:, at]
            found = np.searchsorted(values, column).clip(max=len(values) - 1)
            codes[:, len(self.embedded) + place] = np.where(values[found] == column, found + 1, 0)
        codes += self.starts
        return self.slots[codes]

    def batch(self, tables: Sequence[Table], codes: np.ndarray, rows: np.ndarray) -> Inputs:
        """The network's inputs by name. A kind that the table lacks is left out.

        Each member has a line of `rows` and one of `tables`, which differ only in target means.
        """
        numbers = np.zeros((*rows.shape, self.padded_numbers), np.float32)
        for member, table in enumerate(tables):
            numbers[member, :, : len(self.spreads)] = table.numbers.take(rows[member], axis=0)
        inputs = {"numbers": numbers}
        if self.gappy.size:
            inputs["missing"] = np.isnan(numbers[:, :, self.gappy]).astype(np.float32)
        if self.starts.size:
            inputs["codes"] = codes.take(rows, axis=0)
        if self.term_slots.size and tables[0].sparse is not None:
            inputs |= self._bags(tables[0].sparse[rows.ravel()])
        return {name: values.reshape(-1, *values.shape[2:]) for name, values in inputs.items()}

    @property
    def padded_numbers(self) -> int:
        """Rounded up, so that folds that differ by a few columns share one traced network."""
        return (len(self.spreads) // 16 + 1) * 16

    def _bags(self, text: csr_matrix) -> Inputs:
        """Every term of a batch in one list, with its weight and its row."""
        rows = np.repeat(np.arange(text.shape[0]), np.diff(text.indptr))
        slots = self.term_slots[text.indices]
        kept = slots >= 0
        # Padded with terms of weight 0, since each new length may be compiled anew.
        filling = 0, rounded_up(int(kept.sum()) + 1) - kept.sum()
        return {
            "terms": np.pad(slots[kept], filling).astype(np.int32),
            "term_weights": np.pad(text.data[kept], filling).astype(np.float32),
            "term_rows": np.pad(rows[kept], filling).astype(np.int32),
        }


def rounded_up(size: int) -> int:
    """Nearby sizes round to the same one, so that they share a traced network."""
    step = max(64, 1 << size.bit_length() >> 3)
    return -(-size // step) * step


def _spread(column: np.ndarray) -> tuple[float, ...]:
    known = column[~np.isnan(column)].astype(float)
    if not known.size:
        return 0, 1, 0, 1
    low, middle, high = np.quantile(known, [0.25, 0.5, 0.75])
    # Quartiles meet in a column that is mostly one value; its deviation still has a size.
    width = max((high - low) / 1.35 or known.std() or abs(middle) or 1, 1e-30)
    squashed = np.arcsinh(np.clip((known - middle) / width, -FARTHEST, FARTHEST))
    # At least 1, or the rare other values of a nearly constant column would become huge.
    return middle, width, squashed.mean(), max(squashed.std(), 1)


def _has_many_values(column: np.ndarray) -> bool:
    return len(np.unique(column[~np.isnan(column)])) >= FEWEST_VALUES


def _common_values(numbers: np.ndarray, least: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """`Encoder.values`, and each column's counts by code. Code 0 is any other value."""
    found = [np.unique(column[~np.isnan(column)], return_counts=True) for column in numbers.T]
    kept = [_commonest(counts, least, MOST_CODES) for _, counts in found]
    values = np.full((len(kept), 1 + max(map(len, kept), default=0)), np.inf, np.float32)
    for row, (distinct, _), common in zip(values, found, kept, strict=True):
        row[: len(common)] = distinct[common]
    return values, [np.append(0, counts[at]) for (_, counts), at in zip(found, kept, strict=True)]


def _commonest(counts: np.ndarray, least: int, most: int) -> np.ndarray:
    enough = np.flatnonzero(counts >= least)
    return np.sort(enough[np.argsort(-counts[enough], kind="stable")[:most]])
