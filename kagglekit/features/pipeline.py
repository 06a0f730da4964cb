"""From typed rows to the table that models read."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from kagglekit.contracts.adapter import Adapter
from kagglekit.contracts.model import Task
from kagglekit.contracts.table import Table
from kagglekit.errors import DataError, listed, nearest
from kagglekit.features.automatic import MANY_VALUES, add_automatic
from kagglekit.features.columns import category_matrix, number_matrix, splits, varies
from kagglekit.features.discovery import Source, discover
from kagglekit.features.kinds import sort_columns
from kagglekit.features.parts import days
from kagglekit.features.supplied import Function, cross_fitted, label_free, uses_target
from kagglekit.features.target_encoding import Key, Labels, encode

if TYPE_CHECKING:
    from kagglekit.features.text import Terms

_WIDE_CATEGORY = 256
_RARE_CATEGORY_ROWS = 50
_MOST_ENCODED_COLUMNS = 90
_MOST_FOUND_COLUMNS = 20
_MOST_CLASSES_SEARCHED = 6


@dataclass(frozen=True)
class Features:
    table: Table
    number_names: tuple[str, ...]
    category_names: tuple[str, ...]
    _adapter: Adapter
    _terms: Sequence[Terms]
    _functions: Sequence[Function]
    _frame: pl.DataFrame

    def fit_to_target(
        self, training: np.ndarray, target: np.ndarray, part: np.ndarray, task: Task
    ) -> tuple[np.ndarray, tuple[str, ...]]:
        """More number columns for all rows, and their names, fitted on the rows `training`.

        `target` and `part` hold a value for each of those rows, which get theirs out of fold.
        """
        made = list(self._fitted(Labels(training, target, part, is_classes=task.classes > 0)))
        matrix = np.empty((len(made), len(self.table)), np.float32)
        with np.errstate(over="ignore"):
            for row, (_, values) in zip(matrix, made, strict=True):
                row[:] = values
        matrix[np.isinf(matrix)] = np.nan
        return np.ascontiguousarray(matrix.T), tuple(name for name, _ in made)

    def _fitted(self, labels: Labels) -> Iterator[tuple[str, np.ndarray]]:
        for key in self._keys(labels):
            yield from encode(key, labels)
        if self._terms:
            from kagglekit.features.text import bayes_scores

            for terms in self._terms:
                yield from bayes_scores(terms, labels)
        for function in self._functions:
            for made in cross_fitted(
                function, self._frame, labels.rows, labels.target, labels.part
            ):
                yield made.name, made.to_numpy()

    def _keys(self, labels: Labels) -> Iterator[Key]:
        """What to encode by the target: the adapter's choice, many-valued categories, finds."""
        table, asked = self.table, self._adapter.target_encoded
        keys = list(map(Key, self.category_names, table.categories.T))
        yield from (key for key in keys if key.name in asked)
        if not self._adapter.automatic_features:
            return
        described = list(zip(keys, table.category_roles, table.cardinalities, strict=True))
        widest = max((count for _, role, count in described if role != "pair"), default=0)
        # Trees do better by themselves where categories are few and each has many rows.
        many_valued = (
            key
            for key, role, count in described
            if count > MANY_VALUES and key.name not in asked
            if role != "pair" or widest > _WIDE_CATEGORY
            if (role != "pair" and count > _WIDE_CATEGORY)
            or key.typical_size(labels.rows) <= _RARE_CATEGORY_ROWS
        )
        yield from islice(many_valued, _MOST_ENCODED_COLUMNS // labels.width)
        numbers = zip(self.number_names, table.numbers.T, table.number_roles, strict=True)
        sources = [Source(key.name, key.codes) for key, role, _ in described if role != "pair"]
        sources += [Source(name, values) for name, values, role in numbers if role == "plain"]
        # With many classes, each find costs boosters more time than it gains them.
        if sources and labels.classes <= _MOST_CLASSES_SEARCHED:
            yield from islice(discover(sources, labels), _MOST_FOUND_COLUMNS // labels.width)


def build_features(
    rows: pl.DataFrame,
    adapter: Adapter,
    types: Mapping[str, str],
    user: Sequence[Function] = (),
    new_rows: pl.DataFrame | None = None,
) -> Features:
    """Features for `rows`, then for `new_rows`, which change nothing about the former."""
    fitted = [each for each in user if uses_target(each)]
    unfitted = [each for each in user if not uses_target(each)]
    frame = label_free(rows, adapter, unfitted)
    if new_rows is not None and len(new_rows):
        together = pl.concat([rows, new_rows.select(rows.columns)], how="vertical_relaxed")
        frame = _append(frame, label_free(together, adapter, unfitted).slice(len(rows)))

    kinds = sort_columns(frame, len(rows), types, find_text=adapter.automatic_features)
    for name in adapter.target_encoded:
        if name not in (names := [each.name for each in kinds.categories]):
            raise DataError(f"target_encoded names {name}, no category. {nearest(name, names)}")
    kinds.numbers[:] = filter(varies, kinds.numbers)
    if adapter.automatic_features:
        add_automatic(kinds, declared=list(types))
    numbers = [*kinds.numbers, *filter(varies, map(days, kinds.dates))]
    categories = list(filter(splits, kinds.categories))
    terms, sparse = [], None
    if kinds.texts:
        from kagglekit.features.text import terms_of, tfidf

        terms = [each for text in kinds.texts for each in terms_of(text)]
        sparse = tfidf(terms) if terms else None
    if not (numbers or categories or terms):
        raise DataError(
            f"No column is left to learn from: {listed(frame.columns) or 'there are none'}. "
            "A column needs values that differ, and categories that repeat. "
            "Check the files and the dropped columns."
        )

    table = Table(
        numbers=number_matrix(numbers, len(frame)),
        categories=category_matrix(categories, len(frame)),
        cardinalities=tuple(each.cardinality for each in categories),
        number_roles=tuple(each.role for each in numbers),
        category_roles=tuple(each.role for each in categories),
        sparse=sparse,
    )
    return Features(
        table,
        tuple(each.name for each in numbers),
        tuple(each.name for each in categories),
        adapter,
        terms,
        fitted,
        frame if fitted else frame.clear(),
    )


def _append(frame: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """The new rows below the old, in the old rows' columns."""
    if lost := [name for name in frame.columns if name not in new.columns]:
        raise DataError(
            f"With the new rows, the features no longer include {listed(lost)}. "
            "Make the feature code return the same columns for any rows."
        )
    pieces = [frame, new[frame.columns]]
    # Two Enums with different values have no type in common.
    loosened = [each.cast({pl.selectors.enum(): pl.Categorical}) for each in pieces]
    return pl.concat(loosened, how="vertical_relaxed")
