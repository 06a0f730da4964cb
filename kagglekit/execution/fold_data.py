"""What one fold's fits learn from, written once by the command and mapped by every worker."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from kagglekit.contracts.table import PAIRS_OF_PARTS, Holdout, Rows, Table, is_margin
from kagglekit.features.target.labels import Labels
from kagglekit.features.target.left_out import left_out_by
from kagglekit.storage.folders import share
from kagglekit.storage.mapped import mapped


def write_fold_data(
    folder: Path, labels: Labels, weight: np.ndarray, scored: np.ndarray, blocks: Sequence[Path]
) -> None:
    """`blocks` are the folders of the columns fitted to these labels.

    `weight` is for all the training rows, even where `labels` is a sample of them.
    """
    folder.mkdir()
    whole = labels.whole or labels
    arrays = {"rows": whole.rows, "y": whole.y, "part": whole.inner.part, "scored": scored}
    arrays |= {"sample": whole.rows.searchsorted(labels.rows), "described": labels.described}
    arrays["weight"] = weight[:0] if (weight == 1).all() else weight
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    for number, block in enumerate(blocks):
        share(block, folder / str(number))
    inner = labels.inner
    record = {"holdouts": inner.holdouts, "in_time": inner.in_time, "blocks": len(blocks)}
    (folder / "fold.json").write_text(json.dumps(record), encoding="utf-8")


@dataclass(frozen=True)
class SoftLabels:
    """Test rows to train on. A row may occur several times, with another class each time."""

    rows: np.ndarray
    y: np.ndarray
    weight: np.ndarray

    def write(self, folder: Path) -> None:
        folder.mkdir()
        np.savez(folder / "labels.npz", **vars(self))

    @classmethod
    def read(cls, folder: Path, first_test_row: int) -> Self:
        """With the rows' places in the whole table."""
        with np.load(folder / "labels.npz") as saved:
            return cls(first_test_row + saved["rows"], saved["y"], saved["weight"])


class FoldData:
    """One fold's training rows for one target. It holds no label of any other row."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._record = json.loads((folder / "fold.json").read_bytes())
        self._blocks = [folder / str(number) for number in range(self._record["blocks"])]
        made = [
            name for each in self._blocks for name in json.loads((each / "names.json").read_bytes())
        ]
        self.left_out = left_out_by([folder, *self._blocks])
        self._shown = [place for place, name in enumerate(made) if name not in self.left_out]
        self.target_names = [made[place] for place in self._shown]
        self.rows, self.scored = self._array("rows"), self._array("scored")

    @property
    def sample(self) -> np.ndarray:
        """The training rows that blocks described: all, but in a long forecast."""
        return self.rows[self._array("sample")]

    def view(self, table: Table, rows: np.ndarray) -> Table:
        """Those rows of the table, with the columns that were fitted to this fold's labels."""
        seen = table.take(rows).without(self.left_out)
        return seen.with_target_columns(self._columns(0, self._places(rows)), self.target_names)

    def training(
        self, table: Table, as_history: bool = False, soft: SoftLabels | None = None
    ) -> Rows:
        """The rows to fit on.

        With `as_history`, for a model that `reads_history`, they are not sampled and have no
        `target` columns. A margin is such a column, so it overrules that.
        """
        as_history &= not any(map(is_margin, self.target_names))
        per_holdout = self.target_names and (self._blocks[0] / "1.npy").exists()
        holdouts = tuple(
            Holdout(tuple(parts), self._columns(number, slice(None)) if per_holdout else None)
            for number, parts in enumerate(self._record["holdouts"], start=1)
        )
        if not (self.target_names or self._record["in_time"]):
            holdouts = PAIRS_OF_PARTS  # No column knows a label, so any rows may validate.
        some = slice(None) if as_history else self._array("sample")
        rows, y, part = (np.array(self._array(name)[some]) for name in ("rows", "y", "part"))
        weight = np.array(each[some]) if len(each := self._array("weight")) else None
        if soft:
            weight = np.append(np.ones(len(y)) if weight is None else weight, soft.weight)
            rows, y = np.append(rows, soft.rows), np.append(y, soft.y)
            part = np.append(part, np.full(len(soft.y), -1, part.dtype))
            # No block learnt from the soft labels, so their rows are described as test rows are.
            added = self._columns(0, self._places(soft.rows))
            holdouts = tuple(_lengthened(each, added) for each in holdouts)
        seen = table.take(rows).without(self.left_out) if as_history else self.view(table, rows)
        return Rows(seen, y, weight, part, holdouts)

    def _places(self, rows: np.ndarray) -> np.ndarray:
        return self._array("described").searchsorted(rows)

    def _array(self, name: str) -> np.ndarray:
        return mapped(self._folder / f"{name}.npy")

    def _columns(self, number: int, rows: np.ndarray | slice) -> np.ndarray:
        made = np.hstack([mapped(block / f"{number}.npy")[rows] for block in self._blocks])
        return made if len(self._shown) == made.shape[1] else made.take(self._shown, axis=1)


def _lengthened(holdout: Holdout, added: np.ndarray) -> Holdout:
    if holdout.target_columns is None:
        return holdout
    return Holdout(holdout.parts, np.vstack([holdout.target_columns, added]))
