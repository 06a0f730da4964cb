"""Python that came inside someone else's workspace runs only if the user agrees."""

import os
import shutil

import pytest
from generated import competition, run, tables, toy

import kagglekit

METRIC = """import os, pathlib
pathlib.Path(os.environ["METRIC_RAN"]).touch()

def gap(truth, answers):
    return abs(truth - answers).mean()

gap.higher_is_better, gap.form = False, "value"
"""


@pytest.fixture(params=["absent", "inside", "beside"])
def received(request, tmp_path, monkeypatch):
    """A copy of a workspace, and the file that its metric touches when it runs."""
    monkeypatch.setenv("METRIC_RAN", str(ran := tmp_path / "ran"))
    (sender := tmp_path / "sender").mkdir()
    (script := sender / "metric.py").write_text(METRIC)
    theirs = competition(sender, "regression", metric=f"{script}:gap")
    theirs.train(toy("Ridge"), name="a")
    theirs.train("prior", name="b")
    theirs.submit(run="a", out=tmp_path / "theirs.csv")
    copy = shutil.copytree(sender / "ws", tmp_path / "mine/ws")
    monkeypatch.chdir(copy.parent)
    if request.param != "absent":
        name = "ws/toy/metric.py" if request.param == "inside" else "metric.py"
        # Other content, so that no module loaded in this process can stand in for it.
        (copy.parent / name).write_text(f"{METRIC}# {tmp_path}")
        settings = copy / "toy/competition.toml"
        settings.write_text(settings.read_text().replace(str(script), name))
    script.unlink()
    ran.unlink(missing_ok=True)
    return request.param, ["--workspace", copy], ran


def test_no_command_runs_it_unasked(received, tmp_path):
    _, where, ran = received
    for words in (
        ["leaderboard", "toy"],
        ["validate", "toy", tmp_path / "theirs.csv"],
        ["submit", "toy", "--run", "a"],
        ["report", "toy", "a"],
    ):
        run(*words, *where, code=None)
    for words in (["blend", "toy", "a", "b"], ["train", "toy", "--model", "prior", "--seed", 1]):
        assert "--metric " in run(*words, *where, code=1).stderr
    assert not ran.exists()


@pytest.mark.parametrize("received", ["absent"], indirect=True)
def test_all_that_needs_no_score_works_and_the_rest_once_it_is_named(received, tmp_path):
    _, where, _ = received
    assert "metric.py:gap" in run("leaderboard", "toy", *where).stdout
    run("validate", "toy", tmp_path / "theirs.csv", *where)
    run("submit", "toy", "--run", "best", "--out", tmp_path / "mine.csv", *where)
    assert (tmp_path / "mine.csv").read_bytes() == (tmp_path / "theirs.csv").read_bytes()
    named = run("blend", "toy", "a", "b", *where, code=1).stderr.split("--metric ")[1].strip()
    run("blend", "toy", "a", "b", "--metric", named, *where)
    run("train", "toy", "--model", "prior", "--seed", 1, *where)
    assert len(kagglekit.Competition("toy", workspace=where[1]).leaderboard().standings) == 4


@pytest.mark.parametrize("received", ["absent"], indirect=True)
def test_a_yes_is_remembered(received):
    questions, workspace = [], received[1][1]

    def agree(question, choices):
        questions.append(question)
        return "yes"

    kagglekit.Competition("toy", workspace=workspace, ask=agree).blend("a", "b")
    kagglekit.Competition("toy", workspace=workspace).report("a")
    assert len(questions) == 1


def test_ones_own_metric_still_scores_old_runs_after_its_file_is_gone(tmp_path, monkeypatch):
    monkeypatch.setenv("METRIC_RAN", str(tmp_path / "ran"))
    (script := tmp_path / "metric.py").write_text(METRIC)
    mine = competition(tmp_path, "regression", tables("regression"), metric=f"{script}:gap")
    runs = [mine.train(toy("Ridge")), mine.train("prior")]
    script.unlink()
    assert mine.blend(*runs).metric == "metric.py:gap"


@pytest.mark.skipif(os.name == "nt", reason="files have no numeric owner there")
def test_a_colleagues_metric_on_a_shared_disk_does_not_run_unasked(tmp_path, monkeypatch):
    monkeypatch.setenv("METRIC_RAN", str(ran := tmp_path / "ran"))
    (script := tmp_path / "metric.py").write_text(METRIC)
    theirs = competition(tmp_path, "regression", metric=f"{script}:gap")
    runs = [theirs.train(toy("Ridge")), theirs.train("prior")]
    ran.unlink(missing_ok=True)
    monkeypatch.setenv("HOME", str(tmp_path / "my home"))
    monkeypatch.setattr(os, "getuid", lambda: script.stat().st_uid + 1)
    with pytest.raises(kagglekit.DataError, match="--metric"):
        kagglekit.Competition("toy", workspace=tmp_path / "ws").blend(*runs)
    assert not ran.exists()
