import numpy as np
import polars as pl
import pytest
from generated import competition, run, run_json, toy

from kagglekit import Competition, SubmissionError
from kagglekit.data.layout import Target
from kagglekit.uploads.guards import is_off_scale, negative_correlation

RANDOM = np.random.default_rng(0)
SIGNAL, NOISE = RANDOM.normal(size=(2, 2000))


def outside(change):
    """The best Run's file, changed by someone else."""
    file = run_json("submit", "toy", "--run", "best")["file"]
    pl.read_csv(file, schema_overrides={"id": str}).with_columns(y=change).write_csv("mine.csv")
    return "submit", "toy", "--file", "mine.csv"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (pl.lit(0.3), "same answer"),
        (pl.lit(0.5), "the sample's own"),
        (pl.col("y").round(), "0 or 1"),
        (1 - pl.col("y"), "run against"),
    ],
)
def test_a_slip_takes_force(kaggle, home, change, cause):
    words = outside(change)
    result = run(*words, "--upload", code=1)
    assert cause in result.stderr
    assert "--force" in result.stderr
    assert kaggle.calls == []
    assert run_json(*words, "--upload", "--force")["uploaded"]


def test_force_never_sends_an_invalid_file(kaggle, home):
    result = run(*outside(pl.col("y").shift()), "--upload", "--force", code=1)
    assert "not fit to send" in result.stderr
    assert kaggle.calls == []


def test_a_sound_outside_file_is_sent_and_remembered(kaggle, home):
    shown = run(*outside(pl.col("y").sqrt()), "--upload").stdout
    assert "none: no stored Run wrote this file" in shown
    assert "mine.csv, not in this table, scored 0.75" in run("leaderboard", "toy").stdout


def test_a_runs_file_shows_its_local_score_and_earns_it_the_public_one(kaggle, home):
    written = run_json("submit", "toy", "--run", "good", "--out", "mine.csv")
    sent = run_json("submit", "toy", "--file", "mine.csv", "--upload")
    assert (sent["run"], sent["local_score"]) == (written["run"], written["local_score"])
    assert Competition("toy").run("good").public_score == 0.75


def test_a_poor_score_and_a_forgotten_expm1_take_force(kaggle, empty, tmp_path):
    toys = competition(tmp_path, "regression")
    with pytest.raises(SubmissionError, match="worse than that of `prior`"):
        toys.submit(toy("Ridge"), params={"noise": 3.0}, upload=True)
    table = pl.read_csv(toys.submit(run="best").file, schema_overrides={"id": str})
    table.with_columns(pl.col("y").abs().log1p()).write_csv("logs.csv")
    with pytest.raises(SubmissionError, match="expm1"):
        toys.submit(file="logs.csv", upload=True)
    assert kaggle.blobs == {}
    assert toys.submit(run="best", upload=True, force=True).uploaded
    assert toys.submit("prior", upload=True).uploaded


@pytest.mark.parametrize("metric", ["spearman", "pearson", "gini"])
def test_ranks_are_sound_answers_where_the_scale_does_not_count(kaggle, empty, tmp_path, metric):
    toys = competition(tmp_path, "regression", metric=metric)
    table = pl.read_csv(toys.submit(toy("Ridge")).file, schema_overrides={"id": str})
    table.with_columns(pl.col("y").rank()).write_csv("ranks.csv")
    assert toys.submit(file="ranks.csv", upload=True).uploaded


def test_demo_data_is_never_sent(kaggle, empty):
    words = "submit", "sf-crime", "--demo", "--model", "prior", "--upload", "--force"
    assert "never uploaded" in run(*words, code=1).stderr
    assert kaggle.calls == []


@pytest.mark.parametrize(
    ("truth", "sound"),
    [
        (np.exp(12 + 0.4 * SIGNAL + 0.1 * NOISE), np.exp(12 + 0.4 * SIGNAL)),
        (np.exp(4 + SIGNAL + NOISE), np.exp(4 + SIGNAL)),
        (10 + 2 * SIGNAL + NOISE, 10 + 2 * SIGNAL),
        ((NOISE > 1) * np.exp(6 + SIGNAL), 0.16 * np.exp(6 + SIGNAL)),
    ],
    ids=["prices", "skewed counts", "ages", "mostly zero"],
)
def test_a_transform_left_on_is_off_scale(truth, sound):
    assert not is_off_scale(sound, truth, None)
    assert not is_off_scale(sound * 1.3, truth, sound)
    assert is_off_scale(np.log1p(sound), truth, sound)
    assert is_off_scale(sound * 10_000, truth, None)
    if truth.min() > 0:
        assert is_off_scale(np.log1p(sound), truth, None)


@pytest.mark.parametrize(
    ("truth", "sound"),
    [
        (NOISE, 0.01 * SIGNAL),
        (1.0 * (NOISE > -1.5), 0.93 + 0.01 * SIGNAL),
        (1000.0 * (NOISE > 2.7), 3 + 0.1 * SIGNAL),
        (1000.0 * (NOISE > 1), 0.01 * np.abs(SIGNAL)),
    ],
    ids=["returns", "mostly full", "rare claims by their mean", "by their median"],
)
def test_narrow_answers_are_not_off_scale(truth, sound):
    assert not is_off_scale(sound, truth, None)


def test_two_swapped_classes_are_found_among_many():
    scores = 2 * RANDOM.normal(size=(2000, 5))
    trusted, other = (np.exp(each) for each in (scores, scores + RANDOM.normal(size=(2000, 5))))
    trusted, other = (each / each.sum(axis=1, keepdims=True) for each in (trusted, other))
    truth, swapped = scores.argmax(axis=1), other[:, [1, 0, 2, 3, 4]]
    for form, answers in {
        "probabilities": lambda shares: shares,
        "label": lambda shares: shares.argmax(axis=1),
        "top-k": lambda shares: np.argsort(-shares)[:, :3],
    }.items():
        target = Target("y", form, (), tuple("abcde"))
        assert negative_correlation(target, truth, answers(other), answers(trusted)) is None
        assert negative_correlation(target, truth, answers(swapped), answers(trusted)) < 0
