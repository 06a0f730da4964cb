"""Repeats, lost replies and retries, each ending with the right number of submissions."""

import json
import re
import shlex
import shutil
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from generated import run, run_json, tables
from sending import COMMAND, SEND, public_scores
from stand_in import Refusal

import kagglekit


def retry_of(result):
    return shlex.split(re.search("Retry with: kagglekit (.*)", result.stderr)[1])


def test_a_repeat_is_refused_in_any_packing_and_from_any_workspace(kaggle, home):
    header, *rows = Path(run_json(*SEND)["file"]).read_text(encoding="utf-8").splitlines()
    with zipfile.ZipFile("again.zip", "w") as archive:
        archive.writestr("renamed.csv", "\r\n".join([header, *reversed(rows)]))
    result = run("submit", "toy", "--file", "again.zip", "--upload", code=1)
    assert "already sent, as submission 1000, which scored 0.75" in result.stderr
    shutil.rmtree(home / "uploads")
    kaggle.submissions += [{"ref": 1001 + n, "content": b""} for n in range(7)]  # Onto page 3.
    kaggle.competition["maxDailySubmissions"] = 20
    assert "already sent" in run(*SEND, code=1).stderr
    run(*SEND, "--force")
    assert len(kaggle.blobs) == 2


def test_two_commands_at_once_send_one_file(kaggle, home):
    def send(_):
        try:
            return kagglekit.Competition("toy").submit(run="good", upload=True).uploaded
        except kagglekit.SubmissionError as error:
            return "already sent" in str(error)

    with ThreadPoolExecutor() as pool:
        assert all(pool.map(send, range(2)))
    assert len(kaggle.submissions) == 1


@pytest.mark.parametrize(
    ("call", "fault", "cause"),
    [
        ("PUT", Refusal(403), "storage refused"),
        ("StartSubmissionUpload", Refusal(429, headers={"Retry-After": "600"}), "rate limit"),
        ("CreateSubmission", Refusal(400, "Not today"), "Not today"),
    ],
)
def test_a_failed_upload_prints_the_command_that_retries_it(kaggle, home, call, fault, cause):
    kaggle.fail(call, fault)
    result = run(*SEND, code=1)
    assert cause in result.stderr
    assert kaggle.submissions == []
    assert run_json(*retry_of(result))["public_score"] == 0.75
    assert len(kaggle.submissions) == 1


def test_a_lost_reply_ends_with_exactly_one_submission(kaggle, home):
    kaggle.fail("CreateSubmission", "act, drop")
    assert run_json(*SEND)["public_score"] == 0.75
    assert len(kaggle.submissions) == 1


def test_so_does_one_that_used_the_last_of_the_quota(kaggle, home):
    kaggle.competition["maxDailySubmissions"] = 1
    kaggle.fail("CreateSubmission", "act, drop")
    kaggle.fail("ListSubmissions", None, "drop")
    run(*SEND, code=1)
    run("leaderboard", "toy", "--refresh")
    assert run_json(*SEND, "--force")["public_score"] == 0.75
    assert len(kaggle.submissions) == 1


def test_so_does_a_kill(kaggle, home):
    kaggle.fail("CreateSubmission", "act, hang")
    with subprocess.Popen([*COMMAND, *SEND]) as first:
        assert kaggle.hanging.wait(120)
        first.kill()
    assert "not resent" in run(*SEND).stderr
    assert len(kaggle.submissions) == 1
    assert public_scores()["good"] == 0.75


@pytest.mark.parametrize("status", ["unconfirmed", "lost"])
def test_so_does_a_list_that_lags_for_any_time(kaggle, home, status):
    kaggle.unlisted = 1
    kaggle.fail("CreateSubmission", "act, drop")
    retry = retry_of(run(*SEND, code=1))
    # Version 0.1.0 marked an upload as lost once the list had lacked it.
    [record] = home.glob("uploads/*/upload.json")
    record.write_text(json.dumps(json.loads(record.read_bytes()) | {"status": status}), "utf-8")
    run("leaderboard", "toy", "--refresh")
    assert "may spend a second submission" in run(*retry, code=1).stderr
    kaggle.unlisted = 0
    assert run_json(*retry)["public_score"] == 0.75
    assert len(kaggle.submissions) == 1


@pytest.mark.parametrize("answer", ["0.3", "0.5"], ids=["doubted", "the sample's own"])
def test_the_retry_of_a_forced_upload_is_not_forced(kaggle, home, answer):
    rows = [f"{id},{answer}" for id in tables().sample["id"]]
    Path("flat.csv").write_text("\n".join(["id,y", *rows]), encoding="utf-8")
    kaggle.unlisted = 1
    kaggle.fail("CreateSubmission", "act, drop")
    retry = retry_of(run("submit", "toy", "--file", "flat.csv", "--upload", "--force", code=1))
    assert "may spend a second submission" in run(*retry, code=1).stderr
    kaggle.unlisted = 0
    assert run_json(*retry)["public_score"] == 0.75
    assert len(kaggle.submissions) == 1


@pytest.mark.parametrize(
    "fault", ["drop", Refusal(500), Refusal(499)], ids=["no reply", "500", "499"]
)
def test_an_upload_of_unknown_fate_is_sent_again_by_force(kaggle, home, fault):
    kaggle.fail("CreateSubmission", fault)
    assert "may yet have arrived" in run(*SEND, code=1).stderr
    assert "--force sends it again" in run(*SEND, code=1).stderr
    assert kaggle.submissions == []
    assert run_json(*SEND, "--force")["public_score"] == 0.75
    assert "already sent" in run(*SEND, code=1).stderr
    assert "no score yet" not in run("leaderboard", "toy").stdout
    assert len(kaggle.submissions) == 1


def test_or_by_a_yes_to_a_question_that_names_the_risk(kaggle, home):
    replies = iter("ny")

    def ask(question, choices):
        assert "may spend a second submission" in question
        return next(replies)

    kaggle.fail("CreateSubmission", "drop")
    run(*SEND, code=1)
    toys = kagglekit.Competition("toy", ask=ask)
    assert not toys.submit(run="good", upload=True).uploaded
    assert kaggle.submissions == []
    assert toys.submit(run="good", upload=None).uploaded
    assert len(kaggle.submissions) == 1


def test_a_yes_sends_nothing_if_the_upload_has_shown_up_meanwhile(kaggle, home):
    def ask(question, choices):
        kaggle.unlisted = 0
        return "y"

    kaggle.unlisted = 1
    kaggle.fail("CreateSubmission", "act, drop")
    run(*SEND, code=1)
    assert kagglekit.Competition("toy", ask=ask).submit(run="good", upload=True).uploaded
    assert len(kaggle.submissions) == 1
