"""Which extra training rows may train, and in which folds, so that their labels can't leak."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from kagglekit.contracts.adapter import Adapter
from kagglekit.data.dataset import Dataset
from kagglekit.data.settings import Settings
from kagglekit.errors import DataError
from kagglekit.validation.extra_units import extra_units
from kagglekit.validation.folds import Folds
from kagglekit.validation.near_copies import copied_units
from kagglekit.wording import counted

_TO_PSEUDO = " To train on the test rows as a Run labels them, use --pseudo RUN."


@dataclass(frozen=True)
class Placement:
    """Which extra rows may train, and the unit of each for `Folds.may_inform`."""

    keep: np.ndarray
    """bool for each extra row."""
    unit: np.ndarray
    """int32 for each kept row. In time, -1 is before all training rows."""
    notes: list[str]


def place_extra_rows(
    dataset: Dataset,
    folds: Folds,
    adapter: Adapter,
    settings: Settings,
    table: pl.DataFrame,
    rows: pl.DataFrame,
    sealed: bool,
) -> Placement:
    """`table` is the extra file as read, and `rows` the same rows typed like `dataset.train`.

    `sealed` says that the test rows' labels are a practice competition's answers.
    """
    last = int(folds.unit.max())
    unit = extra_units(dataset, folds, adapter, settings, table, rows)

    repeats, lowest, highest = _copies(dataset.train, folds.unit, rows)
    copies = lowest >= 0
    reasons = {"repeating a training row": repeats}
    if series := dataset.series_of(rows, extra=rows):
        reasons["having no time"] = series.step < 0
    if sealed:
        same, near, _ = _copies(dataset.test, np.zeros(dataset.test.height, np.int32), rows)
        reasons["copying a test row, whose label is sealed"] = same | (near >= 0)
    reasons["nearly copying training rows that the folds may part"] = lowest != highest
    if folds.ordered:
        reasons["nearly copying a later training row"] = copies & (unit < lowest)
    else:
        elsewhere = copies & (unit <= last) & (unit != lowest)
        reasons["nearly copying a training row of another group"] = elsewhere
        unit = np.where(copies, lowest, unit)

    keep, left_out = np.ones(rows.height, bool), []
    for reason, marked in reasons.items():
        if count := int((marked & keep).sum()):
            left_out.append(f"{counted(count, 'extra row')} left out for {reason}")
        keep &= ~marked
    if not keep.any():
        which = "a training or test row" if sealed else "a training row"
        raise DataError(
            f"Every extra row repeats {which} ({'; '.join(left_out)}). "
            f"Give rows that the data lacks.{_TO_PSEUDO if sealed else ''}"
        )
    unit = unit[keep].astype(np.int32)
    # New units are numbered among the kept rows, so that those left out change nothing.
    unit[unit > last] = last + 1 + np.unique(unit[unit > last], return_inverse=True)[1]
    notes = [f"{each}." for each in left_out] + _fold_notes(unit, copies[keep], folds)
    if not sealed and (count := int((_equal_rows(dataset.test, rows) & keep).sum())):
        notes.append(
            f"{counted(count, 'extra row')}, each the same as a test row. If their labels are "
            "predictions, those have seen every fold, and will flatter the local score."
            + _TO_PSEUDO
        )
    return Placement(keep, unit, notes)


def _copies(
    known: pl.DataFrame, unit: np.ndarray, rows: pl.DataFrame
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which rows equal a known row, and the lowest and highest unit that the others nearly copy.

    Equal rows are left out of that search, since they would sway its choice of distance.
    """
    units = copied_units(known, unit, rows)
    repeats = (units[:, 0] >= 0) & _equal_rows(known, rows)
    if repeats.any():
        units[repeats] = -1
        units[~repeats] = copied_units(known, unit, rows.filter(~repeats))
    return repeats, units[:, 0], units[:, 1]


def _fold_notes(unit: np.ndarray, copies: np.ndarray, folds: Folds) -> list[str]:
    """Sentences on the kept rows that some folds don't learn from."""
    within = unit <= folds.unit.max()
    limits = {"kept out of the fold that scores the training row it nearly copies": copies & within}
    if folds.ordered:
        limits["used only by the folds that score later rows"] = within & ~copies & (unit >= 0)
        limits["used only by the final fit, being later than train or undated"] = ~within
    else:
        limits["kept out of the fold that scores its group"] = within & ~copies
    return [
        f"{counted(int(marked.sum()), 'extra row')}, each {limit}."
        for limit, marked in limits.items()
        if marked.any()
    ]


def _equal_rows(train: pl.DataFrame, rows: pl.DataFrame) -> np.ndarray:
    filled = [column.name for column in rows if column.count()] or rows.columns
    hashes = pl.concat([train, rows], how="vertical_relaxed")[filled].hash_rows()
    return hashes[train.height :].is_in(hashes[: train.height].implode()).to_numpy()
