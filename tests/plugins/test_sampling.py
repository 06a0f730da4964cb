"""Samples of weighted rows."""

import numpy as np
import pytest

from kagglekit import Rows, Table
from kagglekit.models.sampling import repeated_by_weight, sampled_by_weight


@pytest.mark.parametrize("seed", range(3))
def test_heavy_rows_are_kept_and_the_weighted_mean_too(seed):
    weight, empty = np.random.default_rng(9).lognormal(0, 2, 20_000), np.empty((20_000, 0))
    rows = Rows(Table(empty, empty, (), (), ()), np.log(weight), weight, np.zeros(20_000, np.int8))
    sample, repeated = sampled_by_weight(rows, 2_000, seed), repeated_by_weight(rows)
    assert len(sample) == 2_000 and np.isin(np.sort(rows.target)[-100:], sample.target).all()
    means = [np.average(each.target, weights=each.weight) for each in (rows, sample, repeated)]
    assert means == pytest.approx([means[0]] * 3, abs=0.05)
