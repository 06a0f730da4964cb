"""Folds that the user brings."""

from pathlib import Path

import numpy as np
import polars as pl

from kagglekit.data.columns import examples
from kagglekit.data.dataset import Dataset
from kagglekit.data.ids import id_key
from kagglekit.data.settings import MAX_FOLDS
from kagglekit.errors import DataError, listed
from kagglekit.io.formulas import restored
from kagglekit.io.headers import is_unnamed
from kagglekit.io.numbers import to_numbers
from kagglekit.io.tables import read_table


def read_fold_file(path: Path, dataset: Dataset) -> np.ndarray:
    """Each training row's fold, renumbered from 0. Rows at -1 stay there."""
    is_array = path.suffix.lower() == ".npy"
    cells = _from_array(path, len(dataset.train_ids)) if is_array else _from_table(path, dataset)
    numbers = to_numbers(cells)
    is_fold = numbers.is_finite() & (numbers == numbers.floor()) & (numbers >= -1)
    if (faulty := ~is_fold.fill_null(False)).any():
        raise DataError(
            f"{path.name}: folds are whole numbers from 0, or -1 for a row that is never scored, "
            f"not {examples(cells.filter(faulty))}. Mend those rows."
        )
    given = numbers.to_numpy()
    names = np.unique(given[given >= 0])
    if not 2 <= len(names) <= MAX_FOLDS:
        raise DataError(f"{path.name} has {len(names):,} fold(s). Give from 2 to {MAX_FOLDS}.")
    return np.where(given < 0, -1, np.searchsorted(names, given)).astype(np.int16)


def _from_array(path: Path, rows: int) -> pl.Series:
    try:
        array = np.squeeze(np.load(path))
    except (OSError, ValueError, EOFError) as error:
        raise DataError(f"{path} can't be read as an array. Save it with numpy.save.") from error
    if array.shape != (rows,):
        raise DataError(
            f"{path.name} has the shape {array.shape}. "
            f"Give one fold for each of the {rows:,} training rows, in their order."
        )
    if array.dtype.kind not in "biufSU":
        raise DataError(f"{path.name} holds {array.dtype} values. Save the folds as integers.")
    return pl.Series("fold", array.astype(np.float64) if array.dtype.kind == "f" else array)


def _from_table(path: Path, dataset: Dataset) -> pl.Series:
    id_name = dataset.layout.id
    table = dataset.layout.with_id(read_table(path, [*(dataset.layout.keys or [id_name]), "fold"]))
    rest = [name for name in table.columns if name != id_name and not is_unnamed(name)]
    folds = ["fold"] if "fold" in rest else [n for n in rest if "fold" in n.lower()] or rest
    if id_name not in table.columns or len(folds) != 1:
        raise DataError(
            f"{path.name} needs the columns {id_name} and fold, but has {listed(table.columns)}. "
            "`kagglekit folds` writes an example."
        )
    ids, wanted = id_key(restored(table[id_name], dataset.train_ids)), id_key(dataset.train_ids)
    faults = {
        "repeats": ids.filter(ids.is_duplicated()),
        "lacks": wanted.filter(~wanted.is_in(ids.implode())),
    }
    for fault, found in faults.items():
        if len(found):
            raise DataError(
                f"{path.name} {fault} {len(found):,} training id(s), such as {examples(found)}. "
                "Give each training row one fold."
            )
    return wanted.replace_strict(ids, table[folds[0]])
