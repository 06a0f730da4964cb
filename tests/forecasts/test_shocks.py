"""Which departures count as one-off shocks."""

import numpy as np
import pytest

from kagglekit import Timeline, without_shocks

WEEKLY, WEEK = Timeline(10, year=52.0), np.arange(208)
SEASON = 1 + 0.3 * np.sin(2 * np.pi * WEEK / 52) + 0.5 * (WEEK % 52 > 45)


def sales(factor=1.0):
    noise = np.random.default_rng(0).lognormal(0, 0.03, (5, len(WEEK)))
    return np.arange(1, 6)[:, None] * 1.002**WEEK * SEASON * noise * factor


@pytest.mark.parametrize("size", [0.5, 1.6])
@pytest.mark.parametrize("start", [20, 100, 185])
def test_a_shock_that_has_ended_is_undone(size, start):
    during = (start <= WEEK) & (start + 10 > WEEK)
    grid, is_shock = without_shocks(sales(np.where(during, size, 1)), WEEKLY)
    assert is_shock[during].all() and is_shock.sum() < 16
    np.testing.assert_allclose(grid, sales(), rtol=0.08)


@pytest.mark.parametrize(
    "factor",
    [
        1.0,
        np.where(WEEK > 120, 0.5, 1),
        np.where(WEEK > 195, 0.5, 1),
        np.where(WEEK == 120, 3, 1),
        np.exp(np.random.default_rng(1).normal(0, 0.03, len(WEEK)).cumsum()),
    ],
    ids=["seasons", "a new level", "a fall that goes on", "one feast", "a random walk"],
)
def test_all_else_stays(factor):
    grid, is_shock = without_shocks(sales(factor), WEEKLY)
    assert not is_shock.any() and np.array_equal(grid, sales(factor))


def test_two_years_cannot_tell_which_is_odd():
    assert not without_shocks(sales(np.where(abs(WEEK - 70) < 5, 0.5, 1))[:, :104], WEEKLY)[1].any()
