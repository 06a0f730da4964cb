"""`--stack` hands Runs' predictions to any model, and generated families to the same rule."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from generated import competition, run, run_json, tables, toy

from kagglekit import DataError, ModelError
from kagglekit.features.steps import FAMILIES


def predicts_its_file(made, stacked, test):
    sent = pl.read_csv(made.submit(run=stacked).file).drop("id")
    np.testing.assert_allclose(made.predict(stacked, test).drop("id"), sent, rtol=1e-4, atol=1e-6)


def test_a_stack_learns_from_its_runs_and_needs_them(tmp_path):
    made = competition(tmp_path, "regression")
    good = made.train("linear")
    blind = {"features": lambda rows: rows[["z"]].assign(x=0, shop="a"), "params": {"noise": 0.0}}
    alone = made.train(toy("Ridge"), **blind)
    stacked = made.train(toy("Ridge"), stack=good, **blind)
    assert stacked.local_score < 1.03 * good.local_score < 0.8 * alone.local_score
    assert made.train(like=stacked).local_score == stacked.local_score
    predicts_its_file(made, stacked, tables("regression").test)
    with pytest.raises(DataError, match=f"{stacked.id} is made from"):
        made.remove(good)


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        *(("lightgbm", kind) for kind in ("binary", "multiclass", "regression")),
        ("xgboost", "binary"),
        ("catboost", "multiclass"),
    ],
)
def test_a_booster_that_barely_moves_stays_at_its_margin(tmp_path, model, kind):
    pytest.importorskip(model)
    made = competition(tmp_path, kind, folds=2)
    start = made.train(toy("Ridge"))
    params = {"learning_rate": 1e-6, "n_estimators": 2, "early_stopping_rounds": 0}
    stacked = made.train(model, stack=start, margin=True, params=params)
    given, made_of_it = (made.predictions(each).drop("id") for each in (start, stacked))
    # A model of values still starts from the mean of what the margin leaves open.
    np.testing.assert_allclose(made_of_it, given, atol=0.15 if kind == "regression" else 1e-4)
    if model == "lightgbm":
        predicts_its_file(made, stacked, tables(kind).test)
    if (model, kind) == ("lightgbm", "multiclass"):
        own, inherited = (made.show(each, importance=True).importance for each in (start, stacked))
        assert inherited.losses == pytest.approx(own.losses, abs=1e-3)
        assert own.losses["x"] > 0.1


def test_what_cannot_be_stacked_is_refused_with_the_next_step(tmp_path):
    made = competition(tmp_path)
    first = made.train(toy("Ridge"))
    with pytest.raises(ModelError, match="Leave out --margin"):
        made.train(toy("Ridge"), stack=first, margin=True)
    with pytest.raises(DataError, match="Name that Run with --stack"):
        made.train(like=first, margin=True)
    with pytest.raises(DataError, match="from the rows of --extra-train"):
        made.train(like=first, features="original")
    with pytest.raises(DataError, match="train --like"):
        competition(tmp_path, folds=3).train(toy("Ridge"), stack=first)


def test_a_stack_in_time_or_on_fewer_folds_uses_only_predicted_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("kagglekit.execution.machines.cores", lambda: 2)
    made = competition(tmp_path / "few", "regression")
    part = made.train(toy("Ridge"), params={"fits": 3})
    words = ["train", "toy", "--workspace", tmp_path / "few/ws", "--model", toy("Ridge")]
    [shown] = run_json(*words, "--stack", part.id, "--margin")
    assert len(shown["fold_scores"]) == 3
    assert shown["local_score"] < 1.1 * part.local_score
    said = run("show", *words[1:4], shown["run"]).stdout
    assert f"--stack {part.id} --margin" in said
    assert f"stack={part.id} margin" in said

    rows = tables("regression")
    train, test = rows.train.with_columns(day=np.arange(400) // 2), rows.test.with_columns(day=300)
    timed = replace(rows, train=train, test=test)
    made = competition(tmp_path / "time", "regression", timed, split="time", split_by="day")
    first = made.train(toy("Ridge"))
    stacked = made.train(toy("Ridge"), stack=first, margin=True)
    assert stacked.fold_scores[0] == first.fold_scores[0]
    assert stacked.local_score < stacked.baseline


def test_a_stack_keeps_its_runs_beside_many_extra_rows_and_far_from_zero(tmp_path):
    rows, far = tables("regression"), pl.col("y") + 1e9
    made = competition(
        tmp_path, "regression", replace(rows, train=rows.train.with_columns(far)), folds=2
    )
    first = made.train(toy("Ridge"))
    extra = tables("regression", 600, seed=1).train.with_columns(far)
    stacked = made.train(toy("Ridge"), stack=first, margin=True, extra_train=extra, keep="z")
    assert stacked.local_score < 1.05 * first.local_score
    predicts_its_file(made, stacked, rows.test)


def test_changing_a_folds_labels_leaves_its_generated_columns_and_what_they_teach(tmp_path):
    def table(rows, seed):
        rng = np.random.default_rng(seed)
        a, b = rng.uniform(1, 9, (2, rows))
        shop, item = rng.integers(0, 25, (2, rows))
        y = np.sin(2 * (a - b)) + 2 * np.sin(shop * item) + rng.normal(0, 0.3, rows)
        columns = {"a": a, "b": b, "shop": shop.astype(str), "item": item.astype(str), "y": y}
        return pl.DataFrame({"id": [f"{seed}-{row}" for row in range(rows)], **columns})

    train, test, extra = table(3_000, 0), table(100, 1).drop("y"), table(2_000, 2)

    def trained(name, train):
        files = replace(tables(), train=train, test=test, sample=test.select("id", y=0.0))
        made = competition(tmp_path / name, "regression", files, folds=2, split="plain")
        return made, made.train(toy("Ridge"), features=FAMILIES, extra_train=extra)

    made, first = trained("first", train)
    found = str(made.show(first).summary()["features"])
    assert "a - b" in found or "b - a" in found
    assert "mean in the extra rows" in found
    predicts_its_file(made, first, test)
    hidden = made.folds()["fold"] == 0
    other, second = trained("second", train.with_columns(y=pl.when(hidden).then(9).otherwise("y")))
    taught = made.train(toy("Ridge"), pseudo=first), other.train(toy("Ridge"), pseudo=second)
    for own, others in ((first, second), taught):
        before, after = made.predictions(own)["y"], other.predictions(others)["y"]
        assert before.filter(hidden).equals(after.filter(hidden))
        assert not before.filter(~hidden).equals(after.filter(~hidden))
