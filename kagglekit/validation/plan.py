"""Folds that imitate the host's split, and the parts that a fold's training rows are cut into."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from kagglekit.contracts.adapter import Adapter
from kagglekit.contracts.table import INNER_PARTS
from kagglekit.data.dataset import Dataset
from kagglekit.data.questions import column_named
from kagglekit.data.settings import Settings, split_column_name
from kagglekit.data.units import adapter_groups, split_key
from kagglekit.errors import DataError
from kagglekit.validation.cuts import SEED, by_time, grouped, shuffled
from kagglekit.validation.detection import detect_split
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
        if host.split == "time" and settings.folds is None:
            count = min(count, dataset.train[host.by].drop_nulls().n_unique() - 1)
        return replace(settings, folds=count, split=host.split, split_by=host.by), host.evidence
    targets = dataset.layout.targets
    has_classes = len(targets) == 1 and targets[0].classes
    return replace(settings, folds=count, split="stratified" if has_classes else "plain"), ""


def _cut(dataset: Dataset, settings: Settings, count: int) -> Folds:
    if settings.split in ("plain", "stratified"):
        return shuffled(dataset, count, settings.split == "stratified")
    key, unit = _split_key(dataset, settings)
    if settings.split == "time":
        return by_time(key, count, dataset.test.height)
    return grouped(key, count, unit)


def split_column_of(dataset: Dataset, settings: Settings) -> pl.Series:
    """The training rows' values in the column that `split_by` names."""
    if settings.split_by is None:
        raise DataError(
            f"The split {settings.split} needs a column. Set split_by in the competition file."
        )
    if dataset.split_column is not None:
        return dataset.split_column
    name = split_column_name(settings.split_by)[0]
    return dataset.train[column_named(name, dataset.train.columns, "to split by")]


def _split_key(dataset: Dataset, settings: Settings) -> tuple[pl.Series, str]:
    column, part = split_column_of(dataset, settings), split_column_name(settings.split_by or "")[1]
    unit = {None: "groups", "prefix": "groups by the prefix"}.get(part, f"{part}s")
    return split_key(column, part, settings.split), f"whole {unit} of {column.name}"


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
