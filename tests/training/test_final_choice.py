"""`auto` never sends worse than it has, and names what it leaves out."""

import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from generated import TOYS, competition, run, tables, toy

PLUGINS = """
from toy_models import *
from kagglekit import Candidate

class Erratic(Ridge):
    'Covers two folds, and is useless on one of them.'
    def plan(self, shape):
        return Plan(0.01, 2)
    def fit(self, rows, context):
        super().fit(rows, context)
        if rows.table.numbers[0, 0] == FIRST_X:
            self.weights *= -1

class Wild(Ridge):
    def predict(self, table):
        return super().predict(table) + 30

class Twice(Ridge):
    def candidates(self, shape):
        return [Candidate(), Candidate({"pause": 0.01})]

class Noisier(Ridge):
    defaults = Ridge.defaults | {"noise": 0.02}
"""


@pytest.fixture
def portfolio(tmp_path, monkeypatch):
    """Installs those models, and lets `auto` see no other."""

    def install(*bundled, **entries):
        first_x = f"FIRST_X = np.float32({tables().train['x'][0]})"
        (tmp_path / "portfolio.py").write_text(PLUGINS + first_x)
        (tmp_path / "broken.py").write_text("print('loading'); raise ImportError('no such symbol')")
        (info := tmp_path / "portfolio-1.0.dist-info").mkdir()
        (info / "METADATA").write_text("Name: portfolio\nVersion: 1.0\n")
        lines = [f"{name} = {value}" for name, value in entries.items()]
        (info / "entry_points.txt").write_text("\n".join(["[kagglekit.models]", *lines]))
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.syspath_prepend(TOYS.parent)
        monkeypatch.setattr(
            "kagglekit.training.auto.portfolio.installed", lambda group: [*bundled, *entries]
        )
        monkeypatch.setattr("kagglekit.execution.machines.cores", lambda: 2)

    return install


def assert_is_best_and_all_are_named(made, chosen, said):
    used = [chosen.id, *chosen.needs]
    for other in (each.run for each in made.leaderboard().standings):
        assert chosen.gain(made.compare(chosen, other).difference) >= 0
        if other.kind == "model" and not other.needs and other.id not in used:
            assert any(
                other.id in line for line in said.splitlines() if line.startswith("Left out")
            )


def test_an_erratic_run_of_two_folds_does_not_drag_the_answer_down(tmp_path, portfolio, capsys):
    portfolio(erratic="portfolio:Erratic", ridge="toy_models:Ridge", noisier="portfolio:Noisier")
    made = competition(tmp_path)
    chosen = made.train()
    assert_is_best_and_all_are_named(made, chosen, capsys.readouterr().err)
    assert chosen.local_score > 0.85


def test_in_time_a_blend_that_loses_to_its_member_is_not_sent(tmp_path, portfolio, capsys):
    portfolio(wild="portfolio:Wild", ridge="toy_models:Ridge")
    rows = tables("regression")
    train, test = rows.train.with_columns(day=np.arange(400) // 2), rows.test.with_columns(day=200)
    made = competition(
        tmp_path, "regression", replace(rows, train=train, test=test), split="time", split_by="day"
    )
    chosen = made.train()
    assert_is_best_and_all_are_named(made, chosen, capsys.readouterr().err)
    assert chosen.model == "ridge"
    assert chosen.local_score < 1.1


def test_where_the_blend_of_all_is_no_clear_gain_the_leading_models_are_blended(
    tmp_path, portfolio
):
    portfolio(ridge="toy_models:Ridge", noisier="portfolio:Noisier")
    made = competition(tmp_path, "regression")
    for noise in (0.3, 0.4):
        made.train("noisier", params={"noise": noise})
    made.train()
    runs = {each.run.id: each.run for each in made.leaderboard().standings}
    blended = [[runs[id].params for id in each.recipe.members] for each in runs.values()]
    assert [{}, {}] in blended
    assert max(map(len, blended)) == 4


def test_where_nothing_beats_the_baseline_the_baseline_is_sent(tmp_path, portfolio, capsys):
    portfolio(wild="portfolio:Wild")
    assert competition(tmp_path, "regression").train().model == "prior"
    assert "beats the baseline" in capsys.readouterr().err


def test_a_model_that_fails_to_load_is_named_with_its_log(tmp_path, portfolio, capsys):
    portfolio(broken="broken:Net", ridge="toy_models:Ridge")
    assert competition(tmp_path).train().model == "ridge"
    [line] = [each for each in capsys.readouterr().err.splitlines() if "Model broken" in each]
    [log] = tmp_path.glob("ws/toy/logs/*")
    assert "no such symbol" in line
    assert str(log) in line
    assert "Traceback" in log.read_text()


def test_no_blend_holds_one_model_twice(tmp_path, portfolio):
    portfolio(twice="portfolio:Twice")
    made = competition(tmp_path)
    assert made.train().kind == "model"
    other, tuned = made.train(toy("Ridge"), params={"noise": 0.1}), made.tune(toy("Ridge"), 3)
    assert len(made.blend(tuned, *tuned.members, other, method="mean").members) == 2
    assert sum(id.startswith("twice") for id in made.blend(method="mean").members) == 1


def test_the_final_picks_are_different_files(tmp_path):
    made = competition(tmp_path, metric="accuracy")
    for params in ({}, {"penalty": 1.0001}, {"columns": 1}):
        made.train(toy("Ridge"), params=params)
    picks = [each.run for each in made.leaderboard().standings if each.pick]
    assert len({made.submit(run=each).file.read_bytes() for each in picks}) == 2


def test_best_names_the_better_runs_that_a_setting_set_apart(tmp_path, capsys):
    good = competition(tmp_path).train(toy("Ridge"))
    made = competition(tmp_path, folds=10)
    made.train(toy("Ridge"), params={"columns": 1})
    capsys.readouterr()
    made.submit(run="best")
    assert f"led by {good.id}" in capsys.readouterr().err


def test_scores_side_by_side_come_from_the_same_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("kagglekit.execution.machines.cores", lambda: 2)
    made = competition(tmp_path)
    whole, part = made.train(toy("Ridge")), made.train(toy("Ridge"), params={"fits": 2})
    shown = run("compare", "toy", whole.id, part.id, "--workspace", tmp_path / "ws").stdout
    assert shown.count(f"{part.local_score:.5f}") == 2
    assert f"{whole.local_score:.5f}" not in shown
    assert made.predictions(part).select(pl.col("y").count()).item() == 160


def test_auto_carries_on_from_stored_runs_and_never_ends_worse(tmp_path, portfolio, capsys):
    portfolio(ridge="toy_models:Ridge", noisier="portfolio:Noisier")
    made = competition(tmp_path)
    own = made.train("ridge", params={"penalty": 30.0})
    unrelated = made.train("ridge", features=lambda rows: {"x": rows["z"]})
    first = made.train()
    said = capsys.readouterr().err
    assert f"Carrying on from {own.id}." in said
    assert unrelated.id not in said.partition("Carrying on")[2]
    count = len(made.leaderboard().standings)
    second = made.train()
    assert second.local_score >= first.local_score
    assert "noisier, fold" not in capsys.readouterr().err.partition("Carrying on")[0]
    assert len(made.leaderboard().standings) <= count + 3


def test_auto_races_on_one_fold_finishes_the_good_and_tries_a_stack(
    tmp_path, portfolio, capsys, monkeypatch
):
    portfolio("lightgbm", ridge="toy_models:Ridge", wild="portfolio:Wild")
    monkeypatch.setattr("kagglekit.training.auto.portfolio._ROWS_TO_RACE", 50)
    made = competition(tmp_path, "regression", tables("regression", 900), folds=3)
    chosen = made.train()
    said = capsys.readouterr().err
    assert "wild, fold 1/3" in said
    assert "wild, fold 2/3" not in said
    assert re.search(r"Left out after one fold.*wild \(1\)", said)
    assert ", a stack: rmse" in said
    assert "resuming" not in said
    assert_is_best_and_all_are_named(made, chosen, said)
    [stack] = [each.run for each in made.leaderboard().standings if each.run.recipe.stack["runs"]]
    assert made.train(like=stack).local_score == pytest.approx(stack.local_score, rel=0.02)
    sent = pl.read_csv(made.submit(run=stack).file)["y"]
    np.testing.assert_allclose(made.predict(stack, tables("regression", 900).test)["y"], sent, 1e-4)
