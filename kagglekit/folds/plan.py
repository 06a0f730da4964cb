"""Folds that imitate the host's split, and the parts that a fold's training rows are cut into."""

import heapq
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from kagglekit.contracts.adapter import Adapter
from kagglekit.contracts.table import INNER_PARTS
from kagglekit.dataset.dataset import Dataset
from kagglekit.dataset.questions import column_named
from kagglekit.dataset.settings import PERIODS, Settings, split_column_name
from kagglekit.errors import DataError
from kagglekit.extensions import blamed_on
from kagglekit.folds.detection import detect_split, part_of
from kagglekit.folds.fold_file import read_folds
from kagglekit.folds.folds import Folds

DEFAULT_FOLDS = 5
SEED = 42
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
    settings = replace(settings, folds=count)
    if settings.split in (None, "grouped") and settings.split_by is None:
        groups = _adapter_groups(dataset, adapter)
        if groups is not None:
            folds = _grouped(groups, count, f"whole {groups.name or 'group'}s")
            return folds, replace(settings, split="grouped")

    evidence = ""
    if settings.split is None and settings.split_by is not None:
        settings = replace(settings, split="grouped")
    elif settings.split is None and (host := detect_split(dataset, count)):
        settings, evidence = replace(settings, split=host.split, split_by=host.by), host.evidence
    elif settings.split is None:
        targets = dataset.layout.targets
        has_classes = len(targets) == 1 and targets[0].classes
        settings = replace(settings, split="stratified" if has_classes else "plain")

    if settings.split in ("plain", "stratified"):
        return _shuffled(dataset, count, settings.split == "stratified"), settings
    key, unit = _split_key(dataset, settings)
    if settings.split == "time":
        folds = _by_time(key, count, dataset.test.height)
    else:
        folds = _grouped(key, count, unit)
    description = f"{folds.description} ({evidence})" if evidence else folds.description
    return replace(folds, description=description), settings


def inner_parts(folds: Folds, rows: np.ndarray, truth: np.ndarray | None) -> np.ndarray:
    """A number below `INNER_PARTS` for each of `rows`, which may end with extra training rows."""
    own = rows < len(folds.fold)
    parts = np.empty(len(rows), np.int8)
    parts[own] = _own_parts(folds, rows[own], None if truth is None else truth[own])
    parts[~own] = _PARTS_SET_ASIDE + np.arange((~own).sum()) % (INNER_PARTS - _PARTS_SET_ASIDE)
    return parts


def _own_parts(folds: Folds, rows: np.ndarray, truth: np.ndarray | None) -> np.ndarray:
    unit = folds.unit[rows]
    sizes = np.bincount(unit)
    units = np.flatnonzero(sizes)
    if len(units) < 2 or (len(units) == len(rows) and not folds.ordered):
        return _row_parts(np.zeros(len(rows), np.int32) if truth is None else truth)
    # Steps of the golden ratio spread every part evenly over the units' own order, often time.
    order = units[::-1] if folds.ordered else units[np.argsort(units * (5**0.5 - 1) / 2 % 1)]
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
    shift = np.where(sizes > 1, np.arange(len(sizes)) * (5**0.5 - 1) / 2 % 1, 0.99)
    share = (place + np.repeat(shift, sizes)) / np.repeat(sizes, sizes)
    parts = np.empty(len(order), np.int8)
    parts[order] = share * INNER_PARTS
    parts[order[share.argmin()]] = 0
    return parts


def _adapter_groups(dataset: Dataset, adapter: Adapter) -> pl.Series | None:
    with blamed_on(f"{type(adapter).__name__}.groups"):
        groups = adapter.groups(dataset.train)
    if groups is None or (isinstance(groups, pl.Series) and len(groups) == dataset.train.height):
        return groups
    raise DataError(
        f"{type(adapter).__name__}.groups must return a polars Series with a value for each of "
        f"the {dataset.train.height:,} training rows, or None."
    )


def _split_key(dataset: Dataset, settings: Settings) -> tuple[pl.Series, str]:
    if settings.split_by is None:
        raise DataError(
            f"The split {settings.split} needs a column. Set split_by in the competition file."
        )
    name, part = split_column_name(settings.split_by)
    column = dataset.split_column
    if column is None:
        column = dataset.train[column_named(name, dataset.train.columns, "to split by")]
    needs_dates = part in PERIODS
    if (needs_dates and column.dtype != pl.Datetime) or (
        settings.split == "time" and column.dtype == pl.String
    ):
        raise DataError(
            f"Column {name} holds no dates{'' if needs_dates else ' or numbers'}, so folds can't "
            "follow it in time. Set its type, or another split_by, in the competition file."
        )
    unit = {None: "groups", "prefix": "groups by the prefix"}.get(part, f"{part}s")
    return part_of(column, part), f"whole {unit} of {column.name}"


def _shuffled(dataset: Dataset, count: int, stratified: bool) -> Folds:
    from sklearn.model_selection import KFold, StratifiedKFold

    strata = _strata(dataset) if stratified else np.zeros(dataset.train.height, int)
    stratified = stratified and np.bincount(strata).max() >= count
    splitter = (StratifiedKFold if stratified else KFold)(count, shuffle=True, random_state=SEED)
    fold = np.empty(len(strata), np.int16)
    with warnings.catch_warnings():
        # A class with fewer rows than folds is provided for.
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        for number, (_, scored) in enumerate(splitter.split(strata, strata)):
            fold[scored] = number
    description = f"{count} {'stratified' if stratified else 'shuffled'} folds"
    return Folds(fold, np.arange(len(fold), dtype=np.int32), description)


def _strata(dataset: Dataset) -> np.ndarray:
    """Classes, or deciles of a quantity; of several targets, their combinations."""
    columns = [
        truth
        if target.classes or len(np.unique(truth)) <= 50
        else np.searchsorted(np.quantile(truth, np.arange(1, 10) / 10), truth)
        for target, truth in zip(dataset.layout.targets, dataset.truth, strict=True)
    ]
    return pl.DataFrame(columns).to_struct().rank("dense").to_numpy() - 1


def _units(key: pl.Series) -> np.ndarray:
    """Values numbered in their order. Each missing value is a unit of its own, before the rest."""
    known = key.drop_nulls().unique().sort()
    unit = np.empty(len(key), np.int32)
    missing = key.is_null().to_numpy()
    numbers = pl.int_range(len(known), eager=True) + key.null_count()
    unit[~missing] = key.drop_nulls().replace_strict(known, numbers).to_numpy()
    unit[missing] = np.arange(key.null_count())
    return unit


def _grouped(key: pl.Series, count: int, what: str) -> Folds:
    unit = _units(key)
    sizes = np.bincount(unit)
    if len(sizes) < count:
        raise DataError(
            f"Train has {len(sizes)} {what}, too few for {count} folds. "
            "Give fewer --folds, or set another split in the competition file."
        )
    # Every run of `count` neighbours serves each fold once, in no rhythm that a season could share.
    rounds = np.tile(np.arange(count), (-(-len(sizes) // count), 1))
    fold = np.random.default_rng(SEED).permuted(rounds, axis=1).ravel()[: len(sizes)]
    loads = np.bincount(fold, sizes)
    if loads.max() > 1.25 * loads.min():
        fold = _balanced(sizes, count)
    return Folds(fold[unit].astype(np.int16), unit, f"{count} folds of {what}")


def _balanced(sizes: np.ndarray, count: int) -> np.ndarray:
    """The largest group first, each to the fold that has the fewest rows."""
    fold = np.empty(len(sizes), np.int16)
    loads = [(0, number) for number in range(count)]
    for group in np.argsort(-sizes, kind="stable"):
        load, fold[group] = loads[0]
        heapq.heapreplace(loads, (load + sizes[group], loads[0][1]))
    return fold


def _by_time(key: pl.Series, count: int, test_rows: int) -> Folds:
    """The latest rows in blocks about as long as the test set; the rest always train."""
    if key.dtype == pl.Datetime and part_of(key, "day").n_unique() >= 20 * count:
        key = part_of(key, "day")
    unit = _units(key)
    ends = np.cumsum(np.bincount(unit))
    if len(ends) - key.null_count() <= count:
        raise DataError(
            f"{key.name} has too few different values for {count} folds in time. "
            "Give fewer --folds, or set another split in the competition file."
        )
    length = np.clip(test_rows, len(unit) / (4 * count), len(unit) / (2 * count))
    starts = np.searchsorted(ends, len(unit) - length * np.arange(count, 0, -1), side="right")
    # Each block needs a unit of its own, and the first needs one before it.
    steps = np.arange(count)
    starts = np.clip(np.maximum.accumulate(starts - steps), 1, len(ends) - count) + steps
    fold = (np.searchsorted(starts, unit, side="right") - 1).astype(np.int16)
    return Folds(fold, unit, f"{count} folds in order of {key.name}", ordered=True)
