"""The target's mean by key."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from kagglekit.contracts.feature import Column, Frame
from kagglekit.contracts.table import Table
from kagglekit.errors import DataError, nearest
from kagglekit.features.codes import MANY_VALUES
from kagglekit.features.target.discovery import discover
from kagglekit.features.target.keys import Key, Source
from kagglekit.features.target.labels import Labels
from kagglekit.features.target.out_of_fold import CrossFitted
from kagglekit.features.target.tallies import target_means, typical_size

_WIDE_CATEGORY = 256
_RARE_CATEGORY_ROWS = 50
_MOST_ENCODED_COLUMNS = 90
_MOST_FOUND_COLUMNS = 20
_MOST_CLASS_COLUMNS = 6
_KEYS_FOR_DIRECTIONS = 2_000


class TargetMeans(CrossFitted):
    """Target encoding of categories, and of the numbers and pairs that a search finds."""

    name = "target-means"

    def __init__(self, asked: Sequence[str], automatic: bool) -> None:
        """`asked` names categories. `automatic` adds many-valued ones, and keys that it finds."""
        self._asked, self._automatic = asked, automatic

    def cross_fit(self, rows: Frame, labels: Labels) -> list[list[np.ndarray]]:
        table = rows.encoded
        assert table is not None
        self.keys_: list[dict[str, Any]] = []
        inner: list[list[np.ndarray]] = [[] for _ in labels.inner.label_masks]
        for key in self._keys(table, labels):
            codes, means = key.codes(table, labels.rows), []
            for outcome in _outcomes(labels, codes):
                by_code, by_mask = target_means(labels, codes, key.size(table), outcome)
                means.append(by_code)
                for columns, values in zip(inner, by_mask, strict=True):
                    columns.append(values)
            self.keys_.append({"key": key.state(), "means": np.array(means)})
        return inner

    def transform(self, rows: Frame) -> list[Column]:
        assert rows.encoded is not None
        made = []
        for fitted in self.keys_:
            key, several = Key.from_state(fitted["key"]), len(fitted["means"]) > 1
            for place, values in enumerate(fitted["means"][:, key.codes(rows.encoded)], start=1):
                name = f"{key.name}: target mean" + (f" {place}" if several else "")
                made.append(Column(name, pl.Series(values), "number", "target"))
        return made

    def _keys(self, table: Table, labels: Labels) -> Iterator[Key]:
        names = table.category_names
        categories = [Source(name, False, place) for place, name in enumerate(names)]
        for name in self._asked:
            if name not in names:
                raise DataError(f"target_encoded names {name}, no category. {nearest(name, names)}")
            yield Key((categories[names.index(name)],))
        if not self._automatic:
            return
        width = 1 if labels.classes <= 2 else min(labels.classes, _MOST_CLASS_COLUMNS)
        single = [each for each in categories if table.category_roles[each.column] != "pair"]
        widest = max((each.size(table) for each in single), default=0)
        eligible = categories if widest > _WIDE_CATEGORY else single
        many_valued = (
            Key((each,))
            for each in eligible
            if each.name not in self._asked and _needs_means(each, table, labels)
        )
        yield from islice(many_valued, _MOST_ENCODED_COLUMNS // width)
        sources = single + [
            Source(name, True, place)
            for place, name in enumerate(table.number_names)
            if table.number_roles[place] == "plain"
        ]
        # With many classes, each further key costs boosters more time than it gains them.
        if sources and labels.classes <= _MOST_CLASS_COLUMNS:
            yield from islice(discover(sources, table, labels), _MOST_FOUND_COLUMNS // width)


def _needs_means(category: Source, table: Table, labels: Labels) -> bool:
    """Trees do better by themselves where categories are few and each has many rows."""
    if category.size(table) <= MANY_VALUES:
        return False
    if table.category_roles[category.column] != "pair" and category.size(table) > _WIDE_CATEGORY:
        return True
    return typical_size(category.values(table, labels.rows)) <= _RARE_CATEGORY_ROWS


def _outcomes(labels: Labels, codes: np.ndarray) -> np.ndarray:
    """The target as a few rows of numbers, to be averaged by `codes`."""
    if labels.classes <= 2:
        return labels.main_outcomes()
    if labels.classes <= _MOST_CLASS_COLUMNS:
        return np.eye(labels.classes)[:, labels.y]
    return _directions(labels, codes)[:, labels.y]


def _directions(labels: Labels, codes: np.ndarray) -> np.ndarray:
    """The mixes of classes in which the commonest keys differ most: principal components."""
    rank = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
    cells = np.minimum(rank, _KEYS_FOR_DIRECTIONS)[codes] * labels.classes + labels.y
    counts = np.bincount(cells, minlength=(_KEYS_FOR_DIRECTIONS + 1) * labels.classes)
    counts = counts.reshape(-1, labels.classes)
    expected = np.outer(counts.sum(1), counts.sum(0)) / len(codes)
    surprise = (counts - expected) / np.sqrt(expected + 1)
    vectors = np.linalg.eigh(surprise.T @ surprise)[1][:, ::-1][:, :_MOST_CLASS_COLUMNS]
    vectors = vectors * np.sign(vectors.sum(0) + 1e-9)
    return (vectors / np.sqrt(counts.sum(0) / len(codes) + 1e-3)[:, None]).T
