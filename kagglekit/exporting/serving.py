"""What an export's `predict.py` runs, once it has unpacked its bundle."""

import os
import platform
import re
from contextlib import closing
from dataclasses import replace
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import polars as pl

from kagglekit.data.dataset import Dataset
from kagglekit.data.ids import id_key
from kagglekit.data.relations.tables import SideTable
from kagglekit.data.snapshot import load_dataset, saved_metric
from kagglekit.errors import DataError, KagglekitError, listed
from kagglekit.execution.workers import Workers
from kagglekit.features.sentence_model import FOLDER_VARIABLE
from kagglekit.io.archives import COMPRESSED, on_disk
from kagglekit.io.discovery import find_tables, stem_of
from kagglekit.io.tables import TABLE_SUFFIXES, Say, read_table
from kagglekit.metrics.catalog import find_metric
from kagglekit.metrics.custom import declared_metric
from kagglekit.metrics.metric import Declaration
from kagglekit.progress import Reporter
from kagglekit.runs.problem import snapshot_folder
from kagglekit.runs.run import Run
from kagglekit.runs.store import RunStore
from kagglekit.storage.records import read_record
from kagglekit.submission.writer import check_ending, write_table
from kagglekit.training.prediction.answering import Typed, answers_for
from kagglekit.training.prediction.predicting import Predictor
from kagglekit.wording import counted

TEXT_MODEL = "text-model"
_ROWS_TO_CHECK = 200
_SIDE_TABLE_DEPTH = 3
# A share of the predictions' spread: far above a GPU's rounding, far below a misread model's error.
_TOLERANCE = 0.02


def serve(home: Path, manifest: dict[str, Any], test: Path | None, out: Path | None) -> None:
    """Write the answers for `test`. Without one, only check the export."""
    reporter, store = Reporter(), RunStore(home)
    os.environ[FOLDER_VARIABLE] = str(home / TEXT_MODEL)
    try:
        run, changed = store.read(manifest["run"]), _changed(manifest["versions"])
        with closing(Workers()) as workers:
            if test and out:
                _check_out(test, out)
            if changed or not test:
                _check(home, run, workers, changed)
            if test and out:
                table = _answers(home, run, test, workers, reporter.note)
                write_table(out, table)
                reporter.note(f"Wrote {len(table):,} rows to {out}.")
    except (KagglekitError, OSError) as error:
        reporter.warn(str(error))
        raise SystemExit(1) from None


def installed_versions(names: list[str]) -> dict[str, str]:
    def of(name: str) -> str:
        try:
            return platform.python_version() if name == "python" else version(name)
        except PackageNotFoundError:
            return "absent"

    return {name: of(name) for name in names}


def _check_out(test: Path, out: Path) -> None:
    check_ending(out)
    if out.resolve() == test.resolve():
        raise DataError(f"{out} holds the rows to predict. Name another file for the answers.")


def _changed(then: dict[str, str]) -> list[str]:
    now = installed_versions(list(then))
    return [f"{name} {now[name]} (was {was})" for name, was in then.items() if now[name] != was]


def _check(home: Path, run: Run, workers: Workers, changed: list[str]) -> None:
    """The Run must predict its first test rows as it did where it was trained."""

    def rows_for(member: Run) -> Typed:
        dataset = _dataset(home, member)
        return dataset, dataset.test_ids[:_ROWS_TO_CHECK], dataset.with_keys.test[:_ROWS_TO_CHECK]

    store = RunStore(home)
    advice = "Train it again with today's code, or export another Run."
    if changed:
        advice = f"Here it meets {listed(changed, 10)}. Train it with these, and export again."
    try:
        found = Predictor(store, rows_for, workers, home, checks_code=False).predict(run)
    except KagglekitError as error:
        raise DataError(f"The export of {run.label} can't predict: {error} {advice}") from None
    for now, stored in zip(found, store.predictions(run, "test"), strict=True):
        then = stored[:_ROWS_TO_CHECK]
        allowed = _TOLERANCE * then.std(axis=0).mean() + 1e-6 * np.abs(then).mean()
        if not np.abs(now - then).mean() <= allowed:
            raise DataError(f"The export of {run.label} gives other test predictions. {advice}")


def _answers(home: Path, run: Run, test: Path, workers: Workers, say: Say) -> pl.DataFrame:
    source: Any = test
    if test.is_dir():
        if isinstance(found := find_tables(test), pl.DataFrame):
            raise DataError(f"{test} holds no competition's files. Name the test file.")
        source = found.test
    folder = test if test.is_dir() else test.parent

    @cache
    def renewed(name: str, digest: str) -> SideTable | None:
        if not (file := _tables_in(folder, _SIDE_TABLE_DEPTH).get(name)):
            return None
        table = SideTable.read(on_disk(file), home / "sides")
        if table.digest != digest:
            say(f"Side table {name}: reading {file} in place of the exported one.")
        return table

    def dataset_of(member: Run) -> Dataset:
        dataset = _dataset(home, member)
        tables = {
            name: _typed_like(old, new, name, say) if (new := renewed(name, old.digest)) else old
            for name, old in dataset.side_tables.tables.items()
        }
        return replace(dataset, side_tables=replace(dataset.side_tables, tables=tables))

    table = answers_for(
        RunStore(home), dataset_of, run, source, workers, home, say, checks_code=False
    )
    for name, file in _tables_in(folder, 1).items():
        if re.search("sample.*sub", name.lower()):
            return _as_in_sample(table, read_table(file), _dataset(home, run))
    return table


@cache
def _tables_in(folder: Path, depth: int) -> dict[str, Path]:
    """By the names that side tables get. Of two files with one name, the nearer counts."""
    endings = (*TABLE_SUFFIXES, ".zip", *COMPRESSED)
    patterns = ("/".join("*" * level) for level in range(depth, 0, -1))
    return {
        name: file
        for pattern in patterns
        for file in sorted(folder.glob(pattern))
        if file.suffix.lower() in endings and file.is_file()
        for name in (stem_of(file.name), file.relative_to(folder).as_posix())
    }


def _typed_like(old: SideTable, new: SideTable, name: str, say: Say) -> SideTable:
    schema, given = old.rows.collect_schema(), new.rows.collect_schema()
    if lacking := [column for column in schema if column not in given]:
        raise DataError(f"The side table {name} lacks {listed(lacking)}. Give it all its columns.")
    # A fraction in a column that was whole keeps its value.
    types = {
        key: kind for key, kind in schema.items() if (kind, given[key]) != (pl.Int64, pl.Float64)
    }
    rows = new.rows.select(schema.names())
    typed = rows.cast(types, strict=False)  # type: ignore[arg-type]
    before, after = (each.null_count().collect() for each in (rows, typed))
    for column in schema:
        if lost := after[column].item() - before[column].item():
            say(
                f"Side table {name}: {counted(lost, 'cell')} of {column} do not fit its type in "
                "training, and count as missing."
            )
    return replace(new, rows=typed)


def _as_in_sample(table: pl.DataFrame, sample: pl.DataFrame, dataset: Dataset) -> pl.DataFrame:
    """With the sample's ids where the test file has none, and else in the sample's order."""
    layout = dataset.layout
    if len(sample) != len(table) or not set(layout.id_names) <= set(sample.columns):
        return table
    if not (dataset.id_column or layout.keys or dataset.id_format):
        return table.with_columns(sample[layout.id])
    ours, theirs = (id_key(layout.with_id(each)[layout.id]) for each in (table, sample))
    if not (ours.is_unique().all() and theirs.is_in(ours.implode()).all()):
        return table
    return table[theirs.replace_strict(ours, pl.int_range(len(ours), eager=True))]


def _dataset(home: Path, run: Run) -> Dataset:
    return _loaded(snapshot_folder(home, run.as_fitted.problem))


@cache
def _loaded(folder: Path) -> Dataset:
    name = saved_metric(folder)
    if not (record := folder / "metric.json").exists():
        return load_dataset(folder, find_metric(name))
    declaration = Declaration(**read_record(record, "Export again."))
    return load_dataset(folder, declared_metric(name, declaration, _no_scores))


def _no_scores() -> NoReturn:
    raise DataError("An export holds no code of its metric.")
