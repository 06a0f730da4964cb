"""Forecasts with many rows or large values, shown on few rows under lowered limits."""

import numpy as np
import polars as pl
import pytest
from generated import competition
from sales import cut, forecast, long_form, weekly_pattern

from kagglekit import Tables


def answers(toy, run):
    return toy.predictions(run, "test")["y"].to_numpy()


def test_a_sample_is_described_from_the_whole_history(tmp_path, monkeypatch):
    def yesterday(rows, past):
        assert len(rows) <= 400 and np.isnan(past.last()).mean() < 0.05
        assert np.nanmax(past.age()) == 0
        return {"yesterday": past.last()}

    monkeypatch.setattr("kagglekit.training.data.MOST_DESCRIBED_ROWS", 400)
    toy, truth = forecast(tmp_path, weekly_pattern())
    trees, last = toy.train_each(["lightgbm", "last-value"], features=yesterday).runs
    assert np.median(abs(answers(toy, trees) / truth - 1)) < 0.08
    assert answers(toy, last)[:6] == pytest.approx(
        cut(weekly_pattern())[0].train["y"][-6:].to_numpy()
    )


def test_only_the_latest_steps_are_kept_until_the_user_asks_for_more(tmp_path, monkeypatch, capsys):
    for module in ("data.series", "validation.latest_steps"):
        monkeypatch.setattr(f"kagglekit.{module}.MOST_ROWS", 600)
    toy, truth = forecast(tmp_path, weekly_pattern(), quiet=False)
    run = toy.train("decomposition")
    said = " ".join(capsys.readouterr().err.split())
    assert "older than the latest 100 days: 516 training rows" in said
    assert len(toy.folds()) == 600
    assert np.median(abs(answers(toy, run) / truth - 1)) < 0.05
    again = toy.predict(run, cut(weekly_pattern())[0].test)["y"].to_numpy()
    assert again == pytest.approx(answers(toy, run))
    file = toy._open().home / "competition.toml"
    file.write_text(f"history = 150\n{file.read_text()}")
    assert len(toy.folds()) == 900


def test_folds_that_were_frozen_on_all_rows_keep_them(tmp_path, monkeypatch):
    toy, _ = forecast(tmp_path, weekly_pattern())
    rows = len(toy.folds())
    for module in ("data.series", "validation.latest_steps"):
        monkeypatch.setattr(f"kagglekit.{module}.MOST_ROWS", 600)
    assert len(toy._open().read()[0].dataset.train) == rows


def test_small_changes_of_large_values_are_kept(tmp_path):
    random = np.random.default_rng(0)
    weekly = 50 * (np.arange(120) % 7 > 4) + random.normal(size=(4, 120))
    toy, truth = forecast(tmp_path, long_form(1e10 * np.arange(1, 5)[:, None] + weekly))
    for run in toy.train_each(["lightgbm", "ets", "seasonal-naive"]).runs:
        assert abs(answers(toy, run) - truth).mean() < 3, run.model


@pytest.mark.parametrize("name", ["t", "day"])
def test_a_lone_series_may_have_only_its_step(tmp_path, name):
    rows = pl.DataFrame({name: range(70), "y": 3.0 * np.arange(70)})
    files = Tables(rows[:60], rows[60:].drop("y"), rows[60:].with_columns(y=0.0))
    toy = competition(tmp_path, "regression", files, quiet=True)
    assert answers(toy, toy.train("ets")) == pytest.approx(rows["y"][60:].to_numpy(), rel=0.05)


def test_a_model_without_weights_still_heeds_them(tmp_path):
    table = long_form(np.random.default_rng(0).choice([100.0, 200.0], (4, 100)))
    table = table.with_columns(w=pl.when(pl.col("y") > 150).then(50).otherwise(1))
    files, _ = cut(table)
    files = Tables(files.train, files.test.drop("w"), files.sample)
    toy = competition(tmp_path, "regression", files, weight="w", quiet=True)
    assert answers(toy, toy.train("knn")).mean() > 180
