"""Whose drafts and scratch folders a command may sweep away."""

import os
import subprocess
import sys
import time

import pytest

from kagglekit.storage.atomic import write_json

LEAVE_SCRATCH = """
import os, pathlib, platform, sys
{}
from kagglekit.storage.atomic import scratch_folder
with scratch_folder(pathlib.Path(sys.argv[1])) as folder:
    (folder / "table").touch()
    print(folder, flush=True)
    sys.stdin.read()
    os._exit(1)
"""
ELSEWHERE = {
    "host": "platform.node = lambda: 'another'",
    "container": "pathlib.Path.readlink = lambda path: 'pid:[1]'",
    "clone": "pathlib.Path.read_text = lambda path, encoding: 'another boot'",
}


def start(folder, disguise=""):
    command = [sys.executable, "-c", LEAVE_SCRATCH.format(disguise), folder]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    return process, folder / process.stdout.readline().strip()


def survives(draft, idle_days=0, aged=None):
    for path in aged or [draft, *draft.glob("*")]:
        os.utime(path, (time.time() - idle_days * 86_400,) * 2)
    write_json(draft.parent / "other.json", 1)
    return draft.exists()


def test_this_machines_scratch_stays_exactly_as_long_as_its_process(tmp_path):
    process, scratch = start(tmp_path)
    assert survives(scratch, idle_days=30)
    process.communicate()
    assert not survives(scratch)


@pytest.mark.skipif(sys.platform != "linux", reason="tells containers apart by /proc")
@pytest.mark.parametrize("place", ELSEWHERE)
def test_another_machines_scratch_goes_only_when_all_of_it_is_old(tmp_path, place):
    process, scratch = start(tmp_path, ELSEWHERE[place])
    process.communicate()  # Its id now names no process here, as a remote one's would not.
    assert survives(scratch, idle_days=2)
    os.utime(scratch / "table")
    assert survives(scratch, idle_days=8, aged=[scratch])
    assert not survives(scratch, idle_days=8)


def test_a_draft_that_names_no_machine_goes_by_its_age(tmp_path):
    (draft := tmp_path / ".99999999-0123abcd.partial.csv").touch()
    assert survives(draft)
    assert not survives(draft, idle_days=8)
