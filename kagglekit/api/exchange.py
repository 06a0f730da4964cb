"""Tables in and out: folds, imported predictions, a Run's predictions, and practice splits."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from kagglekit.api.deferred import ready_to_submit
from kagglekit.data.conform import conform
from kagglekit.data.practice import PRACTICE_FILES
from kagglekit.errors import DataError
from kagglekit.io.formulas import inert
from kagglekit.io.tables import as_text
from kagglekit.runs.ranking import TOO_GOOD, too_good
from kagglekit.runs.run import Run
from kagglekit.runs.store import PredictedRows
from kagglekit.training.imported.imports import (
    array_table,
    import_run,
    is_array,
    ordinal_scale,
    rescaled,
)
from kagglekit.training.options import check_name
from kagglekit.workspace.outputs import save_table, writable_path
from kagglekit.workspace.workspace import Workspace

RowOrder = Literal["files", "sample"]


def folds_table(workspace: Workspace, path: Path | None) -> pl.DataFrame:
    dataset, folds = workspace.problem.dataset, workspace.problem.folds
    if folds.ordered:
        workspace.reporter.note("These folds follow time: train fold k on the rows of lower folds.")
    table = dataset.layout.id_columns(dataset.train_ids).with_columns(fold=folds.fold)
    if path:
        save_table(workspace, table.with_columns(map(inert, table.drop("fold"))), path)
    return table


def import_predictions(
    workspace: Workspace,
    oof: Any,
    test: Any,
    name: str | None,
    row_order: RowOrder | None,
    classes: Sequence[str] | None,
) -> Run:
    check_name(name)
    dataset = workspace.problem.dataset
    if (is_array(oof) or is_array(test)) and row_order not in ("files", "sample"):
        raise DataError(
            "An array does not say which row is which. If its rows follow the training and test "
            "files, add --row-order files; if the test rows follow the sample, --row-order sample."
        )
    if is_array(oof):
        oof = array_table(
            oof, "out-of-fold predictions", dataset.layout, dataset.train_ids, classes
        )
    if is_array(test):
        ids = _test_file_ids(workspace) if row_order == "files" else dataset.test_ids
        test = array_table(test, "test predictions", dataset.layout, ids, classes)
    run = import_run(workspace.problem, oof, test, workspace.adapter.other_metrics)
    if not run.leaks and too_good(run, workspace.runs()):
        run = workspace.store.update(run, notes=[*run.caveats, TOO_GOOD])
    return workspace.store.named(run, name)


def predictions_table(workspace: Workspace, run: Run, part: PredictedRows) -> pl.DataFrame:
    """A Run's stored predictions, before any threshold, in the shape that `import` takes."""
    if part not in ("oof", "test"):
        raise DataError(f"There is no part {part!r}. Choose oof or test.")
    run = ready_to_submit(workspace, run) if part == "test" else run
    dataset = workspace.problem_of(run).dataset
    ids = dataset.layout.id_columns(dataset.train_ids if part == "oof" else dataset.test_ids)
    columns = ids.to_dict()
    several = len(dataset.truth) > 1
    for target, values in zip(
        dataset.layout.targets, workspace.store.predictions(run, part), strict=True
    ):
        if target.form == "ordinal":
            numbers = np.arange(len(target.classes))
            columns[target.name] = pl.Series(rescaled(values, numbers, ordinal_scale(target)))
        elif values.ndim == 1 or values.shape[1] == 2:
            columns[target.name] = pl.Series(values if values.ndim == 1 else values[:, 1])
        else:
            for label, column in zip(target.classes, values.T, strict=True):
                columns[f"{target.name}_{label}" if several else label] = pl.Series(column)
    return pl.DataFrame(columns).fill_nan(None)


def split(workspace: Workspace, out: str | Path, force: bool) -> Path:
    folder = Path(out).expanduser().resolve()
    paths = [writable_path(workspace, folder / name, force) for name in PRACTICE_FILES]
    _, tables = workspace.read()
    if tables.answers is None:
        raise DataError(
            "This data has a test set already. `split` cuts one labelled file: name it, as in "
            "--data train.csv --target COLUMN."
        )
    for path, table in zip(
        paths, (tables.train, tables.test, tables.sample, tables.answers), strict=True
    ):
        save_table(workspace, pl.DataFrame([as_text(column) for column in table]), path)
    return folder


def _test_file_ids(workspace: Workspace) -> pl.Series:
    """The test ids in the test file's order, which ids that are row numbers have already."""
    dataset = workspace.problem.dataset
    if dataset.id_column or dataset.layout.keys or dataset.id_format:
        return conform(dataset, workspace.tables().test)[0]
    return dataset.test_ids
