"""Kills, damage, a full disk and a second command: no finished work is lost."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from generated import competition, run, run_json, tables, toy, write

from kagglekit import DataError

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


@pytest.fixture
def where(tmp_path):
    data = write(tmp_path / "data", tables())
    return ["toy", "--data", data, "--metric", "auc", "--workspace", tmp_path / "ws"]


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setenv("TOY_LOG", str(path := tmp_path / "fits.log"))
    path.touch()
    return path


def start(*words, before="pass", **more):
    code = f"{before}\nfrom kagglekit.cli import main\nmain()"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", code, *map(str, words)], **pipes, **more)


def wait_for(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it never happened")


@posix
@pytest.mark.parametrize("stop", [signal.SIGINT, getattr(signal, "SIGKILL", None)])
def test_a_stopped_command_resumes_at_the_next_fold(tmp_path, where, log, stop):
    words = ["submit", *where, "--model", toy("Ridge"), "--param", "pause=0.4"]
    process = start(*words, before="import signal; signal.signal(2, signal.default_int_handler)")
    wait_for(lambda: list(tmp_path.glob("ws/toy/unfinished/*/fits/[0-9]*")))
    process.send_signal(stop)
    _, errors = process.communicate()
    assert "Traceback" not in errors
    workers = [int(line.split()[0]) for line in log.read_text().splitlines()]
    wait_for(lambda: not any(map(running, workers)))
    finished = len(list(tmp_path.glob("ws/toy/unfinished/*/fits/[0-9]*")))
    log.write_text("")
    resumed = run_json(*words)
    assert len(log.read_text().splitlines()) == 5 - finished < 5
    assert resumed["local_score"] == competition(tmp_path / "other").train(toy("Ridge")).local_score
    assert not list(tmp_path.rglob("*.partial*")) + list(tmp_path.glob("ws/toy/scratch/*"))


def running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


# Every stored file and folder arrives by a rename, so these are all the moments that matter.
DIE_AT_RENAME = """
import os, sys
left = [{}]
def count(event, arguments):
    if event == "os.rename":
        left[0] -= 1
        if left[0] < 0:
            os._exit(99)
sys.addaudithook(count)
"""


def test_a_kill_before_any_write_leaves_a_workspace_that_carries_on(tmp_path, where):
    words = ["submit", *where, "--folds", 2, "--model", toy("Ridge"), "--json"]
    # Each command gets one write further than the last, unless what is done is done again.
    for kills in range(60):
        process = start(*words, before=DIE_AT_RENAME.format(1 + kills // 3))
        output, errors = process.communicate()
        if process.returncode != 99:
            break
    assert process.returncode == 0, errors
    assert kills > 3
    clean = competition(tmp_path / "other", folds=2).submit(toy("Ridge"))
    with open(json.loads(output)["file"], "rb") as file:  # noqa: PTH123
        assert file.read() == clean.file.read_bytes()


def test_two_commands_share_a_workspace_and_train_once(where, log):
    words = ["submit", *where, "--model", toy("Ridge"), "--param", "pause=0.2", "--json"]
    outputs = [each.communicate() for each in [start(*words), start(*words)]]
    assert json.loads(outputs[0][0])["run"] == json.loads(outputs[1][0])["run"], outputs
    assert len(log.read_text().splitlines()) == 5


@posix
@pytest.mark.parametrize("most_bytes", [100, 2000, 5000])
def test_a_disk_that_takes_no_more_is_named_and_loses_nothing(where, most_bytes):
    kept = run_json("train", *where, "--model", "prior")[0]["run"]
    limit = f"import resource as r; r.setrlimit(r.RLIMIT_FSIZE, ({most_bytes}, {most_bytes}))"
    process = start("submit", *where, "--model", toy("Ridge"), before=limit)
    _, errors = process.communicate()
    assert process.returncode == 1
    assert "disk" in errors
    assert "Traceback" not in errors
    run("submit", *where, "--model", toy("Ridge"))
    assert kept in [each["run"] for each in run_json("leaderboard", *where)]


# Root ignores permissions, so the refusal is made where the system would make it.
READ_ONLY = """
import os, sys
def refuse(event, arguments):
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    makes = event == "os.mkdir" and not os.path.isdir(arguments[0])
    if (writes or makes) and str(arguments[0]).startswith({!r}):
        raise OSError(30, "Read-only file system", str(arguments[0]))
sys.addaudithook(refuse)
"""


def test_a_read_only_workspace_can_be_read_and_says_so_otherwise(tmp_path, where):
    run("train", *where, "--model", "prior")
    before = READ_ONLY.format(str(tmp_path / "ws"))
    assert "prior" in start("leaderboard", *where, before=before).communicate()[0]
    errors = start("train", *where, "--model", toy("Ridge"), before=before).communicate()[1]
    assert "--workspace" in errors
    assert "Traceback" not in errors


@pytest.mark.parametrize("name", ["run.json", "oof-0.npy", "test-0.npy"])
def test_a_damaged_run_is_never_used_and_is_made_again(tmp_path, name):
    toy_data = competition(tmp_path)
    good, other = toy_data.submit(toy("Ridge")), toy_data.train("prior")
    expected, path = good.file.read_bytes(), tmp_path / "ws/toy/runs" / good.run.id / name
    path.write_bytes(path.read_bytes()[:-9] + bytes(9))
    with pytest.raises(DataError, match="damaged"):
        toy_data.blend(good.run, other, method="mean")
    assert other in [each.run for each in toy_data.leaderboard().standings]
    assert toy_data.submit(toy("Ridge")).file.read_bytes() == expected


def test_damage_to_any_stored_file_gives_the_right_answer_or_a_message(tmp_path, where):
    stored = run_json("submit", *where, "--folds", 2, "--model", toy("Ridge"))
    words = ["predict", "toy", "best", tmp_path / "data/test.csv", "--out", tmp_path / "new.csv"]
    home = tmp_path / "ws/toy"
    expected = (home / "submissions" / f"{stored['run']}.csv").read_bytes()
    files = [each for each in sorted(home.rglob("*")) if each.is_file() and each.stat().st_size]
    # Damage to one hard link is damage to all. What only the cache holds must do no harm at all.
    cached = [each for each in files if "cache" in each.relative_to(home).parts]
    kept = {each.stat().st_ino: each for each in files if each not in cached}
    only_cached = [each for each in cached if each.stat().st_ino not in kept]
    for paths in [only_cached, *([each] for each in kept.values())]:
        whole = {path: path.read_bytes() for path in paths}
        for path, content in whole.items():
            path.write_bytes(b"\xff" + content[: len(content) // 2])
        result = run(*words, "--workspace", home.parent, code=None)
        if result.exit_code == 0:
            assert (tmp_path / "new.csv").read_bytes() == expected, paths
        else:
            [path] = paths
            assert "damaged" in result.stderr or path.name in result.stderr, (path, result.stderr)
        for path, content in whole.items():
            path.write_bytes(content)


def test_a_models_own_processes_end_with_the_command(tmp_path):
    def spawn():
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(90)"])
        with (tmp_path / "children").open("a") as file:
            print(child.pid, file=file)

    competition(tmp_path, folds=2).train(toy("Calls"), params={"call": spawn})
    children = list(map(int, (tmp_path / "children").read_text().split()))
    assert len(children) == 2
    wait_for(lambda: not any(map(running, children)))


def test_a_fit_that_another_machine_left_half_done_is_no_part_of_the_run(tmp_path):
    made = competition(tmp_path, folds=2)
    made.remove(first := made.train(toy("Ridge")))
    left = tmp_path / "ws/toy/unfinished" / first.id / "fits/.0123abcd-1-0123abcd.partial"
    left.mkdir(parents=True)
    (left / "model.pickle").touch()
    again = made.train(toy("Ridge"))
    assert made.show(again).run.checksums.keys() == first.checksums.keys()
