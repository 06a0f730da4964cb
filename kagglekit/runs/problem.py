"""What the host set. The workspace keeps a snapshot of it, so that Runs outlive the files."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from kagglekit.data.dataset import Dataset
from kagglekit.data.fingerprint import column_digest
from kagglekit.data.snapshot import load_dataset, save_dataset, saved_metric
from kagglekit.extensions import copy_code, split_reference
from kagglekit.metrics.metric import Metric
from kagglekit.runs.run import ProblemInfo
from kagglekit.storage.atomic import atomic
from kagglekit.storage.digests import code_digest, digest
from kagglekit.storage.records import FORMAT, intact, write_record
from kagglekit.validation.folds import Folds

_REMEDY = "Delete it; the next `train` on the same data writes it again."


@dataclass(frozen=True)
class Problem:
    """The rows, targets, metric and submission format, and folds that imitate the host's split."""

    home: Path
    """The competition's folder in the workspace."""
    dataset: Dataset
    folds: Folds
    info: ProblemInfo

    @classmethod
    def of(
        cls, home: Path, dataset: Dataset, folds: Folds, folds_name: str, demo: bool, practice: bool
    ) -> Self:
        layout, metric = dataset.layout, dataset.layout.metric
        formula = shown = metric.name
        if metric.custom:
            script, name = split_reference(metric.name)
            formula, shown = digest(name, code_digest(script)), f"{script.name}:{name}"
        targets = [asdict(target) for target in layout.targets]
        split = None if dataset.split_column is None else dataset.split_column.name
        described: list[object] = [layout.header, targets, formula, shown, dataset.id_column, split]
        if split:
            described.append(folds_name)  # The fingerprint may not cover the split column.
        if dataset.side_tables.tables:
            described.append(dataset.side_tables.to_json())
        weight, scored_with = dataset.weight_name, _row_data_digests(dataset)
        if scored_with:
            described.append([weight, scored_with])
        info = ProblemInfo(
            id=digest(dataset.fingerprint, targets, formula, folds.fingerprint, *scored_with)[:16],
            snapshot=digest(FORMAT, rows_fingerprint(dataset), described)[:16],
            folds=folds_name,
            metric=shown,
            higher_is_better=metric.higher_is_better,
            perfect=metric.perfect,
            fold_count=folds.count,
            split=folds.description,
            demo=demo,
            practice=practice,
            weight=weight,
        )
        return cls(home, dataset, folds, info)

    @classmethod
    def read(cls, home: Path, info: ProblemInfo, find_metric: Callable[[str], Metric]) -> Self:
        """`find_metric` is given the name that the metric had then."""
        with intact(folder := snapshot_folder(home, info), _REMEDY):
            dataset = load_dataset(folder, find_metric(saved_metric(folder)))
        return cls(home, dataset, read_folds(home, info.folds), info)

    def keep(self) -> None:
        """Write its snapshot, unless the workspace has it."""
        if (folder := snapshot_folder(self.home, self.info)).exists():
            return
        with atomic(folder) as draft:
            save_dataset(self.dataset, draft)
            if declaration := (metric := self.dataset.layout.metric).declaration:
                copy_code(split_reference(metric.name)[0], draft / "metric")
                write_record(draft / "metric.json", asdict(declaration))


def rows_fingerprint(dataset: Dataset) -> str:
    """Of the rows as features see them: with the columns, their types and the ids' spelling."""
    schema = list(dataset.train.schema.items())
    ids = [column_digest(each).hex() for each in (dataset.train_ids, dataset.test_ids)]
    seen_as = schema, dataset.types, dataset.read_as, dataset.forecast
    return digest(dataset.fingerprint, *seen_as, ids)


def _row_data_digests(dataset: Dataset) -> list[str]:
    """Of the weights and the columns that a custom metric reads; empty if there are neither."""
    data = dataset.row_data
    columns = [] if data.table is None else list(data.table)
    if data.weight is not None:
        columns.append(pl.Series(data.weight))
    return sorted(column_digest(each).hex() for each in columns)


def snapshot_folder(home: Path, info: ProblemInfo) -> Path:
    return home / "snapshots" / info.snapshot


def has_folds(home: Path, name: str) -> bool:
    return _folds_file(home, name).exists()


def write_folds(home: Path, name: str, folds: Folds) -> None:
    with atomic(_folds_file(home, name)) as draft, draft.open("wb") as file:
        np.savez(file, **vars(folds))


def read_folds(home: Path, name: str) -> Folds:
    with intact(path := _folds_file(home, name), _REMEDY), np.load(path) as saved:
        return Folds(**{key: each if each.ndim else each.item() for key, each in saved.items()})


def _folds_file(home: Path, name: str) -> Path:
    return home / "folds" / f"{name}.npz"
