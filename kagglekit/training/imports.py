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
from kagglekit.errors import DataError, listed
from kagglekit.io.formulas import restored
from kagglekit.io.headers import is_unnamed, matched
from kagglekit.io.numbers import is_missing_mark, to_numbers
from kagglekit.io.tables import read_table
from kagglekit.models.output import widened
from kagglekit.runs.problem import Problem
from kagglekit.runs.recipe import Recipe
from kagglekit.runs.run import Run
from kagglekit.runs.store import Predictions, RunStore
from kagglekit.storage.digests import digest
from kagglekit.training.scoring import publish, scored_run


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
    own = _read(oof, "out-of-fold predictions", dataset.layout, dataset.train_ids)
    theirs = _read(test, "test predictions", dataset.layout, dataset.test_ids)
    if (gaps := ~_filled(theirs)).any():
        raise DataError(
            f"The test predictions lack {gaps.sum():,} rows, such as the ids "
            f"{listed(dataset.test_ids.filter(gaps).head(5))}. Predict every test row."
        )
    filled = _filled(own)
    whole = [filled[folds.scored(fold)].all() for fold in range(folds.count)]
    covered = [*whole, False].index(False)
    if not covered or (filled & (folds.fold >= covered)).any():
        gaps = ~filled & (folds.fold == covered)
        raise DataError(
            f"The out-of-fold predictions lack {gaps.sum():,} rows of fold {covered}, such as the "
            f"ids {listed(dataset.train_ids.filter(gaps).head(5))}. Predict whole folds, from "
            "fold 0 on; `kagglekit folds` writes each row's fold."
        )
    content = [zlib.crc32(each.tobytes()) for each in (*own, *theirs)]
    run_id = f"import-{digest(problem.info.id, content)[:8]}"
    with store.drafting(run_id) as draft:
        if run := store.whole(run_id):
            return run
        fields = {"id": run_id, "kind": "import", "model": "import", "seconds": 0}
        run = scored_run(problem, Recipe(folds=covered), own, other_metrics, **fields)
        return publish(problem, draft, run, own, theirs)


def _filled(predictions: Predictions) -> np.ndarray:
    return np.all([np.isfinite(each.reshape(len(each), -1)).all(axis=1) for each in predictions], 0)


def _read(source: Any, what: str, layout: Layout, ids: pl.Series) -> Predictions:
    """In the order of `ids`, with NaN for the rows that the table lacks."""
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
    table = table.drop(layout.id, *filter(is_unnamed, table.columns))
    return tuple(_target(table, what, layout, target) for target in layout.targets)


def _target(table: pl.DataFrame, what: str, layout: Layout, target: Target) -> np.ndarray:
    by_class = [] if target.is_numeric or len(layout.targets) > 1 else [target.classes]
    if target.form == "probabilities":
        by_class.append(target.columns)
    single = (
        [] if len(target.classes) > 2 and not target.is_numeric else [*target.columns, target.name]
    )
    if single and len(layout.targets) == 1:
        rest = [name for name in table.columns if name.lower() != "fold"]
        if len(rest) == 1:
            single += rest
    options = [*by_class, *([name] for name in single)]
    if not (names := next((each for each in options if set(each) <= set(table.columns)), None)):
        raise DataError(
            f"The {what} need {'the column' if single else 'probabilities for each of'} "
            f"{listed(options[0] if not single else single[:1])}, but have {listed(table.columns)}."
        )
    values = np.column_stack([_numbers(table[name], what) for name in names])
    if target.is_numeric:
        return _on_our_scale(values[:, 0], layout, target)
    if len(names) == 1:
        first = names[0] == target.classes[0] or (target.form, names[0]) == (
            "probabilities",
            target.columns[0],
        )
        values = np.hstack([values, 1 - values] if first else [1 - values, values])
    if ((values < 0) | (values > 1)).any() or (values.sum(axis=1) == 0).any():
        raise DataError(f"The {what} for {target.name} are not probabilities from 0 to 1.")
    classes = values.shape[1]
    shares = (values / values.sum(axis=1, keepdims=True)).astype(np.float32)
    return widened(shares, np.arange(classes), classes)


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
    """Along the lines through the points (old, new), carried on past both ends."""
    step = (np.searchsorted(old, values) - 1).clip(0, len(old) - 2)
    return new[step] + (values - old[step]) * (np.diff(new) / np.diff(old))[step]


def _on_our_scale(values: np.ndarray, layout: Layout, target: Target) -> np.ndarray:
    if target.form == "ordinal":
        return rescaled(values, ordinal_scale(target), np.arange(len(target.classes)))
    return values.clip(0) if layout.metric.logarithmic else values
