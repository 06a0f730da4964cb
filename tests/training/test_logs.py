"""What a worker's model prints and raises, and whose fault a failure is."""

import errno
import os
import re
import signal
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
from generated import competition, toy

from kagglekit.errors import ModelError, ModelUnavailable, WorkerDied
from kagglekit.execution.jobs import Job
from kagglekit.execution.logs import LOG_BYTES, LOG_FILES, Logs, Outcome
from kagglekit.execution.source import ModelSource
from kagglekit.execution.workers import Workers

PRIOR = ModelSource.find("prior")
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs signals, limits and /dev/full")


def calling(function, out=None):
    @dataclass(frozen=True)
    class CallJob(Job):
        call: Callable
        out: Path | None

        def run(self, progress):
            return self.call()

    return CallJob(PRIOR, {}, function, out)


@pytest.fixture
def workers(tmp_path):
    with closing(Workers(tmp_path / "logs")) as workers:
        yield workers


def failure(workers, job):
    with pytest.raises(ModelError) as caught:
        workers.run(job)
    named = re.search("Log: (.*)", str(caught.value))
    return caught.value, named and Path(named[1]).read_text(encoding="utf-8")


def test_output_and_traceback_are_in_the_log_that_the_message_names(workers):
    def fail():
        os.write(1, b"from C\n")
        raise ZeroDivisionError("no luck")

    workers.run(calling(lambda: print("größe 大")))
    error, log = failure(workers, calling(fail))
    assert type(error) is ModelError
    assert re.fullmatch(r"größe 大\s+from C\s+Traceback.*in fail.*no luck\s+", log, re.DOTALL)


def test_a_quiet_job_and_a_refusal_leave_no_log(tmp_path, workers):
    def refuse():
        raise ModelError("It needs classes.")

    assert workers.run(calling(lambda: 7)) == 7
    error, _ = failure(workers, calling(refuse))
    assert (type(error), str(error)) == (ModelError, "Model prior: It needs classes.")
    assert not (tmp_path / "logs").exists()


@linux
@pytest.mark.parametrize("name", ["SIGKILL", "SIGSEGV"])
def test_a_death_is_told_apart_and_the_next_job_runs(workers, name):
    def die():
        print("so far", end="")
        signal.raise_signal(getattr(signal, name))

    error, log = failure(workers, calling(die))
    assert type(error) is WorkerDied
    assert log.startswith("so far")
    assert ("in die" in log) == (name == "SIGSEGV")
    assert workers.run(calling(lambda: 7)) == 7


def test_a_worker_that_is_killed_while_idle_fails_no_job(workers):
    worker = psutil.Process(workers.run(calling(os.getpid)))
    worker.kill()
    worker.wait()
    assert workers.run(calling(lambda: 7)) == 7


@linux
def test_a_killed_worker_does_not_end_a_search(tmp_path):
    def die_once():
        with suppress(FileExistsError):
            (tmp_path / "died").mkdir()
            signal.raise_signal(signal.SIGKILL)

    tuned = competition(tmp_path).tune(toy("Calls"), 2, params={"call": die_once})
    assert (tmp_path / "died").exists()
    assert len(tuned.stands_for) == 2


def test_another_quota_is_no_full_disk(workers):
    def fail():
        raise RuntimeError("API quota exceeded")

    assert "API quota" in str(failure(workers, calling(fail))[0])


@pytest.mark.parametrize(
    "code", ["import no_such_library", "raise SystemExit(2)", "import os; os.abort()"]
)
def test_a_model_that_fails_to_load_is_unavailable(tmp_path, monkeypatch, workers, code):
    (tmp_path / "broken.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    workers.warm(source := ModelSource("broken", fingerprint="", entry="broken:Model"))
    error, log = failure(workers, Job(source, {}))
    assert type(error) is ModelUnavailable
    assert "broken.py" in log


@pytest.mark.parametrize("library", ["xgboost", "catboost"])
def test_a_missing_extra_gives_its_install_line(tmp_path, monkeypatch, workers, library):
    (tmp_path / "sitecustomize.py").write_text(f"import sys; sys.modules[{library!r}] = None")
    monkeypatch.syspath_prepend(tmp_path)
    error, log = failure(workers, Job(ModelSource.find(library), {}))
    assert type(error) is ModelUnavailable
    assert f"`pip install {library}`" in str(error)
    assert log is None


def test_logs_stay_within_bounds_and_keep_the_newest(tmp_path, workers):
    workers.run(calling(lambda: print("x" * 3 * LOG_BYTES, "end")))
    [log] = (tmp_path / "logs").iterdir()
    assert log.stat().st_size < LOG_BYTES + 100
    assert re.fullmatch(r"\[.* left out\]\sx+ end\s+", log.read_text())
    for number in range(LOG_FILES + 5):
        Logs(log.parent).unwrap(Outcome(output=str(number)), PRIOR)
    kept = [each.read_text() for each in log.parent.iterdir()]
    assert len(kept) == LOG_FILES
    assert str(LOG_FILES + 4) in kept
    assert not log.exists()


def test_a_folder_that_takes_no_log_fails_no_job(tmp_path):
    (tmp_path / "file").touch()
    assert Logs(tmp_path / "file/logs").unwrap(Outcome(7, output="text"), PRIOR) == 7


@linux
def test_a_full_disk_is_never_the_models_fault(workers):
    def with_numpy():
        import numpy as np

        np.zeros(100_000).tofile("/dev/full")

    def with_hdf5():
        import h5py

        with h5py.File("/dev/full", "w") as file:
            file["weights"] = list(range(100_000))

    def wrapped():
        try:
            Path("/dev/full").write_text("weights")
        except OSError as error:
            raise ModelError("Saving failed.") from error

    for write in (with_numpy, with_hdf5, wrapped):
        with pytest.raises(OSError, match="No space") as caught:
            workers.run(calling(write))
        assert caught.value.errno == errno.ENOSPC


@linux
def test_a_failure_that_gives_no_reason_is_put_down_to_a_disk_that_is_full(
    tmp_path, workers, monkeypatch
):
    def fail():
        raise RuntimeError("Model file is not available for writes")

    job = calling(fail, tmp_path / "fit")
    assert type(failure(workers, job)[0]) is ModelError
    monkeypatch.setattr("tempfile.TemporaryFile", lambda dir: Path("/dev/full").open("wb"))  # noqa: SIM115
    with pytest.raises(OSError, match="No space") as caught:
        workers.run(job)
    assert (caught.value.errno, caught.value.filename) == (errno.ENOSPC, str(tmp_path))
