"""The local score is honest, and it is the score of what is sent."""

from dataclasses import replace

import generated
import numpy as np
import polars as pl
import pytest
from generated import competition, toy
from sklearn.metrics import roc_auc_score, root_mean_squared_error

import kagglekit


def shop_mean(rows, train, y):
    return {"shop_mean": rows["shop"].map(y.astype(float).groupby(train["shop"].values).mean())}


def with_fold_relabelled(made, fold_of, fold, target):
    shuffled = pl.col(target).shuffle(1).over(pl.lit(fold_of))
    changed = pl.when(pl.lit(fold_of) == fold).then(shuffled).otherwise(target).alias(target)
    return replace(made, train=made.train.with_columns(changed))


@pytest.mark.parametrize(
    ("kind", "model", "options"),
    [
        ("binary", "lightgbm", {"features": shop_mean}),
        ("multiclass", "linear", {}),
        ("regression", toy("Ridge"), {"refit": True}),
    ],
)
def test_a_folds_labels_never_reach_its_own_predictions(tmp_path, kind, model, options):
    made = generated.tables(kind)
    first = competition(tmp_path / "a", kind, made)
    fold_of = first.folds(tmp_path / "folds.csv")["fold"]
    other = with_fold_relabelled(made, fold_of, 2, "y")
    second = competition(tmp_path / "b", kind, other, fold_file=tmp_path / "folds.csv")
    before, after = (each.predictions(each.train(model, **options)) for each in (first, second))
    assert before.filter(fold_of == 2).equals(after.filter(fold_of == 2))
    assert not before.filter(fold_of == 1).equals(after.filter(fold_of == 1))


def test_the_exact_test_holds_for_mlp_on_sf_crime(tmp_path):
    from kagglekit_sf_crime import SfCrime

    made = SfCrime().demo(3000)
    first = kagglekit.Competition(
        "sf-crime", made, workspace=tmp_path / "a", folds=2, frames="polars"
    )
    fold_of = first.folds()["fold"]
    other = with_fold_relabelled(made, fold_of, 1, "Category")
    second = kagglekit.Competition(
        "sf-crime", other, workspace=tmp_path / "b", folds=2, frames="polars"
    )
    assert second.folds()["fold"].equals(fold_of)
    before, after = (each.predictions(each.train("mlp")) for each in (first, second))
    assert before.filter(fold_of == 1).equals(after.filter(fold_of == 1))
    assert not before.filter(fold_of == 0).equals(after.filter(fold_of == 0))


@pytest.mark.parametrize(
    ("kind", "formula"), [("binary", roc_auc_score), ("regression", root_mean_squared_error)]
)
def test_the_local_score_is_that_of_the_stored_predictions(tmp_path, kind, formula):
    toy_data = competition(tmp_path, kind)
    run = toy_data.train(toy("Ridge"))
    expected = formula(generated.tables(kind).train["y"], toy_data.predictions(run)["y"])
    assert run.local_score == pytest.approx(expected, abs=1e-6)
    assert run.gain(run.local_score - run.baseline) > 0.2


def test_the_baseline_is_the_score_of_prior(tmp_path):
    run = competition(tmp_path, "multiclass").train("prior")
    assert run.local_score == pytest.approx(run.baseline, abs=1e-6)


def test_no_probability_is_zero_even_for_a_class_that_a_fold_lacks(tmp_path):
    made = generated.tables("multiclass")
    rare = pl.when(pl.int_range(pl.len()) == 7).then(pl.lit("rare")).otherwise("y").alias("y")
    made = kagglekit.Tables(
        made.train.with_columns(rare), made.test, made.sample.with_columns(rare=0)
    )
    submission = competition(tmp_path, "multiclass", made).submit(toy("Certain"))
    assert pl.read_csv(submission.file).drop("id").to_numpy().min() > 0
    assert "rare" in submission.run.notes[0]


@pytest.mark.parametrize("kind", ["binary", "multiclass"])
def test_with_shuffled_labels_nothing_beats_prior(tmp_path, kind):
    made = generated.tables(kind)
    made = replace(made, train=made.train.with_columns(pl.col("y").shuffle(3)))
    noise = competition(tmp_path, kind, made)
    prior, tuned = noise.train("prior"), noise.tune(toy("Ridge"), 15, params={"noise": 0.05})
    for run in (tuned, noise.blend(), noise.blend(method="stack")):
        comparison = noise.compare(run, prior)
        assert run.gain(comparison.difference) < 3 * comparison.margin / 1.96


def test_a_tuned_fold_takes_the_trial_that_won_the_other_folds(tmp_path):
    toy_data = competition(tmp_path, "regression")
    tuned = toy_data.tune(toy("Ridge"), 8, params={"columns": 1000})
    trials = [toy_data.run(each) for each in tuned.stands_for]
    for fold, score in enumerate(tuned.fold_scores):
        winner = min(trials, key=lambda run: np.delete(run.fold_scores, fold).sum())
        assert score == pytest.approx(winner.fold_scores[fold])


def test_extra_rows_that_repeat_training_rows_do_not_leak(tmp_path):
    made, toy_data = generated.tables(), competition(tmp_path)
    fresh = generated.tables(seed=1).train
    alone = toy_data.train(toy("Ridge"), extra_train=fresh)
    assert toy_data.train(toy("Ridge"), extra_train=pl.concat([made.train, fresh])).id == alone.id
    assert len(toy_data.predictions(alone)) == len(made.train)


def test_extra_rows_never_bring_a_practice_competitions_answers(tmp_path):
    labelled = generated.tables().train
    practice = kagglekit.Competition(
        "toy", labelled, target="y", id="id", metric="auc", workspace=tmp_path
    )
    with pytest.raises(kagglekit.DataError, match="repeats a training or test row"):
        practice.train("prior", extra_train=labelled)


def test_under_auc_folds_in_time_are_not_ranked_against_each_other(tmp_path):
    made = generated.tables()
    rising = (pl.col("x").rank() > 400 - pl.int_range(pl.len())).cast(int)
    train = made.train.with_columns(y=rising, day=pl.int_range(400))
    made = replace(made, train=train, test=made.test.with_columns(day=pl.int_range(400, 600)))
    run = competition(tmp_path, made=made, split="time", split_by="day").train("prior")
    assert run.local_score == run.baseline == 0.5
