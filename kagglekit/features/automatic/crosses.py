"""Pairs and triples of categories."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import polars as pl

from kagglekit.contracts.feature import Column, Frame
from kagglekit.features.automatic.counts import count_of
from kagglekit.features.automatic.numbers import holds_codes
from kagglekit.features.block import Block
from kagglekit.features.codes import MANY_VALUES, codes_of, codes_vary, vocabulary_of

_MOST_CROSSED = 10
# Joined categories are stored for every row, so bigger tables get fewer.
_MOST_CELLS = 15_000_000


class Crosses(Block):
    """For a table of a few categories: their pairs and triples, and the pairs' counts."""

    name = "crosses"

    def fit(self, rows: Frame, y: np.ndarray | None) -> None:
        columns = _crossable(rows)
        self.groups_ = [[each.name for each in group] for group in _groups(columns, len(rows))]
        columns = columns if self.groups_ else []
        self.vocabularies_ = {column.name: vocabulary_of(column) for column in columns}
        self.counts_ = {column.name: column.counts for column in columns}
        pairs = [group for group in self.groups_ if len(group) == 2]
        self.pair_counts_ = [joined.counts for joined in self._joined(rows, pairs)]

    def transform(self, rows: Frame) -> list[Column]:
        made = list(self._joined(rows, self.groups_))
        singles = {
            name: count_of(rows.columns[name].values, counts, rows)
            for name, counts in self.counts_.items()
        }
        # The pairs come first among the groups.
        for group, pair, counts in zip(self.groups_, made[:], self.pair_counts_, strict=False):
            count = count_of(pair.values, counts, rows)
            wider = max(group, key=lambda name: len(self.counts_[name]))
            made.append(Column(f"{pair.name}: count", count, "number", "count"))
            made.append(Column(f"{pair.name}: share", count / singles[wider], "number", "count"))
        return made

    def _joined(self, rows: Frame, groups: Sequence[Sequence[str]]) -> Iterator[Column]:
        codes = {
            name: codes_of(rows.columns[name].values, vocabulary)
            for name, vocabulary in self.vocabularies_.items()
        }
        for group in groups:
            joined = np.zeros(len(rows), np.int64)
            for name in group:
                joined = joined * (len(self.vocabularies_[name]) + 1) + codes[name]
            yield Column(" & ".join(group), pl.Series(joined), "category", "pair")


def _crossable(rows: Frame) -> list[Column]:
    """Categories and few-valued numbers. Empty if there are too many, or many other numbers."""
    numbers = [column for column in rows.of_kind("number") if column.varies]
    categories, codes = rows.of_kind("category"), list(filter(holds_codes, numbers))
    if len(numbers) - len(codes) > 0.25 * (len(numbers) + len(categories)):
        return []
    few_valued = [each for each in numbers if not each.declared and each.distinct <= MANY_VALUES]
    kept: list[Column] = []
    for column in filter(codes_vary, [*categories, *codes, *few_valued]):
        if not any(_group_alike(column, each) for each in kept):
            kept.append(column)
        if len(kept) > _MOST_CROSSED:
            return []
    return kept


def _group_alike(first: Column, second: Column) -> bool:
    """Whether one is the other under different labels, as a code and its name are."""
    both = pl.DataFrame({"first": first.values, "second": second.values})
    return first.distinct == second.distinct and both.n_unique() == first.values.n_unique()


def _groups(columns: Sequence[Column], rows: int) -> Iterator[tuple[Column, ...]]:
    """All pairs, then all triples, as far as they fit."""
    room = _MOST_CELLS // rows
    for order in (2, 3):
        groups = list(combinations(columns, order))
        room -= len(groups)
        if room < 0:
            return
        yield from groups
