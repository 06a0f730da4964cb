"""Newly labelled rows, and the Problem that has them below its training rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from kagglekit.data.conform import conform, conform_labelled
from kagglekit.data.dataset import Dataset
from kagglekit.data.fingerprint import column_digest
from kagglekit.data.ids import id_key
from kagglekit.data.truth import Truth, value_notes
from kagglekit.data.weights import Weigh, row_data, whole_rows
from kagglekit.errors import DataError
from kagglekit.features.functions import concatenated
from kagglekit.metrics.draws import RowData
from kagglekit.runs.problem import Problem
from kagglekit.storage.digests import digest
from kagglekit.training.prediction.resaved import formula_errors, in_known_spelling
from kagglekit.validation.folds import Folds
from kagglekit.wording import counted

# If more of the known rows than this repeat another, a new row may well equal one by chance.
_MOST_DUPLICATES = 0.01
# A spreadsheet saves a number as it shows it, which may be with as few as six digits.
_ROUNDING = 1e-5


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
        faults = list(formula_errors(dataset, table))
        ids, rows = conform(dataset, table, faults.append)
        rows = in_known_spelling(dataset, rows)
        if twice := len(rows) - pl.DataFrame({"id": ids, "row": rows.hash_rows()}).n_unique():
            faults.append(f"{counted(twice, 'row')} repeat an earlier one, with its id.")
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
        """Which rows are among the `known`, whose `ids` are given if they have any.

        Equal values are proof enough where rows are seldom alike. Under the same id, so are values
        that differ only by rounding.
        """
        filled = [each.name for each in known if each.count()] or known.columns
        both = concatenated(known[filled], self.rows[filled])
        hashes, found = both.hash_rows(), np.zeros(len(self.rows), bool)
        old, new = hashes[: len(known)], hashes[len(known) :]
        if old.n_unique() >= (1 - _MOST_DUPLICATES) * len(old):
            found |= new.is_in(old.implode()).to_numpy()
        if ids is not None:
            pairs = _numbered(self.ids, "new").join(_numbered(ids, "old"), on="id")
            columns = zip(both[pairs["old"]], both[len(known) :][pairs["new"]], strict=True)
            alike = np.all([_is_close(*each) for each in columns], axis=0)
            found[pairs["new"].to_numpy()[alike]] = True
        return found


def _numbered(ids: pl.Series, name: str) -> pl.DataFrame:
    """A spreadsheet drops an id's leading zeros too."""
    return id_key(ids).str.strip_chars_start("0").to_frame("id").with_row_index(name)


def _is_close(old: pl.Series, new: pl.Series) -> np.ndarray:
    if old.dtype.is_float():
        return np.isclose(old.to_numpy(), new.to_numpy(), _ROUNDING, equal_nan=True)
    if old.dtype == pl.Datetime:  # A spreadsheet shows no seconds.
        old, new = old.dt.truncate("1m"), new.dt.truncate("1m")
    return old.eq_missing(new).to_numpy()


def extended(problem: Problem, new: NewRows) -> Problem:
    """With one fold, which scores the new rows. So its Runs rank with none of the old Problem's."""
    dataset, old = problem.dataset, len(problem.dataset.train)
    rows = concatenated(dataset.train, new.rows[dataset.train.columns], dataset.test)
    withheld = dataset.withheld
    if withheld.width:
        keys = new.rows.select(
            name if name in new.rows else pl.repeat(None, len(new.rows), dtype=kind).alias(name)
            for name, kind in withheld.schema.items()
        )
        withheld = concatenated(withheld[:old], keys, withheld[old:])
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
        row_data=_stacked_data(dataset.row_data, new.data),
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
    """The new rows come after all others in time, each at its `place` from 0."""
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


def _stacked_data(old: RowData, new: RowData) -> RowData:
    weight = table = None
    if old.weight is not None and new.weight is not None:
        weight = np.append(old.weight, new.weight)
    if old.table is not None and new.table is not None:
        table = pl.concat([old.table, new.table], how="diagonal_relaxed")
    return RowData(weight, table)
