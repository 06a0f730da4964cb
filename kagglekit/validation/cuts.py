"""The ways to cut rows into folds: at random, by groups, or in time."""

import heapq

import numpy as np
import polars as pl

from kagglekit.data.dataset import Dataset
from kagglekit.data.time_split import gap_in_steps
from kagglekit.data.units import part_of, units_of
from kagglekit.errors import DataError
from kagglekit.validation.folds import Folds
from kagglekit.validation.k_fold import k_fold, stratified_k_fold
from kagglekit.wording import counted

SEED = 42


def shuffled(dataset: Dataset, count: int, stratified: bool) -> Folds:
    strata = _strata(dataset) if stratified else np.zeros(dataset.train.height, int)
    stratified = stratified and np.bincount(strata).max() >= count
    fold = (
        stratified_k_fold(strata, count, SEED) if stratified else k_fold(len(strata), count, SEED)
    )
    description = f"{count} {'stratified' if stratified else 'shuffled'} folds"
    return Folds(fold, np.arange(len(fold), dtype=np.int32), description)


def _strata(dataset: Dataset) -> np.ndarray:
    """Classes, or deciles of a quantity; of several targets, their combinations."""
    columns = [
        truth
        if target.classes or len(np.unique(truth)) <= 50
        else np.searchsorted(np.nanquantile(truth, np.arange(1, 10) / 10), truth)
        for target, truth in zip(dataset.layout.targets, dataset.truth, strict=True)
    ]
    return pl.DataFrame(columns).to_struct().rank("dense").to_numpy() - 1


def grouped(key: pl.Series, count: int, what: str) -> Folds:
    """Rows with the same `key` share a fold. `what` names the groups, as in `whole weeks`."""
    unit = units_of(key)
    sizes = np.bincount(unit)
    if len(sizes) < count:
        raise DataError(
            f"Train has {len(sizes)} {what}, too few for {count} folds. "
            "Give fewer --folds, or set another split in the competition file."
        )
    # Deal each `count` neighbouring groups to the folds in a random order. A fixed order could line
    # up with a season, and give one fold every December.
    rounds = np.tile(np.arange(count), (-(-len(sizes) // count), 1))
    fold = np.random.default_rng(SEED).permuted(rounds, axis=1).ravel()[: len(sizes)]
    fold_rows = np.bincount(fold, sizes)
    if fold_rows.max() > 1.25 * fold_rows.min():
        fold = _balanced(sizes, count)
    return Folds(fold[unit].astype(np.int16), unit, f"{count} folds of {what}")


def _balanced(sizes: np.ndarray, count: int) -> np.ndarray:
    """The largest group first, each to the fold that has the fewest rows."""
    fold = np.empty(len(sizes), np.int16)
    fold_rows = [(0, number) for number in range(count)]
    for group in np.argsort(-sizes, kind="stable"):
        rows, fold[group] = fold_rows[0]
        heapq.heapreplace(fold_rows, (rows + sizes[group], fold_rows[0][1]))
    return fold


def by_time(key: pl.Series, test_key: pl.Series, count: int) -> Folds:
    """The latest rows in blocks about as long as the test set; the rest always train."""
    if key.dtype == pl.Datetime and part_of(key, "day").n_unique() >= 20 * count:
        key, test_key = part_of(key, "day"), part_of(test_key, "day")
    unit = units_of(key)
    ends = np.cumsum(np.bincount(unit))
    if len(ends) - key.null_count() <= count:
        raise DataError(
            f"{key.name} has too few different values for {count} folds in time. "
            "Give fewer --folds, or set another split in the competition file."
        )
    length = np.clip(len(test_key), len(unit) / (4 * count), len(unit) / (2 * count))
    starts = np.searchsorted(ends, len(unit) - length * np.arange(count, 0, -1), side="right")
    # Each block needs a unit of its own, and the first needs one before it.
    steps = np.arange(count)
    starts = np.clip(np.maximum.accumulate(starts - steps), 1, len(ends) - count) + steps
    fold = (np.searchsorted(starts, unit, side="right") - 1).astype(np.int16)
    test_gap = gap_in_steps(key, test_key)
    # Shorten the gap if it would take more than half of the first fold's training rows.
    gap = min(test_gap, int(starts[0] - 1 - np.searchsorted(ends, ends[starts[0] - 1] / 2)))
    description = f"{count} folds in order of {key.name}"
    if test_gap:
        description += f", each after a gap of {counted(gap, 'step')}"
        description += (
            " like the test set" if gap == test_gap else f" for the test set's {test_gap:,}"
        )
    return Folds(fold, unit, description, ordered=True, gap=gap)
