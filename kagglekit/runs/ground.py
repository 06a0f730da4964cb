"""The data and folds that Runs stand on, kept beside them so that old Runs stay usable."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np

from kagglekit.dataset.dataset import Dataset
from kagglekit.dataset.snapshot import load_dataset, save_dataset
from kagglekit.extensions import is_reference, split_reference
from kagglekit.files.atomic import atomic
from kagglekit.files.digests import code_digest, digest
from kagglekit.files.stored import intact
from kagglekit.folds.folds import Folds
from kagglekit.metrics.catalog import find_metric
from kagglekit.runs.run import Basis

_REMEDY = "Delete it; the next `train` on the same data writes it again."


@dataclass(frozen=True)
class Ground:
    home: Path
    dataset: Dataset
    folds: Folds
    basis: Basis

    @classmethod
    def of(cls, home: Path, dataset: Dataset, folds: Folds, folds_name: str, demo: bool) -> Self:
        layout = dataset.layout
        metric = find_metric(layout.metric)
        formula = metric.name
        if is_reference(layout.metric):
            script, name = split_reference(layout.metric)
            formula = digest(name, code_digest(script))
        targets = [asdict(target) for target in layout.targets]
        board = digest(dataset.fingerprint, targets, formula, folds.fingerprint)
        columns = [list(dataset.train.schema.items()), dataset.types, dataset.read_as]
        snapshot = digest(dataset.fingerprint, layout.header, targets, metric.name, columns)
        basis = Basis(
            board=board[:16],
            snapshot=snapshot[:16],
            folds=folds_name,
            metric=metric.name,
            higher_is_better=metric.higher_is_better,
            perfect=metric.perfect,
            fold_count=folds.count,
            split=folds.description,
            demo=demo,
        )
        return cls(home, dataset, folds, basis)

    @classmethod
    def read(cls, home: Path, basis: Basis) -> Self:
        with intact(folder := home / "snapshots" / basis.snapshot, _REMEDY):
            return cls(home, load_dataset(folder), read_folds(home, basis.folds), basis)

    def keep(self) -> None:
        if not (folder := self.home / "snapshots" / self.basis.snapshot).exists():
            with atomic(folder) as draft:
                save_dataset(self.dataset, draft)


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
