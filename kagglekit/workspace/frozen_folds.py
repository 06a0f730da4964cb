"""Folds are cut once for the same data and split, and then kept."""

import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from kagglekit.contracts.adapter import Adapter
from kagglekit.data.dataset import Dataset
from kagglekit.data.settings import Settings
from kagglekit.data.units import adapter_groups
from kagglekit.runs.problem import has_folds, read_folds, write_folds
from kagglekit.storage.digests import digest, file_digest
from kagglekit.validation.folds import Folds
from kagglekit.validation.latest_steps import latest_steps
from kagglekit.validation.plan import plan_folds, uses_adapter_groups, with_forecast


def frozen_folds(
    home: Path, dataset: Dataset, adapter: Adapter, settings: Settings
) -> tuple[Dataset, Folds, str, Settings]:
    """The rows that the folds cut, the folds, their name, and the settings that find them again."""
    groups = adapter_groups(adapter, dataset.train_for(adapter))
    grouping = None if groups is None else zlib.crc32(groups.rank("dense").to_numpy().tobytes())
    file = home / Path(settings.fold_file or "").expanduser()
    fold_file_digest = file.is_file() and file_digest(file)

    def name(settings: Settings) -> str:
        split = [settings.folds, settings.split, settings.split_by]
        return digest(dataset.fingerprint, grouping, split, fold_file_digest)[:16]

    def planned() -> tuple[Folds, Settings]:
        if settings.fold_file:
            return plan_folds(dataset, adapter, replace(settings, fold_file=str(file)))[0], settings
        return plan_folds(dataset, adapter, settings)

    if groups is None or not uses_adapter_groups(settings):
        dataset = with_forecast(dataset, adapter, settings)
    # Don't drop old rows by default if folds were frozen with them: that would set Runs apart.
    if settings.history or not has_folds(home, name(settings)):
        dataset = latest_steps(dataset, settings.history)
    if _splits_by_train_only_column(dataset) and has_folds(home, name(settings)):
        # The fingerprint leaves such a column out, so look for an edit in the groups it gives.
        unit = planned()[0].unit
        if not np.array_equal(unit, read_folds(home, name(settings)).unit):
            grouping = zlib.crc32(unit.tobytes())
    if not has_folds(home, name(settings)):
        folds, settings = planned()
        if not has_folds(home, name(settings)):
            write_folds(home, name(settings), folds)
    folds = read_folds(home, name(settings))
    if not folds.ordered:
        dataset = replace(dataset, forecast=None)
    return dataset, folds, name(settings), settings


def _splits_by_train_only_column(dataset: Dataset) -> bool:
    column = dataset.split_column
    return (
        column is not None and column.name not in dataset.train.columns + dataset.withheld.columns
    )
