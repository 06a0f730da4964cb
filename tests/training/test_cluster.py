"""A real Dask scheduler and two worker processes, on loopback."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from distributed import Client, LocalCluster
from generated import competition, toy

from kagglekit import KagglekitError
from kagglekit.errors import WorkerDied
from kagglekit.execution.cluster import Cluster
from kagglekit.execution.jobs import Job
from kagglekit.execution.source import ModelSource


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and the worker processes by pid. Each has a folder of its own."""
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as scheduler:
        address, workers = scheduler.scheduler_address, []
        for name in "ab":
            (tmp_path / name).mkdir()
            command = [sys.executable, "-m", "distributed.cli.dask_worker", address]
            options = ["--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
            workers.append(subprocess.Popen([*command, *options], cwd=tmp_path / name))
        try:
            scheduler.wait_for_workers(2, timeout=120)
            yield address, {worker.pid: worker for worker in workers}
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setenv("TOY_LOG", str(path := tmp_path / "fits.log"))
    path.touch()
    return path


def test_a_cluster_gives_the_local_scores_and_outlives_a_worker(tmp_path, log, cluster):
    address, workers = cluster
    here, there = competition(tmp_path / "here"), competition(tmp_path / "there")
    assert (
        there.train("lightgbm", cluster=address).fold_scores == here.train("lightgbm").fold_scores
    )
    with Client(address) as client:
        tuned = there.tune(toy("Ridge"), 3, cluster=client)
        assert client.status == "running"
    assert {int(line.split()[1]) for line in log.read_text().splitlines()} == workers.keys()
    assert tuned.fold_scores == here.tune(toy("Ridge"), 3).fold_scores

    log.write_text("")
    with ThreadPoolExecutor() as pool:
        training = pool.submit(there.train, toy("Ridge"), params={"pause": 0.5}, cluster=address)
        while len(fits := log.read_text().splitlines()) < 3 and not training.done():
            time.sleep(0.01)
        workers[int(fits[-1].split()[1])].kill()
        run = training.result()
    assert len(log.read_text().splitlines()) > 5
    assert run.fold_scores == here.train(toy("Ridge")).fold_scores
    assert len(there.predict(run, tmp_path / "there/data/test.csv")) == 200


def test_a_failure_on_the_cluster_keeps_its_kind_and_its_log_comes_back(tmp_path):
    class Dies(Job):
        def run(self, progress):
            print("far away")
            os._exit(3)

    with (
        Client(n_workers=1, host="127.0.0.1", dashboard_address=None) as client,
        closing(Cluster(client, tmp_path)) as machines,
        pytest.raises(WorkerDied) as caught,
    ):
        machines.run(Dies(ModelSource.find("prior"), {}))
    [log] = tmp_path.glob("*.log")
    assert str(log) in str(caught.value)
    assert "far away" in log.read_text()


def test_an_address_that_is_none_is_named(tmp_path):
    with pytest.raises(KagglekitError, match="No Dask scheduler"):
        competition(tmp_path).train("prior", cluster="nonsense://127.0.0.1:1")


def test_a_search_gives_a_fit_to_every_worker_at_once(tmp_path):
    """A trial of two folds fills half the workers. No fit ends until all four hold one."""
    (arrived := tmp_path / "arrived").mkdir()

    def meet():
        (arrived / str(os.getpid())).touch()
        patience = time.monotonic() + 60
        while len(list(arrived.iterdir())) < 4:
            assert time.monotonic() < patience
            time.sleep(0.02)

    options = {"threads_per_worker": 1, "processes": False, "dashboard_address": None}
    with Client(n_workers=4, protocol="tcp://", host="127.0.0.1", **options) as client:
        tuned = competition(tmp_path, folds=2).tune(
            toy("Calls"), 2, params={"call": meet}, cluster=client
        )
    assert len(tuned.stands_for) == 2
