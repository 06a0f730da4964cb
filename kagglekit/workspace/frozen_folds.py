"""Folds are cut once for the same data and split, and then kept."""

import zlib
from pathlib import Path

from kagglekit.contracts.adapter import Adapter
from kagglekit.data.dataset import Dataset
from kagglekit.data.settings import Settings
from kagglekit.data.units import adapter_groups
from kagglekit.runs.problem import has_folds, read_folds, write_folds
from kagglekit.storage.digests import digest, file_digest
from kagglekit.validation.folds import Folds
from kagglekit.validation.plan import plan_folds


def frozen_folds(
    home: Path, dataset: Dataset, adapter: Adapter, settings: Settings
) -> tuple[Folds, str, Settings]:
    """The folds, the name that they are kept under, and the settings that find them again."""
    groups = adapter_groups(adapter, dataset.train_for(adapter))
    units = None if groups is None else zlib.crc32(groups.rank("dense").to_numpy().tobytes())
    file = home / Path(settings.fold_file or "").expanduser()
    own = file.is_file() and file_digest(file)

    def name(settings: Settings) -> str:
        split = [settings.folds, settings.split, settings.split_by]
        return digest(dataset.fingerprint, units, split, own)[:16]

    if not has_folds(home, name(settings)):
        folds, settings = plan_folds(dataset, adapter, settings)
        if not has_folds(home, name(settings)):
            write_folds(home, name(settings), folds)
    return read_folds(home, name(settings)), name(settings), settings
