"""How the host cut test from train, seen from the inputs alone."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from kagglekit.data.dataset import Dataset
from kagglekit.data.settings import Split
from kagglekit.data.time_split import find_time_split
from kagglekit.data.units import part_of

_DAYS_IN = {"year": 360, "month": 28, "week": 7, "day": 1}
_FEWEST_PERIODS = 20


@dataclass(frozen=True)
class HostSplit:
    """A split that the inputs show, and the number of folds that it allows."""

    split: Split
    by: str
    evidence: str
    folds: int


def shared_columns(dataset: Dataset) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The columns that both train and test fill, whether or not they are features."""
    rows, withheld = dataset.train.height, dataset.withheld
    return dataset.train.hstack(withheld[:rows]), dataset.test.hstack(withheld[rows:])


def detect_split(dataset: Dataset, folds: int) -> HostSplit | None:
    """A split in time or by groups; None where the host seems to have split at random."""
    if time := find_time_split(*shared_columns(dataset)):
        most = time.times.drop_nulls().n_unique() - 1
        return HostSplit("time", time.by, time.evidence, min(folds, most))
    found = [
        (groups, HostSplit("grouped", by, evidence, folds))
        for by, evidence, in_train, in_test in _candidates(dataset)
        if (groups := _groups_kept_apart(in_train, in_test, folds))
    ]
    # Groups within groups are kept apart too, so the coarsest are the host's.
    return min(found, key=lambda each: each[0])[1] if found else None


def _candidates(dataset: Dataset) -> Iterator[tuple[str, str, pl.Series, pl.Series]]:
    """Possible groupings: each one's `split_by`, its evidence, and its keys in train and test."""
    for train in dataset.train:
        name, test = train.name, dataset.test[train.name]
        if name in dataset.joined or train.dtype.is_float():
            continue
        yield name, "the host kept them apart", train, test
        if train.dtype == pl.Datetime:
            yield from _periods(train, test)
        elif train.dtype == pl.String and name == dataset.id_column:
            prefixes = part_of(train, "prefix"), part_of(test, "prefix")
            yield f"{name}:prefix", "the host kept them apart", *prefixes


def _periods(train: pl.Series, test: pl.Series) -> Iterator[tuple[str, str, pl.Series, pl.Series]]:
    """The longest calendar period that fits in a typical run of test days, as a candidate."""
    in_train, in_test = train.dt.date(), test.dt.date()
    train_days, test_days = (
        days.drop_nulls().unique().sort().to_physical().to_numpy() for days in (in_train, in_test)
    )
    if not len(train_days) or not len(test_days):
        return
    gaps = np.unique(np.searchsorted(train_days, test_days))
    gaps = gaps[(gaps > 0) & (gaps < len(train_days))]
    run = int(np.median(np.diff(train_days)[gaps - 1])) - 1 if len(gaps) else 1
    for period, length in _DAYS_IN.items():
        if length <= max(run, 1) and part_of(train, period).n_unique() >= _FEWEST_PERIODS:
            evidence = f"the host kept whole days apart, in runs of about {max(run, 1)}"
            yield f"{train.name}:{period}", evidence, in_train, in_test
            return


def _groups_kept_apart(train: pl.Series, test: pl.Series, folds: int) -> int | None:
    """The number of groups, if test rows hardly ever share a key with a training row.

    After a random split, a test row is as likely to share its value with a training row as
    another training row is.
    """
    train_keys, test_keys = train.drop_nulls(), test.drop_nulls()
    if len(train_keys) < len(train) / 2 or test_keys.is_empty():
        return None
    # A small sample rules out most columns quickly.
    sample = train_keys.gather_every(max(len(train_keys) // 5_000, 1)).implode()
    if test_keys.gather_every(max(len(test_keys) // 500, 1)).is_in(sample).to_numpy().mean() > 0.1:
        return None
    sizes = train_keys.unique_counts().to_numpy()
    expected = sizes[sizes > 1].sum() / len(train_keys)
    enough = (sizes > 1).sum() >= folds and sizes.max() < len(train) / 3
    if not enough or expected < 0.1 or expected * len(test_keys) < 20:
        return None
    matched = test_keys.is_in(train_keys.implode()).sum() / len(test_keys)
    return len(sizes) + train.null_count() if matched <= 0.05 * expected else None
