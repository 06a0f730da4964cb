"""What `BoostedModel` and `EstimatorModel` share: batches, inner splits and sizes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kagglekit.contracts.model import Shape, Task
from kagglekit.contracts.table import Rows, Table
from kagglekit.errors import ModelError
from kagglekit.models.matrix import Matrix
from kagglekit.resources import memory


@dataclass(frozen=True)
class Batch:
    """Rows in the form that libraries take."""

    x: Any
    y: np.ndarray
    weight: np.ndarray | None
    margin: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> Batch:
        parts = (self.x, self.y, self.weight, self.margin)
        return Batch(*(None if each is None else each[rows] for each in parts))  # type: ignore[arg-type]


def inner_splits(
    rows: Rows, batch: Batch, matrix: Matrix, task: Task, parts: int
) -> Iterator[tuple[Batch, Batch]]:
    """Each holdout as rows to fit on, which have every class, and rows to validate on.

    `batch` is all the rows, as `matrix` gives them.
    """
    for validation, table in rows.splits(parts):
        if task.classes:
            validation &= np.isin(rows.target, rows.target[~validation])
        if 0 < validation.sum() < len(rows) - 1:
            same = table is rows.table or "target" in matrix.skip
            whole = batch if same else replace(batch, x=matrix.transform(table))
            yield whole.take(~validation), whole.take(validation)


def in_slices(table: Table, rows: int) -> Iterator[Table]:
    """That many rows at a time, so that their matrix stays small."""
    return (table.take(slice(at, at + rows)) for at in range(0, len(table), rows))


def shape_of(rows: Rows, task: Task) -> Shape:
    table = rows.table
    text = 0 if table.sparse is None else table.sparse.shape[1]
    return Shape(
        task,
        len(rows),
        0,
        table.numbers.shape[1],
        table.cardinalities,
        text,
        table.category_roles,
        table.series.timeline if table.series else None,
        table.has_margin,
    )


def require_memory(needed: float) -> None:
    if needed > (present := memory()):
        raise ModelError(
            f"One fit needs about {needed / 1e9:,.0f} GB of memory, and this machine has "
            f"{present / 1e9:,.0f} GB. Drop columns or rows, or choose another model."
        )
