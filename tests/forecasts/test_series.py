"""Seeing the series, and the folds that rehearse the test."""

import numpy as np
import polars as pl
import pytest
from sales import DAYS, HOURS, MONTHS, WEEKS, forecast, weekly_pattern

from kagglekit import DataError


def seen(toy):
    return toy._open().problem.dataset.forecast


def state(toy, line):
    toy.folds()
    file = toy._open().home / "competition.toml"
    file.write_text(f"{line}\n{file.read_text()}")


@pytest.mark.parametrize(
    ("times", "step", "cycles"),
    [
        (HOURS, "1 hour", (24, 168)),
        (DAYS, "1 day", (7,)),
        (WEEKS, "1 week", ()),
        (MONTHS, "1 month", ()),
    ],
)
def test_the_keys_the_step_and_the_horizon_are_found(tmp_path, times, step, cycles):
    found = seen(forecast(tmp_path, weekly_pattern(steps=100, times=times), horizon=6)[0])
    assert (found.keys, found.horizon, found.gap) == (("store", "item"), 6, 0)
    assert (found.steps.spelled(1), found.steps.cycles) == (step, cycles)


def test_they_are_printed_with_what_is_known_in_advance(tmp_path, capsys):
    forecast(tmp_path, weekly_pattern(), gap=5, quiet=False)[0].folds()
    assert (
        "6 series by store, item, in steps of 1 day, up to 19 days ahead, after a gap of 5 days. "
        "Known in advance: promotion." in " ".join(capsys.readouterr().err.split())
    )


def test_a_column_that_the_keys_imply_is_no_key(tmp_path):
    table = weekly_pattern(series=12).with_columns(region=pl.col("store") % 2)
    assert seen(forecast(tmp_path, table)[0]).keys == ("store", "item")


def test_transactions_form_no_series_and_keep_folds_in_time(tmp_path):
    table = weekly_pattern()
    table = (
        pl.concat([table] * 3).drop("id").sample(2_000, seed=0).sort("date").with_row_index("id")
    )
    toy, _ = forecast(tmp_path, table)
    assert seen(toy) is None
    assert toy._open().problem.folds.ordered


def test_the_competition_file_can_state_the_keys_or_decline(tmp_path):
    table = weekly_pattern().with_columns(code=pl.concat_str("store", "item"))
    stated, declined, wrong = (forecast(tmp_path / name, table)[0] for name in "abc")
    state(stated, 'series = ["item", "store"]')
    state(declined, "forecast = false")
    state(wrong, 'series = ["store"]')
    assert seen(stated).keys == ("item", "store")
    assert seen(declined) is None
    with pytest.raises(DataError, match="Add the missing key"):
        seen(wrong)


@pytest.mark.parametrize(("horizon", "gap"), [(14, 0), (30, 0), (10, 7)])
def test_each_fold_has_the_gap_and_the_horizon_of_the_test(tmp_path, horizon, gap):
    problem = forecast(tmp_path, weekly_pattern(steps=400), horizon, gap)[0]._open().problem
    step, folds = problem.dataset.series_of(problem.dataset.train).step, problem.folds
    assert folds.count > 1
    for fold in range(folds.count):
        ahead = step[folds.scored(fold)] - step[folds.training(fold)].max()
        assert np.array_equal(np.unique(ahead), gap + 1 + np.arange(horizon))
    assert step[folds.scored(folds.count - 1)].max() == step.max()
