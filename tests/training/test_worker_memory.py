"""Workers load only what they use, and idle ones give way to busy ones."""

import os
import sys
import time
from contextlib import closing

import psutil
import pytest
from generated import toy

from kagglekit import hidden_from
from kagglekit.execution import workers as pool
from kagglekit.execution.jobs import Job
from kagglekit.execution.source import ModelSource
from kagglekit.testing.samples import TASKS


@pytest.mark.parametrize("model", ["lightgbm", "xgboost"])
def test_a_boosters_worker_loads_nothing_heavy(model):
    class Modules(Job):
        def run(self, progress):
            assert "max_depth" in self.model().parameter_names(TASKS["binary"])
            return set(sys.modules)

    with closing(pool.Workers()) as workers:
        loaded = workers.run(Modules(ModelSource.find(model), {}))
    assert model in loaded
    assert not {"sklearn", "pandas", "scipy.stats", "polars"} & loaded


def test_packages_are_hidden_only_in_the_plugins_own_worker_and_only_for_a_while(
    tmp_path, monkeypatch
):
    for name in ("first_optional", "second_optional"):
        (tmp_path / f"{name}.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv(pool.SERVED_PACKAGE, "mine")
    with hidden_from("other", "first_optional"):
        __import__("first_optional")
    with hidden_from("mine", "first_optional", "second_optional"):
        __import__("first_optional")  # Already loaded, so there is nothing to save.
        with pytest.raises(ImportError):
            __import__("second_optional")
    __import__("second_optional")


def test_the_longest_idle_workers_end_when_memory_is_short_and_one_a_core_stays(monkeypatch):
    class Pid(Job):
        def run(self, progress):
            return os.getpid()

    monkeypatch.setattr(pool, "cores", lambda: 2)
    jobs = [Pid(ModelSource.find(toy(name)), {}) for name in ("Ridge", "Noisy", "Hasty")]
    with closing(pool.Workers()) as workers:
        pids = [workers.run(job) for job in jobs]
        time.sleep(0.25)
        assert workers.run(jobs[0]) == pids[0]
        oldest = psutil.Process(pids[1])
        monkeypatch.setattr(pool, "bytes_per_core", lambda table_bytes: 1)
        oldest.wait(timeout=60)
        assert [workers.run(job) for job in (jobs[0], jobs[2])] == [pids[0], pids[2]]
        assert workers.run(jobs[1]) not in pids
