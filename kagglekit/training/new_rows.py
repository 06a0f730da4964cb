"""Newly labelled rows, and the Problem that has them below its training rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from kagglekit.data.conform import conform, conform_labelled
from kagglekit.data.dataset import Dataset
from kagglekit.data.fingerprint import column_digest
from kagglekit.data.truth import Truth, value_notes
from kagglekit.data.weights import Weigh, row_data, whole_rows
from kagglekit.errors import DataError
from kagglekit.features.functions import stacked
from kagglekit.metrics.draws import RowData
from kagglekit.runs.problem import Problem
from kagglekit.storage.digests import digest
from kagglekit.validation.folds import Folds
from kagglekit.wording import counted

# Where more of the training rows than this have a twin, a new row may well equal one by chance.
_MOST_TWINS = 0.01


@dataclass(frozen=True)
class NewRows:
    """Typed like a Dataset's rows, with the keys of its joins."""

    ids: pl.Series
    rows: pl.DataFrame
    truth: Truth
    data: RowData

    @classmethod
    def read(cls, dataset: Dataset, table: pl.DataFrame, weight: str | None, weigh: Weigh) -> Self:
        """Raises on any fault, since a model can't unlearn a row."""
        if table.is_empty():
            raise DataError("The table has no rows to learn from. Add some below its header.")
        faults: list[str] = []
        ids, rows = conform(dataset, table, faults.append)
        shaped, _, truth = conform_labelled(dataset, table, what="new")
        if unlabelled := len(rows) - len(shaped):
            faults.append(f"{counted(unlabelled, 'row')} of {len(rows):,} lack the target.")
        if faults := faults + value_notes(dataset.layout, truth):
            raise DataError(f"Nothing was learnt. {' '.join(faults)} Mend or drop those rows.")
        whole = whole_rows(dataset.layout, rows, shaped, truth)
        return cls(ids, rows, truth, row_data(dataset.layout, whole, weight, weigh))

    def take(self, rows: np.ndarray) -> Self:
        truth = tuple(each[rows] for each in self.truth)
        return type(self)(self.ids[rows], self.rows[rows], truth, self.data.take(rows))

    def repeats(self, known: pl.DataFrame, ids: pl.Series | None = None) -> np.ndarray:
        """Which rows are among the `known`: with the same id too, unless rows are seldom alike."""
        filled = [each.name for each in known if each.count()] or known.columns
        hashes = stacked(known[filled], self.rows[filled]).hash_rows()
        old, new = hashes[: len(known)], hashes[len(known) :]
        if old.n_unique() < (1 - _MOST_TWINS) * len(old):
            if ids is None:
                return np.zeros(len(new), bool)
            old, new = old.cast(pl.String) + ids, new.cast(pl.String) + self.ids
        return new.is_in(old.implode()).to_numpy()


def extended(problem: Problem, new: NewRows) -> Problem:
    """Its one fold scores the new rows. So it ranks with no Run of the rows that it came from."""
    dataset, old = problem.dataset, len(problem.dataset.train)
    rows = stacked(dataset.train, new.rows[dataset.train.columns], dataset.test)
    withheld = dataset.withheld
    if withheld.width:
        keys = new.rows.select(
            name if name in new.rows else pl.repeat(None, len(new.rows), dtype=kind).alias(name)
            for name, kind in withheld.schema.items()
        )
        withheld = stacked(withheld[:old], keys, withheld[old:])
    content = [column_digest(each).hex() for each in (*new.rows, *map(pl.Series, new.truth))]
    grown = replace(
        dataset,
        train=rows[: old + len(new.rows)],
        test=rows[old + len(new.rows) :],
        truth=tuple(map(np.concatenate, zip(dataset.truth, new.truth, strict=True))),
        train_ids=pl.concat([dataset.train_ids, new.ids.alias(dataset.train_ids.name)]),
        fingerprint=digest(dataset.fingerprint, content),
        split_column=None,
        withheld=withheld,
        row_data=RowData(
            _below(np.concatenate, dataset.row_data.weight, new.data.weight),
            _below(_diagonally, dataset.row_data.table, new.data.table),
        ),
    )
    place = np.arange(len(new.rows))
    if dataset.forecast:
        place = _steps(dataset, new.rows)
        last = max(dataset.forecast.last, int(place.max()))
        grown = replace(grown, forecast=replace(dataset.forecast, last=last))
    folds = _folds(problem.folds, np.unique(place, return_inverse=True)[1])
    name = digest(grown.fingerprint, folds.fingerprint, problem.info.folds)[:16]
    return Problem.of(
        problem.home, grown, folds, name, problem.info.demo, bool(problem.info.practice)
    )


def _folds(earlier: Folds, place: np.ndarray) -> Folds:
    """The new rows come after all others, in the order of their `place`."""
    unit = np.append(earlier.unit, earlier.unit.max() + earlier.gap + 1 + place)
    fold = np.repeat(np.array([-1, 0], np.int16), [len(earlier.unit), len(place)])
    description = f"{counted(len(place), 'new row')}, before it learnt from them"
    return replace(earlier, fold=fold, unit=unit.astype(np.int32), description=description)


def _steps(dataset: Dataset, rows: pl.DataFrame) -> np.ndarray:
    series = dataset.series_of(rows[dataset.train.columns])
    assert series and dataset.forecast
    if undated := int((series.step < 0).sum()):
        raise DataError(
            f"Nothing was learnt: {counted(undated, 'row')} lack {dataset.forecast.time}. "
            "Mend or drop those rows."
        )
    return series.step


def _below(join: Callable[[list[Any]], Any], old: Any, new: Any) -> Any:
    return None if old is None else join([old, new])


def _diagonally(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(tables, how="diagonal_relaxed")
