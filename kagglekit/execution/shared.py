"""Tables on disk, written once by the command and memory-mapped by every worker."""

import json
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Self

import numpy as np

from kagglekit.contracts.table import Rows, Table

_SPARSE_PARTS = ("data", "indices", "indptr")


def write_table(table: Table, folder: Path) -> None:
    folder.mkdir()
    arrays = {"numbers": table.numbers, "categories": table.categories}
    if table.sparse is not None:
        arrays |= {part: getattr(table.sparse, part) for part in _SPARSE_PARTS}
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    width = None if table.sparse is None else table.sparse.shape[1]
    columns = [table.cardinalities, table.number_roles, table.category_roles, width]
    (folder / "columns.json").write_text(json.dumps(columns), encoding="utf-8")


def read_table(folder: Path) -> Table:
    cardinalities, number_roles, category_roles, width = json.loads(
        (folder / "columns.json").read_bytes()
    )
    numbers, sparse = _mapped(folder, "numbers"), None
    if width is not None:
        from scipy.sparse import csr_matrix

        parts = tuple(_mapped(folder, part) for part in _SPARSE_PARTS)
        sparse = csr_matrix(parts, shape=(len(numbers), width))
    roles = tuple(number_roles), tuple(category_roles)
    return Table(numbers, _mapped(folder, "categories"), tuple(cardinalities), *roles, sparse)


@dataclass(frozen=True)
class Side:
    """The training side of one fold, for one target. It holds no label of any other row."""

    rows: np.ndarray
    target: np.ndarray
    weight: np.ndarray
    """Empty where all rows count alike."""
    part: np.ndarray
    fitted: np.ndarray
    """For all rows of the table, the columns fitted to this side's target."""
    scored: np.ndarray
    """The rows that this fold predicts."""

    def write(self, folder: Path) -> None:
        folder.mkdir()
        for each in fields(self):
            np.save(folder / f"{each.name}.npy", getattr(self, each.name))

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(*(_mapped(folder, each.name) for each in fields(cls)))

    def view(self, table: Table, rows: np.ndarray) -> Table:
        """Those rows of the table, with the fitted columns."""
        taken = table.take(rows)
        if not (width := self.fitted.shape[1]):
            return taken
        numbers = np.hstack([taken.numbers, self.fitted[rows]])
        return replace(
            taken, numbers=numbers, number_roles=table.number_roles + ("target",) * width
        )

    def training(self, table: Table) -> Rows:
        weight = np.array(self.weight) if len(self.weight) else None
        return Rows(self.view(table, self.rows), np.array(self.target), weight, np.array(self.part))


def _mapped(folder: Path, name: str) -> np.ndarray:
    return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))
