"""`Past` against plain loops, and what it can't see."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kagglekit import Past

GROUPS = {"store": np.array([0, 0, 1, 1])}


def drawn(seed):
    random = np.random.default_rng(seed)
    grid = random.normal(size=(4, 40)).astype(np.float32)
    grid[random.random(grid.shape) < 0.2] = np.nan
    step = random.integers(0, 50, 30)
    return grid, random.integers(4, size=30), step, step - random.integers(1, 15, 30)


@given(st.integers(0, 999), st.integers(1, 12), st.integers(0, 9), st.sampled_from([1, 7]))
def test_a_mean_is_that_of_its_steps(seed, window, back, cycle):
    grid, series, step, origin = drawn(seed)
    expected = []
    for number, own, start in zip(series, step, np.minimum(origin, 39) - back, strict=True):
        steps = [each for each in range(start, -1, -1) if (own - each) % cycle == 0][:window]
        values = grid[number, steps][~np.isnan(grid[number, steps])]
        expected.append(values.mean() if len(values) else np.nan)
    found = Past(grid, series, step, origin).mean(window, back, cycle)
    np.testing.assert_allclose(found, expected, atol=1e-5)


@given(st.integers(0, 999), st.integers(-9, 20), st.integers(0, 39))
def test_nothing_after_the_origin_shows(seed, steps, origin):
    grid, series, step, _ = drawn(seed)
    changed = grid.copy()
    changed[:, origin + 1 :] = 1e6

    def everything(values):
        past = Past(values, series, step, np.full(len(step), origin), GROUPS)
        return [
            found
            for each in (past, past.by("store"), past.by(), past.map(np.abs))
            for found in (
                each.lag(steps),
                each.last(steps),
                each.age(),
                each.mean(5, back=steps),
                each.mean(steps),
                each.mean(3, back=steps, cycle=7),
            )
        ]

    np.testing.assert_array_equal(everything(grid), everything(changed))


def test_a_function_that_looks_at_other_values_is_refused():
    with pytest.raises(ValueError, match="each value alone"):
        Past(*drawn(0)).map(lambda values: values - np.nanmean(values))
