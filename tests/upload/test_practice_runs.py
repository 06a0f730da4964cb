import json
import shutil
from pathlib import Path

import pytest
from generated import run, run_json, tables, toy, write

UPLOAD = ("--upload", "--force")


@pytest.fixture
def practice(kaggle, empty):
    """A Run named `mine` and its file mine.csv, made for practice under the slug of a real one."""
    tables().train.write_csv(Path.home() / "train.csv")
    settings = "--data", "~/train.csv", "--target", "y", "--metric", "auc"
    made = "--model", toy("Ridge"), "--name", "mine", "--out", "mine.csv"
    result = run_json("submit", "toy", *settings, *made, *UPLOAD)
    assert not result["uploaded"]
    assert result["public_score"] > 0.6
    yield Path.home() / "train.csv"
    assert kaggle.calls == []


def forget_practice(home):
    """Make the records as format 1 has them: with no word on practice, or on the files read."""

    def unrecorded(fields):
        blank = {"practice": None, "inputs": ""}
        return fields | {name: blank[name] for name in blank if name in fields}

    for path in home.rglob("*.json"):
        record = json.loads(path.read_bytes(), object_hook=unrecorded)
        path.write_text(json.dumps(record), encoding="utf-8")


def test_a_bundled_practice_competition_is_scored_here(kaggle, empty):
    result = run_json("submit", "iris", "--model", toy("Ridge"), *UPLOAD)
    assert not result["uploaded"]
    assert run_json("leaderboard", "iris")[0]["public_score"] == result["public_score"]
    assert kaggle.calls == []


def test_nothing_is_sent_once_the_data_is_renamed(practice):
    practice.rename(practice.with_name("old.csv"))
    Path("edited.csv").write_bytes(Path("mine.csv").read_bytes() + b"\n")
    for what in (["--run", "mine"], ["--file", "mine.csv"], ["--file", "edited.csv"]):
        assert "never uploaded" in run("submit", "toy", *what, *UPLOAD, code=1).stderr
    assert "never uploaded" in run("submit", "toy", "--run", "mine").stdout


def test_nor_with_the_path_saved_under_a_tilde(practice, empty):
    settings = empty / "competition.toml"
    lines = settings.read_text(encoding="utf-8").splitlines()
    lines = ['data = "~/train.csv"' if line.startswith("data =") else line for line in lines]
    settings.write_text("\n".join(lines), encoding="utf-8")
    run("submit", "toy", "--run", "mine", *UPLOAD, code=None)


def test_nor_once_the_same_rows_pass_for_a_real_competition(practice):
    run("split", "toy", "--out", "cut")
    Path("cut/answers.csv").unlink()
    for what in (["--run", "mine"], ["--file", "mine.csv"]):
        result = run("submit", "toy", "--data", "cut", *what, *UPLOAD, code=1)
        assert "never uploaded" in result.stderr
    run("remove", "toy", "mine")
    assert "never uploaded" in run("submit", "toy", "--file", "mine.csv", *UPLOAD, code=1).stderr


def test_an_unrecorded_practice_run_is_not_sent(practice, empty, tmp_path):
    forget_practice(empty)
    assert not run_json("submit", "toy", "--run", "mine", *UPLOAD)["uploaded"]
    forget_practice(empty)
    practice.unlink()
    for what in (["--run", "mine"], ["--file", "mine.csv"]):
        assert "--data PATH" in run("submit", "toy", *what, *UPLOAD, code=1).stderr
    real = write(tmp_path / "real", tables())
    result = run("submit", "toy", "--data", real, "--run", "mine", *UPLOAD, code=1)
    assert "not fit to send" in result.stderr


@pytest.mark.parametrize("recorded", [True, False])
def test_a_real_run_outlives_its_data_if_that_is_on_record(kaggle, empty, tmp_path, recorded):
    data = write(tmp_path / "real", tables())
    run("train", "toy", "--data", data, "--metric", "auc", "--model", toy("Ridge"))
    shutil.move(data, "moved")
    send = ["submit", "toy", "--run", "best", "--upload"]
    if not recorded:
        forget_practice(empty)
        assert "--data PATH" in run(*send, code=1).stderr
        send += ["--data", "moved"]
    assert run_json(*send)["uploaded"]
    assert len(kaggle.submissions) == 1
