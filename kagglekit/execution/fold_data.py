"""What one fold's fits learn from, written once by the command and mapped by every worker."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kagglekit.contracts.table import MARGIN, PAIRS_OF_PARTS, Holdout, Rows, Table
from kagglekit.features.target.labels import Labels
from kagglekit.features.target.left_out import left_out_by
from kagglekit.storage.folders import share
from kagglekit.storage.mapped import mapped


def write_fold_data(
    folder: Path, labels: Labels, weight: np.ndarray, scored: np.ndarray, blocks: Sequence[Path]
) -> None:
    """`blocks` are the folders of the columns fitted to these labels. `weight` is for the whole."""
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


class FoldData:
    """One fold's training rows for one target. It holds no label of any other row."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._record = json.loads((folder / "fold.json").read_bytes())
        self._blocks = [folder / str(number) for number in range(self._record["blocks"])]
        self.target_names = [
            name for each in self._blocks for name in json.loads((each / "names.json").read_bytes())
        ]
        self.left_out = left_out_by(self._blocks)
        self.rows, self.scored = self._array("rows"), self._array("scored")

    def view(self, table: Table, rows: np.ndarray) -> Table:
        """Those rows of the table, with the columns that were fitted to this fold's labels."""
        seen = table.take(rows).without(self.left_out)
        places = self._array("described").searchsorted(rows)
        return seen.with_target_columns(self._columns(0, places), self.target_names)

    def training(self, table: Table, as_history: bool = False) -> Rows:
        """`as_history` gives all the rows, without the `target` columns, unless one is a margin."""
        as_history &= not any(name.startswith(MARGIN) for name in self.target_names)
        refitted = self.target_names and (self._blocks[0] / "1.npy").exists()
        holdouts = tuple(
            Holdout(tuple(parts), self._columns(number, slice(None)) if refitted else None)
            for number, parts in enumerate(self._record["holdouts"], start=1)
        )
        if not (self.target_names or self._record["in_time"]):
            holdouts = PAIRS_OF_PARTS  # No column knows a label, so any rows may validate.
        some = slice(None) if as_history else self._array("sample")
        rows, y, part = (np.array(self._array(name)[some]) for name in ("rows", "y", "part"))
        weight = np.array(each[some]) if len(each := self._array("weight")) else None
        seen = table.take(rows).without(self.left_out) if as_history else self.view(table, rows)
        return Rows(seen, y, weight, part, holdouts)

    def _array(self, name: str) -> np.ndarray:
        return mapped(self._folder / f"{name}.npy")

    def _columns(self, number: int, rows: np.ndarray | slice) -> np.ndarray:
        return np.hstack([mapped(block / f"{number}.npy")[rows] for block in self._blocks])
