"""Free text as a few scores that trees can use."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from kagglekit.contracts.feature import Column, Frame
from kagglekit.contracts.table import INNER_PARTS, Table
from kagglekit.features.target.labels import Labels
from kagglekit.features.target.out_of_fold import CrossFitted

_MOST_CLASSES = 12
_VALUE_BANDS = 4
_SMOOTHING = 0.1


class TextEvidence(CrossFitted):
    """Naive Bayes' evidence for each class, or for each quartile of a numeric target."""

    name = "text-evidence"

    def cross_fit(self, rows: Frame, labels: Labels) -> list[list[np.ndarray]]:
        table = rows.encoded
        assert table is not None
        self.evidence_: dict[str, np.ndarray] = {}
        inner: list[list[np.ndarray]] = [[] for _ in labels.inner.label_masks]
        if table.sparse is None or not (classes := _few_classes(labels)).any():
            return inner
        members = np.eye(classes.max() + 1, dtype=np.float32)[classes]
        parts = [np.flatnonzero(labels.inner.part == each) for each in range(INNER_PARTS)]
        for name, present in _presence(table, labels.rows):
            by_part = [present[part] for part in parts]
            tallies = np.stack(
                [b.T @ members[part] for b, part in zip(by_part, parts, strict=True)]
            )
            self.evidence_[name] = _evidence(tallies.sum(axis=0))
            for columns, mask in zip(inner, labels.inner.label_masks, strict=True):
                scores = np.empty(members.shape, np.float32)
                known = np.tensordot(mask.astype(np.float32), tallies, 1)
                for terms, part, tally in zip(by_part, parts, known, strict=True):
                    scores[part] = terms @ _evidence(tally)
                columns += _leads(scores, present).values()
        return inner

    def transform(self, rows: Frame) -> list[Column]:
        assert rows.encoded is not None
        return [
            Column(f"{name}, evidence {place + 1}", pl.Series(values), "number", "target")
            for name, present in _presence(rows.encoded, slice(None))
            for place, values in _leads(present @ self.evidence_[name], present).items()
        ]


def _presence(table: Table, rows: np.ndarray | slice) -> Iterator[tuple[str, Any]]:
    """For each group of terms, which rows hold which terms."""
    assert table.sparse is not None
    present = table.sparse[rows].sign()
    for name, (_, span) in zip(table.term_groups, table.term_spans(), strict=True):
        yield name, present[:, span]


def _evidence(tally: np.ndarray) -> np.ndarray:
    """From counts of terms by classes, each term's centred log likelihood under each class."""
    share = (tally.sum(0) + 1) / (tally.sum(0) + 1).sum()
    logs = np.log(tally / share + _SMOOTHING * len(share))
    return logs - logs.mean(1, keepdims=True)


def _leads(scores: np.ndarray, present: Any) -> dict[int, np.ndarray]:
    """Each class's lead over its best rival. Of two classes, only the second's is needed."""
    # Terms repeat one another's evidence, so long texts would be far too sure.
    scores = scores / np.sqrt(np.diff(present.indptr) + 1)[:, None]
    return {
        place: scores[:, place] - np.delete(scores, place, axis=1).max(1)
        for place in range(1 if scores.shape[1] == 2 else 0, scores.shape[1])
    }


def _few_classes(labels: Labels) -> np.ndarray:
    """The target as classes from 0: the commonest ones and one for the rest, or quartiles."""
    if labels.classes:
        rank = np.argsort(np.argsort(-np.bincount(labels.y), kind="stable"))
        classes = np.where(rank[labels.y] < _MOST_CLASSES, labels.y, -1)
    else:
        edges = np.quantile(labels.y, np.linspace(0, 1, _VALUE_BANDS + 1)[1:-1])
        classes = np.searchsorted(edges, labels.y)
    return np.unique(classes, return_inverse=True)[1]
