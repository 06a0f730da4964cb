"""Predictions made elsewhere, read by name into a Run."""

import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kagglekit.data.ids import id_key
from kagglekit.data.layout import Layout, Target
from kagglekit.data.settings import MAX_FOLDS
from kagglekit.errors import DataError, listed
from kagglekit.io.formulas import restored
from kagglekit.io.headers import is_unnamed, loose, matched
from kagglekit.io.numbers import is_missing_mark, to_numbers
from kagglekit.io.tables import read_table
from kagglekit.models.output import widened
from kagglekit.runs.problem import Problem
from kagglekit.runs.recipe import Recipe
from kagglekit.runs.run import Run
from kagglekit.runs.store import RunStore
from kagglekit.storage.digests import digest
from kagglekit.training.imported.other_folds import (
    OtherFolds,
    filled_rows,
    named_folds,
    whole_folds,
)
from kagglekit.training.scoring import publish, scored_run

_OOF, _TEST = "out-of-fold predictions", "test predictions"
_FOLD_NAMES = [loose(name) for name in ("fold", "kfold", "fold_id", "cv_fold")]


def is_array(source: Any) -> bool:
    on_disk = isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".npy"
    return on_disk or isinstance(source, np.ndarray)


def array_table(
    source: Any, what: str, layout: Layout, ids: pl.Series, columns: Sequence[str] | None
) -> pl.DataFrame:
    """An array as a table, given the id of each row and the name of each column."""
    try:
        array = np.asarray(source if isinstance(source, np.ndarray) else np.load(source), float)
    except (OSError, ValueError, EOFError) as error:
        raise DataError(f"The {what} are not an array of numbers ({error}).") from error
    if array.ndim not in (1, 2) or len(array) != len(ids):
        raise DataError(f"The {what} have the shape {array.shape}; {len(ids):,} rows are due.")
    array = array.reshape(len(ids), -1)
    if not columns and array.shape[1] == 1:
        columns = [layout.targets[0].name]
    if not columns or len(set(columns)) != array.shape[1]:
        raise DataError(
            f"The {what} have {array.shape[1]} columns, and an array does not say which is which. "
            "Name each with --classes, in the array's order, as in --classes a,b,c."
        )
    return pl.from_numpy(array, list(map(str, columns)), orient="row").with_columns(
        ids.alias(layout.id)
    )


def import_run(problem: Problem, oof: Any, test: Any, other_metrics: tuple[str, ...]) -> Run:
    dataset, folds, store = problem.dataset, problem.folds, RunStore(problem.home)
    layout = dataset.layout
    tables = {
        _OOF: _read(oof, _OOF, layout, dataset.train_ids),
        _TEST: _read(test, _TEST, layout, dataset.test_ids),
    }
    of_train, of_test = zip(
        *(_target(tables, layout, each) for each in layout.targets), strict=True
    )
    if (gaps := ~filled_rows(of_test)).any():
        raise DataError(
            f"The test predictions lack {gaps.sum():,} rows, such as the ids "
            f"{listed(dataset.test_ids.filter(gaps).head(5))}. Predict every test row."
        )
    filled = filled_rows(of_train)
    covered, named = whole_folds(folds, filled), _fold_column(tables[_OOF], layout, filled)
    other = None if named is None else OtherFolds.of(folds, named_folds(folds, named))
    if not covered or (filled & (folds.fold >= covered)).any():
        gaps = ~filled & (folds.fold == covered)
        advice = (
            "On other folds than these, predict every row"
            if other
            else "Predict whole folds, from fold 0 on"
        )
        raise DataError(
            f"The out-of-fold predictions lack {gaps.sum():,} rows of fold {covered}, such as the "
            f"ids {listed(dataset.train_ids.filter(gaps).head(5))}. {advice}; "
            "`kagglekit folds` writes each row's fold."
        )
    arrays = [*of_train, *of_test, *([named] if other and named is not None else [])]
    run_id = (
        f"import-{digest(problem.info.id, [zlib.crc32(each.tobytes()) for each in arrays])[:8]}"
    )
    with store.drafting(run_id) as draft:
        if run := store.whole(run_id):
            return run
        fields = {"id": run_id, "kind": "import", "model": "import", "seconds": 0}
        if other:
            said = [other.cost(run_id)]
            fields |= {"caveats": said, "notes": said, "leaks": bool(other.leaking)}
        run = scored_run(problem, Recipe(folds=covered), of_train, other_metrics, **fields)
        return publish(problem, draft, run, of_train, of_test)


def _fold_column(table: pl.DataFrame, layout: Layout, filled: np.ndarray) -> np.ndarray | None:
    """Each predicted row's fold, renumbered from 0, and -1 for the other rows."""
    if not (names := _fold_names(table, layout)) or not filled.any():
        return None
    given = table[names[0]].filter(filled)
    # One fold of all the rows would have left its fit none to learn from.
    fewest = 2 if filled.all() else 1
    if not fewest <= given.n_unique() <= MAX_FOLDS or is_missing_mark(given).any():
        raise DataError(
            f"Column {given.name} of the {_OOF} must give each row one of 2 to {MAX_FOLDS} folds. "
            "Mend it, or drop it if the folds are those of `kagglekit folds`."
        )
    fold = np.full(len(filled), -1, np.int16)
    fold[filled] = given.rank("dense").to_numpy() - 1
    return fold


def _fold_names(table: pl.DataFrame, layout: Layout) -> list[str]:
    ours = {name for each in layout.targets for name in (each.name, *each.columns, *each.classes)}
    return [name for name in table.columns if loose(name) in _FOLD_NAMES and name not in ours]


def _read(source: Any, what: str, layout: Layout, ids: pl.Series) -> pl.DataFrame:
    """In the order of `ids`, with nulls for the rows that the table lacks."""
    names = [name for each in layout.targets for name in (each.name, *each.classes)]
    table = read_table(source, layout.header)
    table = table.rename(matched(table.columns, {*layout.header, *names}))
    table = layout.with_id(table)
    if layout.id not in table.columns:
        raise DataError(
            f"The {what} have no {layout.id} column, only {listed(table.columns)}. Add the ids "
            "that `kagglekit folds` writes, or give a .npy array with --row-order."
        )
    given, ids = id_key(restored(table[layout.id], ids)), id_key(ids)
    table = table.with_columns(given)
    for fault, wrong in (
        ("repeat", given.is_duplicated()),
        ("hold unknown", ~given.is_in(ids.implode())),
    ):
        if wrong.any():
            raise DataError(
                f"The {what} {fault} ids: {listed(given.filter(wrong).head(5))}. "
                "Check that the two files are not swapped, and that ids were kept as text."
            )
    table = ids.alias(layout.id).to_frame().join(table, layout.id, "left", maintain_order="left")
    return table.drop(layout.id, *filter(is_unnamed, table.columns))


def _target(tables: dict[str, pl.DataFrame], layout: Layout, target: Target) -> list[np.ndarray]:
    """One target's predictions, from each of the tables."""
    given = {what: _columns(table, what, layout, target) for what, table in tables.items()}
    if target.is_numeric:
        return [_as_stored(values[:, 0], layout, target) for values, _ in given.values()]
    any_scores = layout.metric.ranks_only and len(target.classes) == 2
    if any_scores and not all(_are_probabilities(values) for values, _ in given.values()):
        given = {what: (_ranks(values), names[-1:]) for what, (values, names) in given.items()}
    return [_probabilities(values, names, what, target) for what, (values, names) in given.items()]


def _columns(
    table: pl.DataFrame, what: str, layout: Layout, target: Target
) -> tuple[np.ndarray, Sequence[str]]:
    """A target's values and their names: a column for each class, or else a single one."""
    by_class = [] if target.is_numeric or len(layout.targets) > 1 else [target.classes]
    if target.form == "probabilities":
        by_class.append(target.columns)
    single = (
        [] if len(target.classes) > 2 and not target.is_numeric else [*target.columns, target.name]
    )
    if single and len(layout.targets) == 1:
        rest = table.drop(_fold_names(table, layout)).columns
        if len(rest) == 1:
            single += rest
    options = [*by_class, *([name] for name in single)]
    if not (names := next((each for each in options if set(each) <= set(table.columns)), None)):
        raise DataError(
            f"The {what} need {'the column' if single else 'probabilities for each of'} "
            f"{listed(options[0] if not single else single[:1])}, but have {listed(table.columns)}."
        )
    return np.column_stack([_numbers(table[name], what) for name in names]), names


def _are_probabilities(values: np.ndarray) -> bool:
    return not ((values < 0) | (values > 1)).any()


def _ranks(values: np.ndarray) -> np.ndarray:
    """Any scores as ranks from 0 to 1. Each file is ranked alone, as their scales may differ."""
    scores = pl.Series(values[:, -1] - (values[:, 0] if values.shape[1] > 1 else 0)).fill_nan(None)
    return (scores.rank() / (scores.count() + 1)).to_numpy()[:, None]


def _probabilities(
    values: np.ndarray, names: Sequence[str], what: str, target: Target
) -> np.ndarray:
    if len(names) == 1:
        # A lone column is the second class's probability, unless it is named after the first.
        is_first = target.form == "probabilities" and names[0] == target.columns[0]
        is_first |= names[0] == target.classes[0]
        values = np.hstack([values, 1 - values] if is_first else [1 - values, values])
    if not _are_probabilities(values) or (values.sum(axis=1) == 0).any():
        raise DataError(f"The {what} for {target.name} are not probabilities from 0 to 1.")
    classes = values.shape[1]
    scaled = (values / values.sum(axis=1, keepdims=True)).astype(np.float32)
    return widened(scaled, np.arange(classes), classes)


def _numbers(column: pl.Series, what: str) -> np.ndarray:
    numbers = to_numbers(column)
    if len(text := column.filter(numbers.is_null() & ~is_missing_mark(column))):
        raise DataError(f"Column {column.name} of the {what} holds {text[0]!r}. Give numbers.")
    return numbers.to_numpy()


def ordinal_scale(target: Target) -> np.ndarray:
    """The number that users know each ordered class by: its label, or else its place."""
    labels = to_numbers(pl.Series(target.classes))
    return np.arange(len(labels)) if labels.has_nulls() else labels.to_numpy()


def rescaled(values: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """As `np.interp`, but it extrapolates past both ends."""
    step = (np.searchsorted(old, values) - 1).clip(0, len(old) - 2)
    return new[step] + (values - old[step]) * (np.diff(new) / np.diff(old))[step]


def _as_stored(values: np.ndarray, layout: Layout, target: Target) -> np.ndarray:
    if target.form == "ordinal":
        return rescaled(values, ordinal_scale(target), np.arange(len(target.classes)))
    return values.clip(0) if layout.metric.logarithmic else values
