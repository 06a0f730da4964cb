"""Worker processes, so that a model that crashes costs only its own Run."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from typing import Any

from kagglekit.errors import ModelError
from kagglekit.execution.jobs import Job, Progress
from kagglekit.execution.serve import kill_children
from kagglekit.execution.source import ModelSource
from kagglekit.storage.objects import pack


class Worker:
    """One process, which runs the jobs of one family of models in turn."""

    def __init__(self, family: str) -> None:
        self.family = family
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the process)
        self._unanswered = 0
        # Not multiprocessing, which runs a user's script again and can't start under Dask.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "kagglekit.execution.serve", str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,
        )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def send(self, job: Job) -> None:
        assert self._process.stdin
        # Packed twice, so that a parameter that can't be unpacked there does not break the pipe.
        packed = pickle.dumps(pack(job))
        self._unanswered += 1
        with suppress(OSError, ValueError):  # A dead worker shows when its answer is read.
            self._process.stdin.write(packed)
            self._process.stdin.flush()

    def run(self, job: Job, progress: Progress) -> Any:
        assert self._process.stdout
        self.send(job)
        while self._unanswered:
            try:
                kind, value = pickle.load(self._process.stdout)
            except (EOFError, ValueError, pickle.UnpicklingError):
                kind, value = "failed", self._death()
                break
            if kind == "progress":
                progress(*value)
            else:
                self._unanswered -= 1
        if kind == "disk":
            raise value
        if kind == "raised":
            value = f"it raised {value}. Check its parameters and code, or choose another model."
        if kind != "done":
            raise ModelError(f"Model {job.source.name}: {value}")
        return value

    def kill(self) -> None:
        if self.alive:
            kill_children(self._process.pid)
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.kill()
        for stream in (self._process.stdin, self._process.stdout, self._log):
            assert stream
            with suppress(OSError):
                stream.close()

    def _death(self) -> str:
        code = self._process.wait()
        cause = f"signal {-code}, {signal.strsignal(-code)}" if code < 0 else f"exit code {code}"
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 300))
        words = self._log.read().decode(errors="replace").strip().splitlines()[-1:]
        advice = "It may have run out of memory. " if code == -9 else ""
        last = f" Its last words: {words[0]}" if words else ""
        return f"its process died ({cause}). {advice}Try other parameters or another model.{last}"


class Workers:
    """This machine's workers. `run` blocks, and may be called from several threads."""

    def __init__(self) -> None:
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._lock = threading.Lock()
        self._stopped = False

    def warm(self, source: ModelSource, count: int = 1) -> None:
        """Start loading a model's libraries now, while the command reads its data."""
        for _ in range(count):
            worker = Worker(source.family)
            worker.send(Job(source, {}))
            self._idle.append(worker)

    def run(self, job: Job, progress: Progress = lambda share, note: None) -> Any:
        worker = self._take(job.source.family)
        try:
            return worker.run(job, progress)
        finally:
            with self._lock:
                self._busy.remove(worker)
                if worker.alive:
                    self._idle.insert(0, worker)
                else:
                    worker.close()

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            for worker in self._busy:
                worker.kill()

    def resume(self) -> None:
        self._stopped = False

    def close(self) -> None:
        self.stop()
        with self._lock:
            while self._idle:
                self._idle.pop().close()

    def _take(self, family: str) -> Worker:
        with self._lock:
            if self._stopped:
                raise ModelError("The work was stopped.")
            worker = next((each for each in self._idle if each.family == family), None)
            if worker:
                self._idle.remove(worker)
            else:
                worker = Worker(family)
            self._busy.add(worker)
            return worker
