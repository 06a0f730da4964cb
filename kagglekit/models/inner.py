"""What models that tune themselves on their own training rows have in common."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import psutil

from kagglekit.contracts.model import Shape, Task
from kagglekit.contracts.table import INNER_PARTS, Rows
from kagglekit.errors import ModelError


@dataclass(frozen=True)
class Batch:
    """Rows in the form that libraries take."""

    x: Any
    y: np.ndarray
    weight: np.ndarray | None

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> Batch:
        return Batch(self.x[rows], self.y[rows], None if self.weight is None else self.weight[rows])


def inner_folds(rows: Rows, task: Task, count: int, parts: int) -> Iterator[np.ndarray]:
    """Up to `count` masks of rows to set aside, `parts` tenths each. The rest has every class."""
    for fold in range(min(count, INNER_PARTS // parts)):
        aside = rows.part // parts == fold
        if task.classes:
            aside &= np.isin(rows.target, rows.target[~aside])
        if 0 < aside.sum() < len(rows) - 1:
            yield aside


def shape_of(rows: Rows, task: Task) -> Shape:
    table = rows.table
    text = 0 if table.sparse is None else table.sparse.shape[1]
    return Shape(
        task, len(rows), 0, table.numbers.shape[1], table.cardinalities, text, table.category_roles
    )


def require_memory(needed: float) -> None:
    if needed > (present := psutil.virtual_memory().total):
        raise ModelError(
            f"One fit needs about {needed / 1e9:,.0f} GB of memory, and this machine has "
            f"{present / 1e9:,.0f} GB. Drop columns or rows, or choose another model."
        )
