"""The command line: its output, its exit codes, and what it loads."""

import json
import subprocess
import sys
from dataclasses import replace

import polars as pl
import pytest
from generated import run, run_json, tables, toy, write

from kagglekit import DataError
from kagglekit.cli.params import read_params


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("KAGGLEKIT_WORKSPACE", raising=False)


@pytest.fixture
def said_once(tmp_path):
    write(tmp_path / "data", tables())
    return run_json("train", "toy", "--data", "data", "--metric", "auc", "--model", toy("Ridge"))[0]


def test_the_daily_loop_needs_the_settings_only_once(said_once):
    sent = run_json("submit", "toy", "--model", "prior", "--name", "base", "--out", "mine.zip")
    assert (sent["metric"], sent["uploaded"], sent["rows"]) == ("auc", False, 200)
    board = run_json("leaderboard", "toy")
    assert [each["run"] for each in board] == [said_once["run"], sent["run"]]
    assert [each["within_noise_of_best"] for each in board] == [True, False]
    assert board[0]["interval"][0] < said_once["local_score"] < board[0]["interval"][1]
    assert run_json("compare", "toy", "base", "best")["better"] == said_once["run"]
    assert run_json("validate", "toy", run_json("submit", "toy", "--run", "best")["file"])["valid"]
    assert "--upload" in run("submit", "toy", "--run", "best").stdout
    assert run_json("remove", "toy", "base") == {"removed": [sent["run"]]}


def test_changing_a_setting_says_what_it_sets_apart(said_once):
    said = run("train", "toy", "--model", "prior", "--folds", 3).stderr
    assert all(word in said for word in ("folds", "5", "3", said_once["run"]))
    assert len(run_json("leaderboard", "toy")) == 1
    assert run_json("leaderboard", "toy", "--folds", 5)[0]["run"] == said_once["run"]


def test_the_leaderboard_notices_edited_data(said_once, tmp_path):
    write(tmp_path / "data", tables(seed=1))
    assert run_json("leaderboard", "toy") == []


def test_an_old_run_can_be_submitted_when_the_data_has_gone(said_once, tmp_path):
    (tmp_path / "data").rename(tmp_path / "elsewhere")
    assert run_json("submit", "toy", "--run", "best")["rows"] == 200
    assert "--data" in run("train", "toy", "--model", "prior", code=1).stderr


def test_only_our_own_files_are_overwritten_unasked(said_once, tmp_path):
    (mine := tmp_path / "mine.csv").write_text("precious")
    for words in (["submit", "toy", "--run", "best"], ["folds", "toy"]):
        assert "--force" in run(*words, "--out", mine, code=1).stderr
    assert mine.read_text() == "precious"
    run("submit", "toy", "--run", "best", "--out", mine, "--force")
    run("submit", "toy", "--model", "prior", "--out", mine)
    assert "data" in run("folds", "toy", "--out", "data/train.csv", "--force", code=1).stderr


def test_a_faulty_file_fails_validation_with_every_fault(said_once):
    tables().sample[1:].with_columns(y=pl.lit("inf")).write_csv("bad.csv")
    kinds = {each["kind"] for each in run_json("validate", "toy", "bad.csv", code=1)["faults"]}
    assert {"missing-id", "row-count"} < kinds


def test_score_needs_only_the_file_and_its_answers(tmp_path):
    (tmp_path / "answers.csv").write_text("Id,Category\n0,A\n1,A\n2,A\n3,B\n4,B\n5,B\n")
    shares = [0.5, 0.1, 0.01, 0.9, 0.75, 0.001]
    pl.DataFrame({"Id": range(6), "A": shares}).with_columns(B=1 - pl.col("A")).write_csv("f.csv")
    scored = run_json("score", "sf-crime", "f.csv", "--answers", "answers.csv")
    assert (scored["metric"], scored["score"]) == (
        "logloss",
        pytest.approx(1.881797068998267, 1e-12),
    )


def test_json_is_alone_on_stdout_whatever_happens(said_once, tmp_path):
    (tmp_path / "loud.py").write_text("def add(rows):\n    print('hello')\n    return rows\n")
    assert len(run_json("train", "toy", "--model", "prior", "--features", "loud.py:add")) == 1
    assert "no Run" in run_json("submit", "toy", "--run", "nothing", code=1)["error"]
    run("submit", "--no-such-option", code=2)


def test_without_data_it_says_how_to_get_some():
    said = run("submit", "sf-crime", "--model", "prior", code=1).stderr
    assert "--data" in said
    assert "--demo" in said


def test_demo_runs_are_marked_and_kept_apart():
    assert "Demo data" in run("submit", "sf-crime", "--demo-rows", 1000, "--model", "prior").stdout
    assert run_json("leaderboard", "sf-crime") == []
    assert run_json("leaderboard", "sf-crime", "--demo")[0]["demo"]
    assert run_json("submit", "sf-crime", "--demo", "--run", "best")["demo"]


def test_a_practice_competition_shows_its_private_part_only_on_request(tmp_path):
    tables().train.write_csv("rows.csv")
    run(
        "split",
        "cut",
        "--data",
        "rows.csv",
        "--target",
        "y",
        "--id",
        "id",
        "--metric",
        "auc",
        "--out",
        "practice",
    )
    sent = run_json(
        "submit", "again", "--data", "practice", "--metric", "auc", "--model", toy("Ridge")
    )
    scores = {
        part: run_json("score", "again", sent["file"], "--part", part)
        for part in ("public", "private", "all")
    }
    assert sent["public_score"] == scores["public"]["score"] != scores["private"]["score"]
    assert run_json("leaderboard", "again")[0]["public_score"] == sent["public_score"]
    assert scores["public"]["rows"] + scores["private"]["rows"] == scores["all"]["rows"]
    assert str(scores["private"]["score"]) not in json.dumps(sent)


def test_users_text_is_shown_as_typed(tmp_path):
    made = tables()
    write(
        tmp_path / "data",
        replace(made, train=made.train.with_columns(pl.lit(1).alias("[red]\x1b[2J"))),
    )
    trained = run(
        "train",
        "toy",
        "--data",
        "data",
        "--metric",
        "auc",
        "--model",
        "prior",
        "--name",
        "[bold]:smile:",
    )
    assert "[red]\\x1b[2J" in trained.stderr
    assert "[bold]:smile:" in trained.stdout
    assert "[bold]:smile:" in run("leaderboard", "toy").stdout


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [(["--help"], "numpy"), (["list"], "numpy"), (["leaderboard", "toy"], "polars")],
)
def test_quick_commands_load_nothing_heavy(said_once, words, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "kagglekit", *words]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "typer" in loaded
    assert not loaded & {unwanted, "tensorflow", "lightgbm", "kaggle", "sklearn", "pandas"}


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff{"rate": 0.1, "on": true, "kind": "dart"}',
        "params = {\n    'rate': 1e-1,  # tuned\n    'on': True,\n    'kind': 'dart',\n}\n",
        "LGBMClassifier(rate=0.1, on=True, kind='dart')",
        'rate = 0.1\r\non = true\r\nkind = "dart"\r\n',
    ],
)
def test_parameters_are_read_as_pasted(tmp_path, text):
    (file := tmp_path / "params.txt").write_bytes(text.encode())
    assert read_params([], [file]) == {"rate": 0.1, "on": True, "kind": "dart"}
    typed = ["rate=1e-3", "on=false", "sizes=[1, 2]", "scale=none", "depth=None"]
    expected = {
        "rate": 0.001,
        "on": False,
        "kind": "dart",
        "sizes": [1, 2],
        "scale": "none",
        "depth": None,
    }
    assert read_params(typed, [file]) == expected


def test_parameters_are_never_run_as_code(tmp_path):
    (file := tmp_path / "params.py").write_text("{'a': open('made', 'w')}")
    with pytest.raises(DataError, match="plain values"):
        read_params([], [file])
    assert not (tmp_path / "made").exists()


def test_what_split_wrote_is_never_overwritten_once_it_is_the_data():
    run("split", "iris", "--out", "cut")
    words = ["submit", "cut", "--data", "cut", "--metric", "logloss", "--model", "prior", "--out"]
    for name in ("train.csv", "answers.csv"):
        assert "competition's data" in run(*words, f"cut/{name}", "--force", code=1).stderr


def test_an_empty_name_submits_nothing(said_once):
    assert "empty" in run("submit", "toy", "--run", "", code=1).stderr
    assert "no Run" in run("remove", "toy", "", code=1).stderr
