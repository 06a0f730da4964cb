"""Folds that imitate the host's split."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from kagglekit.contracts.adapter import Adapter
from kagglekit.data.dataset import Dataset
from kagglekit.data.settings import Settings, split_column_name
from kagglekit.data.time_split import find_time_split
from kagglekit.data.units import adapter_groups, columns_in, split_column, split_key, split_keys
from kagglekit.errors import DataError
from kagglekit.validation.cuts import by_time, grouped, shuffled
from kagglekit.validation.detection import detect_split, shared_columns
from kagglekit.validation.fold_file import read_fold_file
from kagglekit.validation.folds import Folds
from kagglekit.validation.rehearsals import rehearsals
from kagglekit.validation.series import find_series

DEFAULT_FOLDS = 5


def plan_folds(dataset: Dataset, adapter: Adapter, settings: Settings) -> tuple[Folds, Settings]:
    """The folds, and the settings that give the same folds again."""
    rows = dataset.train.height
    if settings.fold_file:
        path = Path(settings.fold_file).expanduser()
        fold = read_fold_file(path, dataset)
        description = f"{fold.max() + 1} folds from {path.name}"
        return Folds(fold, np.arange(rows, dtype=np.int32), description), settings

    count = settings.folds or DEFAULT_FOLDS
    if rows < 2 * count:
        raise DataError(f"{rows} training rows are too few for {count} folds. Give fewer --folds.")
    if uses_adapter_groups(settings):
        groups = adapter_groups(adapter, dataset.train_for(adapter))
        if groups is not None:
            folds = grouped(groups, count, f"whole {groups.name or 'group'}s")
            return folds, replace(settings, folds=count)

    decided, evidence = decide_split(dataset, settings)
    if dataset.forecast and (series := dataset.train_series):
        folds = rehearsals(dataset.forecast, series.step, settings.folds)
        # Their number follows from the horizon, unless the user gives one.
        decided = replace(decided, folds=settings.folds)
    else:
        folds = _cut(dataset, decided, decided.folds or count)
    if evidence:
        folds = replace(folds, description=f"{folds.description} ({evidence})")
    # With an adapter the split is not saved, or it would overrule a `groups` method added later.
    return folds, decided if type(adapter) is Adapter else replace(settings, folds=decided.folds)


def with_forecast(dataset: Dataset, adapter: Adapter, settings: Settings) -> Dataset:
    """The dataset with its `forecast` set, if the split follows time and the rows form series."""
    if settings.forecast is False or settings.fold_file:
        return dataset
    time, evidence = None, ""
    if settings.split == "time":
        time = settings.split_by
    elif not _states_split(settings) and (found := find_time_split(*shared_columns(dataset))):
        time, evidence = found.by, found.evidence
    if time and (forecast := find_series(dataset, time, settings.series or adapter.series)):
        return replace(dataset, forecast=replace(forecast, evidence=evidence))
    return dataset


def uses_adapter_groups(settings: Settings) -> bool:
    return settings.split in (None, "grouped") and settings.split_by is None


def decide_split(dataset: Dataset, settings: Settings) -> tuple[Settings, str]:
    """The settings with the split filled in, and the evidence where it was detected."""
    count = settings.folds or DEFAULT_FOLDS
    if _states_split(settings):
        return replace(settings, folds=count, split=settings.split or "grouped"), ""
    if forecast := dataset.forecast:
        in_time = replace(settings, folds=count, split="time", split_by=forecast.time)
        return in_time, forecast.evidence
    if host := detect_split(dataset, count):
        count = settings.folds or host.folds
        return replace(settings, folds=count, split=host.split, split_by=host.by), host.evidence
    targets = dataset.layout.targets
    has_classes = len(targets) == 1 and targets[0].classes
    return replace(settings, folds=count, split="stratified" if has_classes else "plain"), ""


def _states_split(settings: Settings) -> bool:
    return bool(settings.split or settings.split_by)


def _cut(dataset: Dataset, settings: Settings, count: int) -> Folds:
    if settings.split in ("plain", "stratified"):
        return shuffled(dataset, count, settings.split == "stratified")
    in_train, in_test = split_columns(dataset, settings)
    part = split_column_name(settings.split_by or "")[1]
    if settings.split == "time":
        key, test_key = split_keys([in_train, in_test], part, "time")
        return by_time(key, test_key, count)
    unit = {None: "groups", "prefix": "groups by the prefix"}.get(part, f"{part}s")
    return grouped(split_key(in_train, part, "grouped"), count, f"whole {unit} of {in_train.name}")


def split_columns(dataset: Dataset, settings: Settings) -> tuple[pl.Series, pl.Series]:
    """What `split_by` names, in train and in test. Where test lacks it, that side is null."""
    if settings.split_by is None:
        raise DataError(f"The split {settings.split} needs a column. Name it with --split-by.")
    train, test = shared_columns(dataset)
    stated = dataset.split_column
    if stated is not None and not set(columns_in(stated).columns) <= set(train.columns):
        return stated, stated.clear(test.height)
    in_train = split_column(settings.split_by, train.columns, train.get_column)
    return in_train, split_column(settings.split_by, test.columns, test.get_column)
