"""Tables in and out: folds, imported predictions, a Run's predictions, and practice splits."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from kagglekit.api.outputs import free_path, writing
from kagglekit.api.project import Project
from kagglekit.api.training import check_name, named
from kagglekit.dataset.practice import PRACTICE_FILES
from kagglekit.errors import DataError
from kagglekit.files.atomic import scratch_folder
from kagglekit.files.formulas import inert
from kagglekit.files.headers import matched
from kagglekit.files.tables import as_text
from kagglekit.models.workers import Workers
from kagglekit.runs.ranking import TOO_GOOD, too_good
from kagglekit.runs.run import Run
from kagglekit.runs.store import Part
from kagglekit.submission.answers import decide
from kagglekit.submission.writer import submission_table, write_table
from kagglekit.training.imports import array_table, import_run, is_array, ordinal_scale, rescaled
from kagglekit.training.predicting import Predictor

RowOrder = Literal["files", "sample"]


def folds_table(project: Project, path: Path | None) -> pl.DataFrame:
    dataset, folds = project.ground.dataset, project.ground.folds
    if folds.ordered:
        project.reporter.note("These folds follow time: train fold k on the rows of lower folds.")
    table = pl.DataFrame({dataset.layout.id: dataset.train_ids, "fold": folds.fold})
    if path:
        save_table(project, table.with_columns(inert(table.to_series())), path)
    return table


def import_predictions(
    project: Project,
    oof: Any,
    test: Any,
    name: str | None,
    row_order: RowOrder | None,
    classes: Sequence[str] | None,
) -> Run:
    check_name(name)
    dataset = project.ground.dataset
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
        ids = _test_file_ids(project) if row_order == "files" else dataset.test_ids
        test = array_table(test, "test predictions", dataset.layout, ids, classes)
    run = import_run(project.ground, oof, test, project.adapter.other_metrics)
    if too_good(run, project.runs()):
        run = project.store.update(run, notes=[TOO_GOOD])
    return named(project, run, name)


def predictions_table(project: Project, run: Run, part: Part) -> pl.DataFrame:
    """A Run's stored predictions, before any threshold, in the shape that `import` takes."""
    if part not in ("oof", "test"):
        raise DataError(f"There is no part {part!r}. Choose oof or test.")
    dataset = project.ground_of(run).dataset
    columns = {dataset.layout.id: dataset.train_ids if part == "oof" else dataset.test_ids}
    several = len(dataset.truth) > 1
    for target, values in zip(
        dataset.layout.targets, project.store.predictions(run, part), strict=True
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


def predict(project: Project, run: Run, rows: Any, path: Path | None) -> pl.DataFrame:
    with (
        scratch_folder(project.home / "scratch") as scratch,
        closing(Workers()) as workers,
        project.reporter.stage(f"Predicting with {run.label}"),
    ):
        predictor = Predictor(
            project.home, project.adapter, rows, workers, scratch, project.reporter.warn
        )
        ids, layout = predictor.rows(run)[0], predictor.ground(run).dataset.layout
        predictions = predictor.predict(run)
    table = submission_table(layout, ids, decide(layout, predictions, run.rules))
    if path:
        save_table(project, table, path, run)
    return table


def save_table(project: Project, table: pl.DataFrame, path: Path, run: Run | None = None) -> None:
    with writing(project, path, run) as draft:
        write_table(draft, table)


def split(project: Project, out: str | Path, force: bool) -> Path:
    folder = Path(out).expanduser().resolve()
    paths = [free_path(project, folder / name, force) for name in PRACTICE_FILES]
    if project.answers is None:
        raise DataError(
            "This data has a test set already. `split` cuts one labelled file: name it, as in "
            "--data train.csv --target COLUMN."
        )
    tables = project.tables
    for path, table in zip(
        paths, (tables.train, tables.test, tables.sample, project.answers), strict=True
    ):
        save_table(project, pl.DataFrame([as_text(column) for column in table]), path)
    return folder


def _test_file_ids(project: Project) -> pl.Series:
    test, dataset = project.tables.test, project.ground.dataset
    names = matched(test.columns, [project.settings.id or dataset.layout.id])
    return as_text(test[next(iter(names))]) if names else dataset.test_ids
