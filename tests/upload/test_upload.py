import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from generated import run, run_json, toy
from sending import COMMAND, SEND, public_scores
from stand_in import SECRETS, Refusal

import kagglekit
from kagglekit.uploads import sending as upload


def test_from_an_empty_workspace_to_a_stored_public_score(kaggle, empty, monkeypatch):
    monkeypatch.setenv("VERBOSE", "1")
    kaggle.fail("GetSubmission", Refusal(404))
    url = "https://www.kaggle.com/competitions/toy/overview"
    words = ["submit", url, "--model", toy("Ridge"), "--upload", "--message", "première", "--json"]
    done = subprocess.run([*COMMAND, *words], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert (result["metric"], result["uploaded"], result["public_score"]) == ("auc", True, 0.75)
    assert result["rank"] == {"place": 5, "teams": 7, "estimate": False}
    [sent] = kaggle.submissions
    [kept] = empty.glob("uploads/*/*.csv")
    assert sent["content"] == Path(result["file"]).read_bytes() == kept.read_bytes()
    assert sent["description"].endswith("première")
    assert public_scores() == {None: 0.75}
    written = b"".join(path.read_bytes() for path in empty.rglob("*") if path.is_file())
    for secret in SECRETS:
        assert secret not in done.stdout + done.stderr
        assert secret.encode() not in written


def test_without_a_flag_or_terminal_it_prints_the_command_that_sends(kaggle, home):
    for flags in (["--no-upload"], []):
        shown = run("submit", "toy", "--run", "good", "--message", "-it's $5", *flags).stdout
    assert not kagglekit.Competition("toy").submit(run="good").uploaded
    assert kaggle.calls == []
    run(*shlex.split(re.search("Send it: kagglekit (.*)", shown)[1]))
    assert kaggle.submissions[0]["description"].endswith("] -it's $5")


def test_a_stored_run_is_sent_without_reading_the_data_or_running_its_metric(kaggle, empty):
    Path("metric.py").write_text(
        "open('ran', 'w').close()\n"
        "def error(truth, answers):\n"
        "    return float(abs(truth - answers).mean())\n"
        "error.higher_is_better = False\n"
        "error.form = 'value'\n",
        encoding="utf-8",
    )
    run("download", "toy")
    run("train", "toy", "--metric", "metric.py:error", "--model", "prior", "--name", "good")
    assert "Reading the data" not in run("submit", "toy", "--run", "good").stderr
    shutil.copytree(empty.parent, "copy")
    for name in ("metric.py", "ran"):
        Path(name).unlink()
    assert run_json(*SEND, "--workspace", "copy")["uploaded"]
    assert not Path("ran").exists()
    assert len(kaggle.submissions) == 1


def test_a_terminal_is_asked(kaggle, home):
    replies = iter("ny")
    toys = kagglekit.Competition("toy", ask=lambda question, choices: next(replies))
    assert not toys.submit(run="good", upload=None).uploaded
    assert kaggle.blobs == {}
    assert toys.submit(run="good", upload=None).run.public_score == 0.75


def test_a_terminal_without_credentials_is_told_and_gets_its_file(home, monkeypatch, capsys):
    monkeypatch.delenv("KAGGLE_KEY")
    toys = kagglekit.Competition("toy", ask=lambda *_: pytest.fail("asked"))
    assert toys.submit(run="good", upload=None).file.exists()
    assert "No Kaggle credentials" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"isKernelsSubmissionsOnly": True}, "`kagglekit export`"),
        ({"submissionsDisabled": True}, "takes no submissions"),
        ({"maxDailySubmissions": 1}, "quota for toy is spent"),
        ({}, "No Kaggle credentials"),
    ],
)
def test_what_can_be_known_is_said_before_training(kaggle, home, monkeypatch, change, cause):
    kaggle.competition |= change
    kaggle.submissions.append({"ref": 1000, "content": b""})
    if not change:
        monkeypatch.delenv("KAGGLE_KEY")
    result = run("submit", "toy", "--model", toy("Raises"), "--upload", "--force", code=1)
    assert cause in result.stderr
    assert cause in run(*SEND, "--force", code=1).stderr
    assert kaggle.blobs == {}


def test_unaccepted_rules_are_named_before_training(kaggle, home):
    kaggle.rules_accepted = False
    for words in (["submit", "toy", "--model", toy("Raises"), "--upload"], SEND):
        assert "not accepted the rules of toy" in run(*words, code=1).stderr
    assert kaggle.blobs == {}


def test_rules_that_only_the_upload_reveals_are_named_too(kaggle, home):
    kaggle.has_team = False
    kaggle.fail("StartSubmissionUpload", Refusal(403))
    kaggle.fail("CreateSubmission", Refusal(400, "You do not have a Team in this Competition."))
    for _ in range(2):
        assert "not accepted the rules of toy" in run(*SEND, code=1).stderr
    assert run_json(*SEND)["uploaded"]
    assert len(kaggle.submissions) == 1


def test_a_newcomer_without_a_team_makes_a_first_submission(kaggle, empty):
    kaggle.has_team = False
    assert run_json("submit", "toy", "--model", toy("Ridge"), "--upload")["public_score"] == 0.75
    assert len(kaggle.submissions) == 1


@pytest.mark.parametrize(
    ("call", "faults"),
    [
        ("GetSubmissionLimits", [Refusal(500, headers={"Retry-After": "0"})] * 3),
        ("GetSubmissionLimits", [Refusal(403)]),
        ("GetSubmissionLimits", ["drop"]),
        ("PUT", [Refusal(503)]),
        ("PUT", ["drop"]),
    ],
)
def test_a_fault_that_spends_nothing_does_not_end_the_upload(kaggle, home, call, faults):
    kaggle.fail(call, *faults)
    result = run_json(*SEND)
    [sent] = kaggle.submissions
    assert sent["content"] == Path(result["file"]).read_bytes()


def test_a_leaderboard_that_is_refused_is_named_and_the_last_one_kept(kaggle, home):
    busy = Refusal(429, headers={"Retry-After": "600"})
    kaggle.fail("DownloadLeaderboard", busy, None, busy)
    assert "leaderboard was not fetched, so no rank" in run(*SEND).stderr
    assert run_json("submit", "toy", "--run", "other", "--upload")["rank"]["teams"] == 7
    result = run("leaderboard", "toy", "--refresh")
    assert "ranks come from the last one" in result.stderr
    assert "among 7 teams" in result.stdout
    assert len(kaggle.submissions) == 2


def test_another_metric_on_kaggle_is_named_before_training(kaggle, home):
    kaggle.competition["evaluationMetric"] = "Categorization Accuracy"
    result = run("submit", "toy", "--model", toy("Raises"), "--upload", code=1)
    assert "use --metric accuracy" in result.stderr


def test_success_is_claimed_only_for_a_submission_that_kaggle_shows(kaggle, home):
    kaggle.fail("GetSubmission", Refusal(404))
    assert "does not show it" in run(*SEND, "--wait", 0, code=1).stderr


def test_kaggles_error_is_shown_as_text(kaggle, home):
    reason = "Evaluation Exception: [red]ids[/red]"
    kaggle.score = lambda content: {"status": "ERROR", "errorDescription": reason}
    assert reason in run(*SEND, code=1).stderr
    assert reason in run("leaderboard", "toy").stdout
    assert public_scores()["good"] is None


def test_refresh_picks_up_pending_scores(kaggle, home):
    kaggle.score = lambda content: {"status": "PENDING"}
    assert "--refresh" in run(*SEND, "--wait", 0).stdout
    kaggle.fail("GetSubmission", "drop")
    result = run_json("submit", "toy", "--run", "other", "--upload")
    assert (result["uploaded"], result["public_score"]) == (True, None)
    assert "No score yet for 2 uploads" in run("leaderboard", "toy").stdout
    first = kaggle.submissions[0]["content"]
    kaggle.score = lambda content: {
        "status": "COMPLETE",
        "publicScore": "0.9" if content == first else "0.65",
    }
    kaggle.board = [1.0, 1.0, 0.7]
    shown = run("leaderboard", "toy", "--refresh").stdout
    rows = {row["name"]: row for row in run_json("leaderboard", "toy")}
    assert [rows[name]["public_score"] for name in ("good", "other")] == [0.9, 0.65]
    assert [rows[name]["rank"]["place"] for name in ("good", "other")] == [3, 4]
    agreed = int(rows["good"]["local_score"] > rows["other"]["local_score"])
    assert f"agree on the order of {agreed} of 1 pair" in shown
    assert "2 perfect scores: the answers have leaked" in shown


def test_a_rank_from_a_local_score_is_an_estimate_and_needs_kaggles_metric(kaggle, home):
    assert "~3" in run("leaderboard", "toy", "--refresh").stdout
    assert run_json("leaderboard", "toy")[0]["rank"] == {"place": 3, "teams": 7, "estimate": True}
    kaggle.competition["evaluationMetric"] = "Log Loss"
    assert run_json("leaderboard", "toy", "--refresh")[0]["rank"] is None


@pytest.mark.parametrize(("order", "place"), [(1, 5), (-1, 4)])
def test_an_unknown_metric_ranks_only_public_scores_in_kaggles_order(kaggle, home, order, place):
    kaggle.competition["evaluationMetric"] = "Weighted Gini"
    kaggle.board = kaggle.board[::order]
    assert {row["rank"] for row in run_json("leaderboard", "toy", "--refresh")} == {None}
    assert run_json(*SEND)["rank"] == {"place": place, "teams": 7, "estimate": False}


@pytest.mark.parametrize("why", ["large", "refused"])
def test_a_large_file_is_zipped(kaggle, home, monkeypatch, why):
    file = Path(run_json("submit", "toy", "--run", "good")["file"])
    if why == "large":
        monkeypatch.setattr(upload, "ZIP_FROM_BYTES", 1000)
    else:
        kaggle.size_limit = file.stat().st_size - 1
    run(*SEND)
    [sent], [kept] = kaggle.submissions, home.glob("uploads/*/*.zip")
    assert (sent["fileName"], sent["content"]) == (kept.name, kept.read_bytes())
    with zipfile.ZipFile(io.BytesIO(sent["content"])) as archive:
        assert [archive.read(name) for name in archive.namelist()] == [file.read_bytes()]


def test_a_file_that_changes_after_its_check_is_not_sent(kaggle, home):
    def ask(question, choices):
        Path("mine.csv").write_text("id,y\n", encoding="utf-8")
        return "y"

    with pytest.raises(kagglekit.SubmissionError, match="changed after it was checked"):
        kagglekit.Competition("toy", ask=ask).submit(run="good", out="mine.csv", upload=None)
    assert kaggle.blobs == {}


@pytest.fixture
def notebook(empty, trained, monkeypatch):
    shutil.copytree(trained.with_name("data"), "input/competitions/ToY")
    monkeypatch.setattr("kagglekit.kaggle.download.NOTEBOOK_INPUT", Path("input").resolve())
    monkeypatch.setenv("KAGGLE_KERNEL_RUN_TYPE", "Batch")


def test_a_notebook_reads_its_input_and_writes_submission_csv(kaggle, notebook):
    result = run_json("submit", "toy", "--model", toy("Ridge"), "--metric", "auc")
    assert Path(result["file"]).samefile("submission.csv")
    assert kaggle.calls == []


def test_a_notebook_fetches_the_metric_where_the_internet_is_on(kaggle, notebook):
    kaggle.fail("GetCompetition", "drop")
    offline = run("train", "toy", "--model", "prior", code=1).stderr
    assert "--metric" in offline
    assert "can't be reached" not in offline
    assert run_json("submit", "toy", "--model", "prior")["metric"] == "auc"
    assert "GET" not in kaggle.calls


def test_offline_commands_never_import_the_client(kaggle, empty, tmp_path, monkeypatch):
    run("download", "toy")
    kaggle.calls.clear()
    monkeypatch.delenv("KAGGLE_KEY")
    (trap := tmp_path / "trap").mkdir()
    for name in ("kaggle", "kagglesdk"):
        (trap / f"{name}.py").write_text(f"open({str(tmp_path / 'imported')!r}, 'w')", "utf-8")
    monkeypatch.setenv("PYTHONPATH", str(trap), prepend=os.pathsep)
    commands = [
        ["--help"],
        ["list"],
        ["download", "toy"],
        ["submit", "toy", "--model", toy("Ridge"), "--out", "mine.csv"],
        ["validate", "toy", "mine.csv"],
        ["leaderboard", "toy"],
    ]
    code = f"from kagglekit.cli.commands import app\nfor words in {commands!r}:"
    code += " assert not app(words, standalone_mode=False)"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert not (tmp_path / "imported").exists()
    assert kaggle.calls == []
    assert "stopped without an answer" in run("leaderboard", "toy", "--refresh", code=1).stderr
    assert (tmp_path / "imported").exists()
