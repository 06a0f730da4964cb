"""Whole forecasts, through real workers."""

import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from generated import competition, tables
from sales import cut, forecast, long_form, weekly_pattern

from kagglekit import Adapter, DataError, ModelError, Tables

MODELS = ["lightgbm", "decomposition", "smoothed-seasonal", "ets", "last-value", "seasonal-naive"]


def answers(toy, run):
    return toy.predictions(run, "test")["y"].to_numpy()


def error(toy, run, truth):
    return np.sqrt(np.mean((answers(toy, run) - truth) ** 2))


def fortnight_ago(rows, past):
    return {"fortnight": past.lag(14), "store's month": past.by("store").mean(28)}


def test_later_labels_leave_every_earlier_fold_as_it_was(tmp_path):
    table = weekly_pattern()
    first, _ = forecast(tmp_path / "a", table)
    fold = first.folds()["fold"]
    start = table["date"].head(len(fold)).filter(fold == 2).min()
    changed = pl.when(pl.col("date") >= start).then(900 - pl.col("y") / 2).otherwise("y")
    second, _ = forecast(tmp_path / "b", table.with_columns(y=changed))
    found = []
    for toy in (first, second):
        runs = toy.train_each(MODELS, features=fortnight_ago).runs
        found.append([toy.predictions(run)["y"] for run in (*runs, toy.blend(*runs))])
    assert len(found[0]) == len(MODELS) + 1
    earlier = fold.is_between(0, 2)
    for before, after in zip(*found, strict=True):
        assert before.filter(earlier).equals(after.filter(earlier))
        assert not before.filter(fold == 3).equals(after.filter(fold == 3))


def test_on_random_walks_it_stays_near_the_last_value(tmp_path):
    walks = 500 + np.random.default_rng(0).normal(size=(40, 250)).cumsum(axis=1)
    toy, truth = forecast(tmp_path, long_form(walks))
    plain, *others = toy.train_each(["last-value", "lightgbm", "decomposition", "ets"]).runs
    assert plain.baseline_model == "last-value"
    for run in (*others, toy.blend(*others)):
        assert error(toy, run, truth) < 1.1 * error(toy, plain, truth), run.model


@pytest.mark.parametrize("slope", [0, 2])
def test_auto_keeps_to_a_random_walk_and_follows_a_trend(tmp_path, monkeypatch, slope):
    monkeypatch.setattr("kagglekit.training.auto.portfolio.installed", lambda group: MODELS[1:])
    steps = slope + np.random.default_rng(1).normal(size=(20, 70))
    toy, truth = forecast(tmp_path, long_form(500 + steps.cumsum(axis=1)), horizon=10, folds=2)
    chosen, last = toy.train("auto"), toy.train("last-value")
    assert error(toy, chosen, truth) < (0.3 if slope else 1.1) * error(toy, last, truth)


@pytest.mark.parametrize("model", ["lightgbm", "decomposition", "ets"])
def test_a_steady_trend_keeps_rising(tmp_path, model):
    noise = np.random.default_rng(0).normal(size=(4, 200))
    toy, truth = forecast(tmp_path, long_form(100 + 2.0 * np.arange(200) + noise), horizon=20)
    found = answers(toy, toy.train(model)).reshape(4, -1).mean(axis=1)
    assert (np.diff(found) > 0).all()
    assert found[-1] == pytest.approx(truth[-20:].mean(), rel=0.04)


def test_known_columns_beat_the_best_baseline_which_the_run_names(tmp_path):
    toy, truth = forecast(tmp_path, weekly_pattern())
    run, *plain = toy.train_each(["lightgbm", "prior", "last-value", "seasonal-naive"]).runs
    best = min(plain, key=lambda each: each.local_score)
    assert (run.baseline_model, run.baseline) == (best.model, pytest.approx(best.local_score))
    assert best.model != "prior"
    assert error(toy, run, truth) < 0.4 * error(toy, best, truth)


@pytest.mark.parametrize("case", ["single", "late", "ended", "new", "overlap", "closed on Sundays"])
def test_awkward_series_get_sound_answers(tmp_path, case):
    table, is_first = weekly_pattern(), (pl.col("store") == 1) & (pl.col("item") == "tea")
    table = {
        "single": table.filter(is_first).drop("store", "item"),
        "late": table.filter(~is_first | (pl.col("step") > 170)),
        "ended": table.filter(~is_first | (pl.col("step") < 90)),
        "new": table.filter(~is_first | (pl.col("step") >= 186)),
        "closed on Sundays": table.filter(pl.col("date").dt.weekday() < 7),
    }.get(case, table)
    files, truth = cut(table)
    if case == "overlap":
        again = table.filter(pl.col("step").is_between(184, 185)).with_columns(pl.col("id") + 9_000)
        test = pl.concat([again.drop("step", "y"), files.test])
        files, truth = Tables(files.train, test, test.select("id", y=0.0)), np.r_[again["y"], truth]
    toy = competition(tmp_path, "regression", files, quiet=True)
    for run in toy.train_each(MODELS).runs:
        ratio = answers(toy, run) / truth
        assert np.isfinite(ratio).all() and ratio.min() > 0, run.model
        limit = 0.1 if run.model in ("lightgbm", "decomposition") else 0.4
        assert np.median(abs(ratio - 1)) < limit, run.model


@pytest.mark.parametrize("model", ["lightgbm", "decomposition", "knn"])
def test_predict_repeats_the_test_set_and_goes_beyond_it(tmp_path, model):
    table = weekly_pattern(steps=230)
    toy, _ = forecast(tmp_path, table.filter(pl.col("step") < 200))
    run, rows = toy.train(model), table.filter(pl.col("step") >= 186)
    found = toy.predict(run, rows.drop("y", "step"))["y"].to_numpy()
    alone = toy.predict(run, cut(table.filter(pl.col("step") < 200))[0].test[5:6])["y"]
    assert alone[0] == pytest.approx(answers(toy, run)[5], rel=1e-5)
    assert np.median(abs(found / rows["y"].to_numpy() - 1)) < 0.15


def test_a_countrys_public_holidays_are_known(tmp_path):
    table = long_form(np.random.default_rng(0).normal(100, 1, (4, 1_200)))
    easter = [date(2021, 4, 5), date(2022, 4, 18), date(2023, 4, 10), date(2024, 4, 1)]
    table = table.with_columns(
        country=pl.col("store").replace_strict({1: "Norway", 2: "Finland"}),
        y=pl.col("y") * (1 + pl.col("date").is_in([day + timedelta(3) for day in easter])),
    )
    toy, truth = forecast(tmp_path, table.drop("store"), horizon=30)
    found = answers(toy, toy.train("lightgbm", params={"min_data_in_leaf": 4}))
    assert found[truth > 150].min() > 125 > found[truth < 150].max()


def test_public_holidays_do_not_replace_the_hosts_own_column(tmp_path):
    table = weekly_pattern().rename({"promotion": "holiday"})
    country = pl.col("store").replace_strict({1: "Norway"}, default="Finland")
    toy, truth = forecast(tmp_path, table.with_columns(country=country))
    run = toy.train("lightgbm")
    assert np.mean(abs(answers(toy, run) / truth - 1)) < 0.05
    asked = table.with_columns(country=country).tail(len(truth)).drop("y", "step")
    np.testing.assert_allclose(toy.predict(run, asked)["y"], answers(toy, run), rtol=1e-4)


def test_functions_and_adapters_add_columns_from_the_past(tmp_path):
    class Shops(Adapter):
        slug, series = "toy", ("item", "store")

        def past_features(self, rows, past):
            return {"item's week": past.by("item").mean(7)}

    files, _ = cut(weekly_pattern())
    toy = type(competition(tmp_path, "regression", files))(
        Shops(), tmp_path / "data", workspace=tmp_path / "ws", metric="rmse", quiet=True
    )
    run = toy.train("lightgbm", features=fortnight_ago)
    insight = toy._open().store.folder(run.id) / "insight.json"
    assert {"item's week", "fortnight", "store's month"} <= set(
        json.loads(insight.read_text())["importance"]
    )


def test_without_series_forecasters_and_the_past_are_refused(tmp_path):
    toy = competition(tmp_path, "regression", tables("regression"), quiet=True)
    with pytest.raises(ModelError, match="needs a forecast"):
        toy.train("ets")
    with pytest.raises(DataError, match="these rows form no series"):
        toy.train("linear", features=fortnight_ago)


def test_the_pages_show_time(tmp_path):
    toy, _ = forecast(tmp_path, weekly_pattern(series=2, steps=400))
    data, run = toy.explore().html, toy.report(toy.train("ets")).html
    assert all(
        title in data for title in ("Total y", "Some series", "Over 7 days", "Over the year")
    )
    assert "No shift found" in data
    assert all(title in run for title in ("Error by horizon", "Forecast and truth"))
