"""Worker processes, so that a model that crashes costs only its own Run."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil

from kagglekit.errors import ModelError, ModelUnavailable, WorkerDied
from kagglekit.execution.disk import disk_fault_at
from kagglekit.execution.jobs import FitJob, Job, Progress, no_progress
from kagglekit.execution.logs import FIT_LOG, LOG_BYTES, Logs, Outcome
from kagglekit.execution.machines import bytes_per_core
from kagglekit.execution.serve import kill_children
from kagglekit.execution.source import ModelSource
from kagglekit.models.optional_imports import SERVED_PACKAGE
from kagglekit.resources import cores, memory
from kagglekit.storage.folders import size_of
from kagglekit.storage.objects import pack

# Unbuffered and with the fault handler, so that a crash leaves its output and its stack.
_SERVE = ["-P", "-u", "-X", "faulthandler", "-m", "kagglekit.execution.serve"]
_SECONDS_BETWEEN_CHECKS = 0.1


class Worker:
    """One process, which runs the jobs of one package's models in turn."""

    def __init__(self, package: str) -> None:
        self.package = package
        self._output = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115 (see `close`)
        self._unanswered = 0
        self._killed = False
        paths = os.pathsep.join(map(os.path.abspath, sys.path))
        settings = {
            "PYTHONPATH": paths,
            "PYTHONIOENCODING": "utf-8:backslashreplace",
            SERVED_PACKAGE: package,
        }
        # Not multiprocessing, which runs a user's script again and can't start under Dask.
        self._process = subprocess.Popen(
            [sys.executable, *_SERVE, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._output,
            env={**os.environ, **settings},
            start_new_session=True,
        )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    @property
    def resident_bytes(self) -> int:
        try:
            return psutil.Process(self._process.pid).memory_info().rss
        except psutil.NoSuchProcess:
            return 0

    def send(self, job: Job) -> None:
        assert self._process.stdin
        # Pickled twice, so that the worker reads the whole message even if the job fails to load.
        packed = pickle.dumps(pack(job))
        self._unanswered += 1
        with suppress(OSError, ValueError):  # A dead worker shows when its answer is read.
            self._process.stdin.write(packed)
            self._process.stdin.flush()

    def run(self, job: Job, progress: Progress) -> Outcome:
        assert self._process.stdout
        self.send(job)
        loading = False
        while self._unanswered:
            try:
                kind, value = pickle.load(self._process.stdout)
            except (EOFError, ValueError, pickle.UnpicklingError):
                return self._death(loading)
            if kind == "progress":
                progress(*value)
            elif kind == "loading":
                loading = value
            else:
                self._unanswered -= 1
        return replace(value, output=self._take_output() + value.output)

    def kill(self) -> None:
        self._killed = True
        if self.alive:
            kill_children(self._process.pid)
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.kill()
        for stream in (self._process.stdin, self._process.stdout, self._output):
            assert stream
            with suppress(OSError):
                stream.close()

    def _take_output(self) -> str:
        """What the process printed since the last call."""
        skipped = self._output.seek(max(0, self._output.seek(0, os.SEEK_END) - LOG_BYTES))
        text = self._output.read().decode(errors="replace")
        self._output.truncate(self._output.seek(0))
        return f"[{skipped:,} earlier bytes are left out]\n{text}" if skipped else text

    def _death(self, loading: bool) -> Outcome:
        code, output = self._process.wait(), self._take_output()
        if self._killed:
            return Outcome(error=ModelError("the work was stopped."), output=output)
        cause = f"signal {-code}, {signal.strsignal(-code)}" if code < 0 else f"exit code {code}"
        lines = output.partition("Fatal Python error")[0].strip().splitlines()
        last = f" It last printed: {lines[-1][-300:]}" if lines else ""
        # A kill comes from outside, so it says nothing against the model's library.
        from_outside = code in (-9, -15)
        if loading and not from_outside:
            message = f"it crashed while loading ({cause}). Reinstall its library.{last}"
            return Outcome(error=ModelUnavailable(message), output=output)
        advice = "It may have run out of memory. " if code == -9 else ""
        message = f"its process died ({cause}). {advice}Try other parameters or another model."
        return Outcome(error=WorkerDied(message + last), output=output)


class Workers:
    """This machine's workers. `run` blocks, and may be called from several threads."""

    def __init__(self, logs: Path | None = None) -> None:
        """`logs` is the folder in which to keep what models print, and their tracebacks."""
        self._logs = Logs(logs)
        self._idle: list[Worker] = []  # The one that was used last comes first.
        self._busy: set[Worker] = set()
        self._lock = threading.Lock()
        self._stopped = False
        self._table_bytes = 0
        self._closed = threading.Event()
        threading.Thread(target=self._watch_memory, args=[cores(), memory()], daemon=True).start()

    def warm(self, source: ModelSource, count: int = 1) -> None:
        """Start loading a model's libraries now, while the command reads its data."""
        for _ in range(count):
            worker = Worker(source.package)
            worker.send(Job(source, {}))
            with self._lock:
                self._idle.insert(0, worker)

    def run(self, job: Job, progress: Progress = no_progress) -> Any:
        return self._logs.unwrap(self.attempt(job, progress), job.source)

    def attempt(self, job: Job, progress: Progress = no_progress) -> Outcome:
        """As `run`, but a failure is returned, and no log is written."""
        if isinstance(job, FitJob):
            self._table_bytes = size_of(job.table)
        worker = self._take(job.source.package)
        try:
            outcome = worker.run(job, progress)
        finally:
            with self._lock:
                self._busy.remove(worker)
                if worker.alive:
                    self._idle.insert(0, worker)
                else:
                    worker.close()
        if isinstance(outcome.error, ModelError) and (out := getattr(job, "out", None)):
            return replace(outcome, error=disk_fault_at(out) or outcome.error)
        if isinstance(job, FitJob) and not outcome.error and outcome.output.strip():
            (job.out / FIT_LOG).write_bytes(outcome.output.encode(errors="backslashreplace"))
        return outcome

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            for worker in self._busy:
                worker.kill()

    def resume(self) -> None:
        self._stopped = False

    def close(self) -> None:
        self._closed.set()
        self.stop()
        with self._lock:
            while self._idle:
                self._idle.pop().close()

    def _watch_memory(self, count: int, total_bytes: int) -> None:
        """While the workers use too much memory, end the longest idle, but keep `count` in all."""
        while not self._closed.wait(_SECONDS_BETWEEN_CHECKS):
            allowance = min(count * bytes_per_core(self._table_bytes), total_bytes // 2)
            with self._lock:
                while self._idle and len(workers := [*self._busy, *self._idle]) > count:
                    if sum(each.resident_bytes for each in workers) <= allowance:
                        break
                    self._idle.pop().close()

    def _take(self, package: str) -> Worker:
        with self._lock:
            if self._stopped:
                raise ModelError("The work was stopped.")
            # The system may kill an idle worker to free memory, which is no fault of the next job.
            for dead in [each for each in self._idle if not each.alive]:
                self._idle.remove(dead)
                dead.close()
            worker = next((each for each in self._idle if each.package == package), None)
            if worker:
                self._idle.remove(worker)
            else:
                worker = Worker(package)
            self._busy.add(worker)
            return worker
