"""Folds that imitate the host's split, and the parts that a fold's training rows are cut into."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from kagglekit.contracts.adapter import Adapter
from kagglekit.contracts.table import INNER_PARTS
from kagglekit.data.dataset import Dataset
from kagglekit.data.settings import Settings, split_column_name
from kagglekit.data.units import adapter_groups, columns_in, split_column, split_key, split_keys
from kagglekit.errors import DataError
from kagglekit.validation.cuts import SEED, by_time, grouped, shuffled
from kagglekit.validation.detection import detect_split, shared_columns
from kagglekit.validation.fold_file import read_folds
from kagglekit.validation.folds import Folds

DEFAULT_FOLDS = 5
_GOLDEN = (5**0.5 - 1) / 2
_PARTS_SET_ASIDE = 3
"""No model stops early or calibrates on more parts than these."""


def plan_folds(dataset: Dataset, adapter: Adapter, settings: Settings) -> tuple[Folds, Settings]:
    """The folds, and the settings that give the same folds again."""
    rows = dataset.train.height
    if settings.fold_file:
        path = Path(settings.fold_file).expanduser()
        fold = read_folds(path, dataset)
        description = f"{fold.max() + 1} folds from {path.name}"
        return Folds(fold, np.arange(rows, dtype=np.int32), description), settings

    count = settings.folds or DEFAULT_FOLDS
    if rows < 2 * count:
        raise DataError(f"{rows} training rows are too few for {count} folds. Give fewer --folds.")
    if uses_adapter_groups(settings):
        groups = adapter_groups(adapter, dataset.train)
        if groups is not None:
            folds = grouped(groups, count, f"whole {groups.name or 'group'}s")
            return folds, replace(settings, folds=count)

    decided, evidence = decide_split(dataset, settings)
    folds = _cut(dataset, decided, decided.folds or count)
    if evidence:
        folds = replace(folds, description=f"{folds.description} ({evidence})")
    # An adapter may name its groups later, and a saved split would then overrule it.
    return folds, decided if type(adapter) is Adapter else replace(settings, folds=decided.folds)


def inner_parts(folds: Folds, rows: np.ndarray, truth: np.ndarray | None) -> np.ndarray:
    """A number below `INNER_PARTS` for each of `rows`, which may end with extra training rows."""
    own = rows < len(folds.fold)
    parts = np.empty(len(rows), np.int8)
    parts[own] = _own_parts(folds, rows[own], None if truth is None else truth[own])
    parts[~own] = _PARTS_SET_ASIDE + np.arange((~own).sum()) % (INNER_PARTS - _PARTS_SET_ASIDE)
    return parts


def uses_adapter_groups(settings: Settings) -> bool:
    return settings.split in (None, "grouped") and settings.split_by is None


def decide_split(dataset: Dataset, settings: Settings) -> tuple[Settings, str]:
    """The settings with the split filled in, and the evidence where it was detected."""
    count = settings.folds or DEFAULT_FOLDS
    if settings.split or settings.split_by:
        return replace(settings, folds=count, split=settings.split or "grouped"), ""
    if host := detect_split(dataset, count):
        count = settings.folds or host.folds
        return replace(settings, folds=count, split=host.split, split_by=host.by), host.evidence
    targets = dataset.layout.targets
    has_classes = len(targets) == 1 and targets[0].classes
    return replace(settings, folds=count, split="stratified" if has_classes else "plain"), ""


def _cut(dataset: Dataset, settings: Settings, count: int) -> Folds:
    if settings.split in ("plain", "stratified"):
        return shuffled(dataset, count, settings.split == "stratified")
    ours, theirs = split_columns(dataset, settings)
    part = split_column_name(settings.split_by or "")[1]
    if settings.split == "time":
        key, test_key = split_keys([ours, theirs], part, "time")
        return by_time(key, test_key, count)
    unit = {None: "groups", "prefix": "groups by the prefix"}.get(part, f"{part}s")
    return grouped(split_key(ours, part, "grouped"), count, f"whole {unit} of {ours.name}")


def split_columns(dataset: Dataset, settings: Settings) -> tuple[pl.Series, pl.Series]:
    """What `split_by` names, in train and in test. Where test lacks it, that side is null."""
    if settings.split_by is None:
        raise DataError(
            f"The split {settings.split} needs a column. Set split_by in the competition file."
        )
    train, test = shared_columns(dataset)
    stated = dataset.split_column
    if stated is not None and not set(columns_in(stated).columns) <= set(train.columns):
        return stated, stated.clear(test.height)
    ours = split_column(settings.split_by, train.columns, train.get_column)
    return ours, split_column(settings.split_by, test.columns, test.get_column)


def _own_parts(folds: Folds, rows: np.ndarray, truth: np.ndarray | None) -> np.ndarray:
    unit = folds.unit[rows]
    sizes = np.bincount(unit)
    units = np.flatnonzero(sizes)
    if len(units) < 2 or (len(units) == len(rows) and not folds.ordered):
        return _row_parts(np.zeros(len(rows), np.int32) if truth is None else truth)
    # Steps of the golden ratio spread every part evenly over the units' own order, often time.
    order = units[::-1] if folds.ordered else units[np.argsort(units * _GOLDEN % 1)]
    middle = np.cumsum(sizes[order]) - sizes[order] / 2
    part = np.zeros(len(sizes), np.int8)
    part[order[1:]] = (middle * INNER_PARTS // len(rows))[1:]
    return part[unit]


def _row_parts(strata: np.ndarray) -> np.ndarray:
    """Each class spread evenly; the only row of a class stays on the side that is fitted."""
    order = np.random.default_rng(SEED).permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    sizes = np.bincount(strata)
    place = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    shift = np.where(sizes > 1, np.arange(len(sizes)) * _GOLDEN % 1, 0.99)
    share = (place + np.repeat(shift, sizes)) / np.repeat(sizes, sizes)
    parts = np.empty(len(order), np.int8)
    parts[order] = share * INNER_PARTS
    parts[order[share.argmin()]] = 0
    return parts
