"""Seeing the series, and the folds that rehearse the test."""

from datetime import datetime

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
        (WEEKS.gather_every(4), "4 weeks", ()),
        (MONTHS, "1 month", ()),
        (MONTHS.dt.month_end(), "1 month", ()),
        (MONTHS.dt.offset_by("6d").dt.truncate("1w"), "1 month", ()),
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


def test_office_hours_are_series(tmp_path):
    hours = HOURS.filter(HOURS.dt.hour().is_between(9, 14) & (HOURS.dt.weekday() < 6))
    assert seen(forecast(tmp_path, weekly_pattern(times=hours))[0]).keys == ("store", "item")


def test_a_season_longer_than_the_history_is_none(tmp_path):
    minutes = pl.datetime_range(datetime(2021, 1, 4), datetime(2021, 1, 5), "1m", eager=True)
    dataset = forecast(tmp_path, weekly_pattern(times=minutes))[0]._open().problem.dataset
    assert dataset.series_of(dataset.train).timeline.cycles == ()


def test_coordinates_can_be_keys(tmp_path):
    table = weekly_pattern().with_columns(latitude=pl.col("store") + 0.25).drop("store")
    assert seen(forecast(tmp_path, table)[0]).keys == ("item", "latitude")


def test_a_repeated_hour_adds_no_key_and_unused_rows_are_named(tmp_path, capsys):
    hours = pl.concat([HOURS[:270], HOURS[269:]])
    table = weekly_pattern(series=2, steps=300, times=hours)
    table = table.with_columns(date=pl.when(pl.col("id") != 9).then("date"))
    assert seen(forecast(tmp_path, table, quiet=False)[0]).keys == ("item",)
    said = " ".join(capsys.readouterr().err.split())
    assert "having no time: 1 training row." in said
    assert "repeating a series' step: 2 training rows." in said


def test_an_unknown_key_is_not_the_missing_one(tmp_path):
    table = weekly_pattern().with_columns(item=pl.when(pl.col("item") == "tea").then("item"))
    dataset = forecast(tmp_path, table)[0]._open().problem.dataset
    series = dataset.series_of(dataset.test[:2].with_columns(item=pl.Series([None, "oil"])))
    assert series.number[0] < series.number[1] == series.timeline.series_count


@pytest.mark.parametrize(("pause", "folds"), [((130, 183), None), ((130, 183), 4), ((0, 173), 8)])
def test_folds_fit_around_a_pause_and_into_few_steps(tmp_path, pause, folds):
    table = weekly_pattern().filter(~pl.col("step").is_between(*pause))
    problem = forecast(tmp_path, table, folds=folds)[0]._open().problem
    assert problem.dataset.forecast and problem.folds.count == (folds or 2)
    for fold in range(problem.folds.count):
        assert 0 <= problem.folds.training(fold).max() < problem.folds.scored(fold).min()


def test_frozen_folds_stay_until_the_user_does_as_told(tmp_path, capsys):
    toy, _ = forecast(tmp_path, weekly_pattern(), horizon=40, quiet=False)
    state(toy, "forecast = false\nfolds = 5")
    frozen, file = toy.folds(), toy._open().home / "competition.toml"
    file.write_text(file.read_text().replace("forecast = false\n", "", 1))
    assert toy.folds().equals(frozen)
    assert "delete the `folds` line" in " ".join(capsys.readouterr().err.split())
    file.write_text(file.read_text().replace("folds = 5\n", "", 1))
    assert toy.folds()["fold"].max() == 1
    assert "`folds` line" not in " ".join(capsys.readouterr().err.split())


def test_stated_series_that_are_no_forecast_are_not_passed_over(tmp_path, capsys):
    toy, _ = forecast(tmp_path, weekly_pattern(steps=20), quiet=False)
    state(toy, 'series = ["store", "item"]')
    assert seen(toy) is None
    assert "These rows are no forecast" in " ".join(capsys.readouterr().err.split())


@pytest.mark.parametrize(
    ("kept", "gap", "expected"),
    [
        (pl.col("step") % 50 < 40, 3, 3),
        ((pl.col("step") < 180) | (pl.col("step") % 4 == 3), 0, 0),
    ],
    ids=["longer pauses in train", "a sparse test set"],
)
def test_a_gap_is_told_from_a_pause(tmp_path, kept, gap, expected):
    toy, _ = forecast(tmp_path, weekly_pattern(steps=240).filter(kept), 60, gap)
    assert seen(toy).gap == expected
