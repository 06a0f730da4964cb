"""One rule says which labels may inform which rows, at every step."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from generated import competition, tables, toy
from hypothesis import given, settings
from hypothesis import strategies as st

from kagglekit import Feature, Tables

SPLITS = {
    "shuffled": {"split": "plain"},
    "grouped": {"split": "grouped", "split_by": "patient"},
    "time": {"split": "time", "split_by": "day"},
}


def visits(seed, rows=600):
    """The target depends on the patient and on the day, so that labels of either give it away."""
    random, shared = np.random.default_rng(seed), np.random.default_rng(0)
    patient, day = random.integers(60, size=rows), np.sort(random.integers(100, size=rows))
    x, z = random.normal(size=(2, rows))
    y = x + 3 * shared.normal(size=60)[patient] + 3 * shared.normal(size=100)[day]
    return pl.DataFrame(
        {
            "id": [f"{seed}r{row}" for row in range(rows)],
            "patient": [f"p{each}" for each in patient],
            "day": [date(2024, 1, 1) + timedelta(int(each)) for each in day],
            "x": x,
            "z": z,
            "y": y + random.normal(size=rows),
        }
    )


def opened(folder, train, split, **more):
    test = visits(99, 60).drop("y").with_columns(pl.col("day") + timedelta(100))
    made = Tables(train, test, test.select("id", y=0.0))
    return competition(folder, "regression", made, folds=3, quiet=True, **SPLITS[split], **more)


def patient_mean(rows, train, y):
    return {"patient_mean": rows["patient"].map(y.groupby(train["patient"]).mean())}


class DayMean(Feature):
    uses_target = True

    def fit(self, rows, y):
        self.means = rows.data.with_columns(y=y).group_by("day").agg(day_mean=pl.mean("y"))

    def transform(self, rows):
        return rows.data.join(self.means, "day", "left", maintain_order="left")


@pytest.mark.parametrize("split", SPLITS)
@settings(max_examples=3)
@given(
    seed=st.integers(1, 98), fold=st.integers(0, 2), model=st.sampled_from(["lightgbm", "linear"])
)
def test_changing_a_folds_labels_anywhere_leaves_its_predictions(
    tmp_path_factory, split, seed, fold, model
):
    train, folder = visits(seed), tmp_path_factory.mktemp("exact")
    first = opened(folder / "a", train, split)
    fold_of = first.folds()["fold"]
    hidden = fold_of >= fold if split == "time" else fold_of == fold
    copies = train.with_columns(pl.col("x", "z").round(3), hidden=hidden)[::2]
    same_units = {
        "shuffled": pl.lit(False),
        "grouped": pl.col("patient").is_in(train["patient"].filter(hidden).implode()),
        "time": pl.col("day") >= train["day"].filter(hidden).min(),
    }[split]
    extra = pl.concat([copies, visits(seed + 100, 200).with_columns(hidden=same_units)])

    def relabelled(table, where):
        return table.with_columns(y=pl.when(where).then(50 - 2 * pl.col("y")).otherwise("y"))

    second = opened(folder / "b", relabelled(train, hidden), split)
    assert second.folds()["fold"].equals(fold_of)
    before, after = (
        each.predictions(each.train(model, features=[patient_mean, DayMean], extra_train=rows))["y"]
        for each, rows in ((first, extra), (second, relabelled(extra, pl.col("hidden"))))
    )
    unchanged = fold_of.is_between(0, fold) if split == "time" else hidden
    assert before.filter(unchanged).equals(after.filter(unchanged))
    informed = (fold_of >= 0) & ~unchanged
    assert before.filter(informed).equals(after.filter(informed)) == (not informed.any())


@pytest.mark.parametrize("split", SPLITS)
def test_extra_rows_that_give_scored_rows_away_do_not_flatter_the_score(tmp_path, split):
    train = visits(1)
    extra = (
        train.with_columns(pl.col("x", "z").round(4)) if split == "shuffled" else visits(2, 1200)
    )
    if split == "grouped":
        train, extra = train.drop("day"), extra.drop("day")
    made = opened(tmp_path, train, split)
    alone, helped = made.train("lightgbm"), made.train("lightgbm", extra_train=extra)
    assert helped.local_score > (0.75 if split == "time" else 0.9) * alone.local_score


def test_a_function_of_the_target_is_handed_only_earlier_labels(tmp_path):
    calls = []

    def spy(rows, train, y):
        calls.append(train["day"].max() < rows["day"].min())
        return {"mean": np.full(len(rows), y.mean())}

    extra = visits(2).filter(pl.col("day") < date(2024, 4, 1))
    opened(tmp_path, visits(1), "time").train(toy("Ridge"), features=spy, extra_train=extra)
    assert len(calls) > 30
    assert all(calls)


def test_in_time_models_stop_early_on_the_latest_rows_alone(tmp_path):
    opened(tmp_path, visits(1), "time").train(toy("ChecksItsSplits"))


def test_in_time_a_tuned_fold_takes_the_trial_that_won_the_earlier_folds(tmp_path):
    made = opened(tmp_path, visits(1), "time")
    tuned = made.tune(toy("Ridge"), 8, params={"columns": 1000})
    trials = [made.run(each) for each in tuned.stands_for]
    assert tuned.fold_scores[0] == trials[0].fold_scores[0]
    for fold in (1, 2):
        winner = min(trials, key=lambda run: sum(run.fold_scores[:fold]))
        assert tuned.fold_scores[fold] == pytest.approx(winner.fold_scores[fold])


def test_several_extra_files_are_all_used(tmp_path):
    made, first, second = competition(tmp_path), tables(seed=1).train, tables(seed=2).train
    run = made.train(toy("Ridge"), extra_train=[first, second])
    assert run.recipe.extra_rows == 800
    assert run == made.train(toy("Ridge"), extra_train=pl.concat([first, second]))


def test_a_target_far_from_zero_keeps_its_digits(tmp_path):
    near = tables("regression")
    far = replace(near, train=near.train.with_columns(pl.col("y") + 1.6e9))
    scores = [
        competition(tmp_path / str(place), "regression", each).train("lightgbm").local_score
        for place, each in enumerate([near, far])
    ]
    assert scores[1] == pytest.approx(scores[0], rel=0.05)
