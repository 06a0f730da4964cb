"""The data and folds that Runs stand on, kept beside them so that old Runs stay usable."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from kagglekit.data.dataset import Dataset
from kagglekit.data.snapshot import load_dataset, save_dataset, saved_metric
from kagglekit.extensions import copy_code, is_reference, split_reference
from kagglekit.metrics.catalog import find_metric
from kagglekit.runs.run import ProblemInfo
from kagglekit.storage.atomic import atomic
from kagglekit.storage.digests import code_digest, digest
from kagglekit.storage.records import intact
from kagglekit.validation.folds import Folds

_REMEDY = "Delete it; the next `train` on the same data writes it again."


@dataclass(frozen=True)
class Problem:
    home: Path
    dataset: Dataset
    folds: Folds
    info: ProblemInfo

    @classmethod
    def of(
        cls, home: Path, dataset: Dataset, folds: Folds, folds_name: str, demo: bool, practice: bool
    ) -> Self:
        layout = dataset.layout
        metric = layout.metric
        formula = shown = metric.name
        if metric.custom:
            script, name = split_reference(metric.name)
            formula, shown = digest(name, code_digest(script)), f"{script.name}:{name}"
        targets = [asdict(target) for target in layout.targets]
        board = digest(dataset.fingerprint, targets, formula, folds.fingerprint)
        columns = [list(dataset.train.schema.items()), dataset.types, dataset.read_as]
        snapshot = digest(dataset.fingerprint, layout.header, targets, formula, columns)
        info = ProblemInfo(
            id=board[:16],
            snapshot=snapshot[:16],
            folds=folds_name,
            metric=shown,
            higher_is_better=metric.higher_is_better,
            perfect=metric.perfect,
            fold_count=folds.count,
            split=folds.description,
            demo=demo,
            practice=practice,
        )
        return cls(home, dataset, folds, info)

    @classmethod
    def read(cls, home: Path, info: ProblemInfo) -> Self:
        with intact(folder := home / "snapshots" / info.snapshot, _REMEDY):
            dataset = load_dataset(folder, find_metric(saved_metric(folder)))
        if is_reference(metric := dataset.layout.metric.name):
            # The user's file may have moved or changed since, unlike the copy beside the data.
            kept = folder / "metric" / info.metric.rpartition(":")[0]
            now = Path(metric.rpartition(":")[0])
            if not now.is_file() or code_digest(now) != code_digest(kept):
                layout = replace(
                    dataset.layout, metric=find_metric(str(folder / "metric" / info.metric))
                )
                dataset = replace(dataset, layout=layout)
        return cls(home, dataset, read_folds(home, info.folds), info)

    def keep(self) -> None:
        if not (folder := self.home / "snapshots" / self.info.snapshot).exists():
            with atomic(folder) as draft:
                save_dataset(self.dataset, draft)
                if is_reference(metric := self.dataset.layout.metric.name):
                    copy_code(split_reference(metric)[0], draft / "metric")


def has_folds(home: Path, name: str) -> bool:
    return _folds_file(home, name).exists()


def write_folds(home: Path, name: str, folds: Folds) -> None:
    with atomic(_folds_file(home, name)) as draft, draft.open("wb") as file:
        np.savez(file, **vars(folds))


def read_folds(home: Path, name: str) -> Folds:
    with intact(path := _folds_file(home, name), _REMEDY), np.load(path) as saved:
        return Folds(
            saved["fold"], saved["unit"], str(saved["description"]), bool(saved["ordered"])
        )


def _folds_file(home: Path, name: str) -> Path:
    return home / "folds" / f"{name}.npz"
