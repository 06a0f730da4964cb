"""The parts of a fit's training rows."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kagglekit.validation.folds import Folds
from kagglekit.validation.inner import InnerFolds


def cut(unit, classes=None, **kind):
    folds = Folds(np.zeros(len(unit), np.int16), unit, "", **kind)
    return InnerFolds.of(folds, unit, np.zeros(len(unit), bool), classes)


@given(st.integers(0, 999), st.integers(2, 80), st.booleans())
def test_a_unit_stays_whole(seed, units, ordered):
    unit = np.random.default_rng(seed).integers(units, size=400).astype(np.int32)
    part = cut(unit, ordered=ordered).part
    assert len(set(zip(unit, part, strict=True))) == len(set(unit))
    assert len(set(part)) > 1


@given(st.integers(0, 999))
def test_each_class_is_spread_evenly(seed):
    classes = np.random.default_rng(seed).choice(3, 500, p=[0.8, 0.15, 0.05])
    part = cut(np.arange(500, dtype=np.int32), classes, ordered=False).part
    for each in range(3):
        assert np.ptp(np.bincount(part[classes == each], minlength=10)) <= 1


@given(st.integers(0, 999), st.integers(0, 8))
def test_in_time_a_part_learns_only_from_before_the_gap(seed, gap):
    unit = np.random.default_rng(seed).integers(100, size=600).astype(np.int32)
    inner = cut(unit, ordered=True, gap=gap)
    pairs = np.argwhere(inner.label_masks[0])
    assert len(pairs)
    for described, source in pairs:
        assert unit[inner.part == source].max() + gap < unit[inner.part == described].min()
