"""What a competitor adds to the data: their own feature functions and extra training rows."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any, Self

import numpy as np
import polars as pl

from kagglekit.data.conform import conform_labelled
from kagglekit.data.dataset import Dataset
from kagglekit.errors import DataError
from kagglekit.extensions import copy_code, load_reference, split_reference
from kagglekit.io.tables import read_table
from kagglekit.storage.digests import code_digest, digest
from kagglekit.storage.objects import object_digest, pack, unpack
from kagglekit.storage.records import intact

FeatureFunction = str | Callable[..., Any]


def stacked(*frames: pl.DataFrame) -> pl.DataFrame:
    """A column of whole numbers in one frame may hold fractions in another."""
    return pl.concat(frames, how="vertical_relaxed")


@dataclass(frozen=True)
class Extra:
    """Rows that join the training side of every fold and are never scored."""

    rows: pl.DataFrame
    truth: tuple[np.ndarray, ...]
    weight: float

    @classmethod
    def read(
        cls, source: Any, weight: float, dataset: Dataset, sealed: bool, say: Callable[[str], None]
    ) -> Self:
        """`sealed` where the test rows' labels are a practice competition's answers."""
        if not 0 < weight < float("inf"):
            raise DataError(f"The extra rows' weight is {weight}. Give a number above 0.")
        names = [*dataset.train.columns, *(target.name for target in dataset.layout.targets)]
        rows, truth = conform_labelled(dataset, read_table(source, names), say)
        # A copy of a scored row would hand the model that row's label.
        filled = [name for name in rows.columns if rows[name].null_count() < len(rows)]
        scored = stacked(dataset.train, dataset.test) if sealed else dataset.train
        hashes = stacked(scored, rows)[filled].hash_rows().to_numpy()
        fresh = ~np.isin(hashes[len(scored) :], hashes[: len(scored)])
        which = "a training or test row" if sealed else "a training row"
        if not fresh.any():
            raise DataError(f"Every extra row repeats {which}. Give rows that the data lacks.")
        repeats = f"; {(~fresh).sum():,} that repeat {which} are left out" * (not fresh.all())
        say(f"{fresh.sum():,} extra rows join the training side of each fold{repeats}.")
        return cls(rows.filter(fresh), tuple(each[fresh] for each in truth), weight)


@dataclass
class Additions:
    features: Sequence[FeatureFunction] = ()
    extra: Extra | None = None

    def __post_init__(self) -> None:
        # At one moment, so that an edit during training can't set the code and its record apart.
        self.feature_records = [_record(each) for each in self.features]
        self.functions = [
            load_reference(each) if isinstance(each, str) else each for each in self.features
        ]

    @cached_property
    def fingerprint(self) -> str:
        code = [(each["name"], each["code"]) for each in self.feature_records]
        if not self.extra:
            return digest(code)
        truth = [each.tolist() for each in self.extra.truth]
        return digest(code, self.extra.rows.write_csv(), truth, self.extra.weight)

    def keep(self, folder: Path) -> dict[str, Any]:
        """Store what `kept` needs, and return the part of it that belongs in the record."""
        for number, each in enumerate(self.features):
            if isinstance(each, str):
                with suppress(DataError):  # The file was moved while the model trained.
                    copy_code(split_reference(each)[0], folder / f"features-{number}")
            else:
                (folder / f"features-{number}.pickle").write_bytes(pack(each))
        if self.extra:
            self.extra.rows.write_parquet(folder / "extra.parquet")
            np.savez(folder / "extra.npz", *self.extra.truth)
        weight = self.extra.weight if self.extra else None
        return {"features": self.feature_records, "extra_weight": weight, "key": self.fingerprint}

    @classmethod
    def kept(cls, record: dict[str, Any], folder: Path) -> Self:
        features: list[FeatureFunction] = []
        extra = None
        with intact(folder, "Remove this Run and train it again."):
            for number, each in enumerate(record["features"]):
                if each["file"]:
                    script = Path(each["file"])
                    if not script.is_file():
                        script = folder / f"features-{number}" / PureWindowsPath(script).name
                    features.append(f"{script}:{each['name']}")
                else:
                    features.append(unpack((folder / f"features-{number}.pickle").read_bytes()))
            if record["extra_weight"]:
                with np.load(folder / "extra.npz") as saved:
                    truth = tuple(saved.values())
                rows = pl.read_parquet(folder / "extra.parquet")
                extra = Extra(rows, truth, record["extra_weight"])
        return cls(features, extra)


def _record(function: FeatureFunction) -> dict[str, Any]:
    if isinstance(function, str):
        script, name = split_reference(function)
        return {"name": name, "file": str(script), "code": code_digest(script)}
    if not callable(function):
        raise DataError(f"Features come from a function or file.py:name, not from {function!r}.")
    name = getattr(function, "__name__", type(function).__name__)
    return {"name": name, "file": None, "code": object_digest(function)}
