"""Forecasts with extra rows, odd histories, and odd rows to predict."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from sales import cut, forecast, long_form, weekly_pattern

from kagglekit import Model

STEP, STORE = pl.col("step"), pl.col("store")


def answers(toy, run):
    return toy.predictions(run, "test")["y"].to_numpy()


def yearly_peak():
    """Three stores' sales double for the week that the test set covers, as they did a year ago."""
    peak = 1 + (np.arange(420) % 364 // 7 == 7)
    noise = np.random.default_rng(0).lognormal(0, 0.02, (6, 420))
    return long_form(100 * np.arange(1, 7)[:, None] * peak * noise)


class YearAgo(Model):
    def fit(self, rows, context):
        self.column = rows.table.number_names.index("a year ago")

    def predict(self, table):
        return np.nan_to_num(table.numbers[:, self.column], nan=1)


def test_extra_rows_add_earlier_steps_and_series_of_their_own(tmp_path):
    table = yearly_peak()
    is_own = (STEP >= 300) & (STORE < 3)
    toy, truth = forecast(tmp_path, table.filter(is_own), horizon=7)
    extra = table.filter(~is_own & (STEP < 413)).drop("id", "step")
    rows = table.filter(STEP >= 413).drop("y", "step")
    run = toy.train(YearAgo, extra_train=extra)
    found = toy.predict(run, rows)["y"].to_numpy()
    np.testing.assert_allclose(found[rows["store"] < 3], answers(toy, run), rtol=1e-4)
    own_means = extra.filter(STORE == 3).group_by("item").mean().sort("item")["y"]
    plain = toy.predict(toy.train("last-value", extra_train=extra), rows)["y"]
    np.testing.assert_allclose(plain[4:6], own_means, rtol=0.1)
    np.testing.assert_allclose(answers(toy, run), truth, rtol=0.15)


def test_extra_rows_never_displace_the_hosts_nor_reach_an_earlier_fold(tmp_path):
    table = weekly_pattern()
    toy, _ = forecast(tmp_path, table)
    extra = table.filter(STEP.is_between(172, 185)).drop("id", "step")
    extra = extra.with_columns(promotion=1 - pl.col("promotion"), y=pl.col("y") * 9)
    plain, added = toy.train("last-value"), toy.train("last-value", extra_train=extra)
    assert toy.predictions(added).equals(toy.predictions(plain))
    np.testing.assert_array_equal(answers(toy, added), answers(toy, plain))


@pytest.mark.parametrize("case", ["only a counter", "gap beyond the history", "zeros at first"])
def test_odd_histories_train(tmp_path, case):
    table, gap = weekly_pattern(), 120 if case == "gap beyond the history" else 0
    if case == "only a counter":
        table = table.filter(pl.col("id") % 6 == 0).select("id", "y", "step", day=5 * STEP)
    if case == "zeros at first":
        table = table.with_columns(y=pl.col("y") * (STEP > 140))
    toy, truth = forecast(tmp_path, table, gap=gap)
    for run in toy.train_each(["lightgbm", "last-value"]).runs:
        assert np.median(abs(answers(toy, run) / truth - 1)) < 0.5, run.model


def test_predict_answers_early_far_undated_and_unknown_rows(tmp_path):
    countries = STORE.replace_strict({1: "Norway", 2: "Finland", 3: "Sweden"})
    table = weekly_pattern().with_columns(country=countries).drop("store")
    toy, _ = forecast(tmp_path, table)
    run, rows = toy.train("lightgbm"), cut(table)[0].test[:6]
    usual = table.filter(STEP < 186)["y"].to_numpy().reshape(-1, 6).mean(axis=0)
    for day in (date(2020, 12, 1), date(2021, 1, 4), date(9000, 1, 1)):
        found = toy.predict(run, rows.with_columns(date=day))["y"].to_numpy()
        assert np.all(abs(np.log(found / usual)) < 0.7), day
    odd = rows.with_columns(
        date=pl.when(pl.col("country") != "Norway").then("date"),
        item=pl.when(pl.col("country") != "Sweden").then("item").otherwise(pl.lit("oil")),
    )
    assert toy.predict(run, odd)["y"].is_between(usual.min() / 2, 2 * usual.max()).all()
