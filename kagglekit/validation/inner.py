"""A fit's training rows cut into parts, under the same rule as the folds themselves."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kagglekit.contracts.table import INNER_PARTS, PAIRS_OF_PARTS
from kagglekit.validation.folds import Folds

_SEED = 42
_GOLDEN = (5**0.5 - 1) / 2
# One holdout is a noisy guide on few rows. On many, a single tenth is steady enough.
_FEW_ROWS, _MANY_ROWS = 10_000, 30_000


@dataclass(frozen=True)
class InnerFolds:
    """Which training rows' labels may inform which others, and which a model may validate on."""

    part: np.ndarray
    """For each training row, a number below `INNER_PARTS`."""
    holdouts: tuple[tuple[int, ...], ...]
    """The parts of each holdout."""
    label_masks: tuple[np.ndarray, ...]
    """`mask[a, b]` says whether the target features of part a may use the labels of part b.

    The first mask is for the table that a model gets. Any others are for the holdouts in turn, and
    hide their labels: a model could read those back from the features, and stop too late.
    """
    in_time: bool = False

    @classmethod
    def of(
        cls,
        folds: Folds,
        unit: np.ndarray,
        is_extra: np.ndarray,
        classes: np.ndarray | None,
    ) -> Self:
        """`unit`, `is_extra` and `classes` hold a value for each training row."""
        part = _parts(folds, unit, is_extra, classes)
        units = [unit[part == each] for each in range(INNER_PARTS)]
        pairs = tuple(each.parts for each in PAIRS_OF_PARTS)
        mask = ~np.eye(INNER_PARTS, dtype=bool)
        if folds.ordered:
            latest = np.array([each.max(initial=-1) for each in units])
            mask &= np.array([folds.may_inform(latest, each) for each in units])
            return cls(part, pairs[:1], (mask,), in_time=True)
        if len(unit) > _MANY_ROWS:
            return cls(part, ((0,),), (_hiding(mask, (0,)),))
        holdouts = pairs[: 3 if len(unit) < _FEW_ROWS else 1]
        return cls(part, holdouts, (mask, *(_hiding(mask, each) for each in holdouts)))


def _hiding(mask: np.ndarray, parts: tuple[int, ...]) -> np.ndarray:
    return mask & ~np.isin(np.arange(INNER_PARTS), parts)


def _parts(
    folds: Folds, unit: np.ndarray, is_extra: np.ndarray, classes: np.ndarray | None
) -> np.ndarray:
    """Rows of one unit share a part. In time, part 0 is the latest."""
    unit = unit - min(unit.min(), 0)
    dealt = np.ones(len(unit), bool) if folds.ordered else ~is_extra
    sizes = np.bincount(unit[dealt], minlength=unit.max() + 1)
    units = np.flatnonzero(sizes)
    if len(units) < 2:
        return _row_parts(classes, len(unit))
    # Units of extra rows alone keep these parts. The first holdout, parts 0 and 1, should be like
    # the test set.
    part = (2 + np.arange(len(sizes)) % (INNER_PARTS - 2)).astype(np.int8)
    if len(units) == dealt.sum() and not folds.ordered:
        part[unit[dealt]] = _row_parts(None if classes is None else classes[dealt], len(units))
        return part[unit]
    # Steps of the golden ratio spread every part evenly over the units' own order, often time.
    order = units[::-1] if folds.ordered else units[np.argsort(units * _GOLDEN % 1)]
    middle = np.cumsum(sizes[order]) - sizes[order] / 2
    part[order] = middle * INNER_PARTS // dealt.sum()
    part[order[0]] = 0
    return part[unit]


def _row_parts(classes: np.ndarray | None, rows: int) -> np.ndarray:
    """Stratified parts. A class's only row goes to the last part, away from the first holdouts."""
    strata = np.zeros(rows, np.int32) if classes is None else classes
    order = np.random.default_rng(_SEED).permutation(rows)
    order = order[np.argsort(strata[order], kind="stable")]
    sizes = np.bincount(strata)
    place = np.arange(rows) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    shift = np.where(sizes > 1, np.arange(len(sizes)) * _GOLDEN % 1, 0.99)
    share = (place + np.repeat(shift, sizes)) / np.repeat(sizes, sizes)
    parts = np.empty(rows, np.int8)
    parts[order] = share * INNER_PARTS
    parts[order[share.argmin()]] = 0
    return parts
