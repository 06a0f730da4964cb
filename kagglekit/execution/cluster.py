"""The same jobs and plugin workers, on the workers of a Dask cluster."""

import shutil
import tempfile
import threading
import uuid
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path, PurePosixPath
from typing import Any

from kagglekit.errors import KagglekitError, ModelError, WorkerDied, not_installed
from kagglekit.execution.jobs import FitJob, Job, Progress, no_progress
from kagglekit.execution.logs import Logs, Outcome
from kagglekit.execution.source import ModelSource
from kagglekit.execution.workers import Workers
from kagglekit.storage.atomic import atomic
from kagglekit.storage.digests import code_files
from kagglekit.storage.folders import files_in

# A folder's files by relative path. Workers share no disk, so folders travel whole.
Files = dict[str, bytes]

_SECONDS_TO_WAIT = 30


class Cluster:
    """A Dask cluster's workers, used as `Workers` is."""

    def __init__(self, cluster: Any, logs: Path | None = None) -> None:
        """`cluster` is a scheduler's address or a Dask client. `logs` is a folder here."""
        try:
            from distributed import Client
        except ImportError as error:
            raise KagglekitError(f"A cluster needs Dask: {not_installed('distributed')}") from error
        self._logs = Logs(logs)
        self._borrowed = not isinstance(cluster, str)
        try:
            self._client = cluster if self._borrowed else Client(cluster, timeout=10)
            self._client.wait_for_workers(1, timeout=_SECONDS_TO_WAIT)
        except (OSError, ValueError) as error:
            raise KagglekitError(
                f"No Dask scheduler with a worker answers at {cluster} ({error}). Check the "
                "address, and start `dask scheduler` and at least one `dask worker`."
            ) from error
        self.slots = sum(self._client.nthreads().values())
        self._name = f"kagglekit-{uuid.uuid4().hex}"
        self._sent: dict[tuple[Path, ...], Any] = {}
        self._running: set[Any] = set()
        self._fits: Counter[str] = Counter()  # Under way, by worker's address.
        self._stopped = False
        self._lock = threading.Lock()

    def warm(self, source: ModelSource, count: int = 1) -> None:
        """Dask chooses the worker only when the job comes, so there is none to warm."""

    def run(self, job: Job, progress: Progress = no_progress) -> Any:
        from distributed import KilledWorker

        progress(0, "on the cluster")
        for _ in range(3):
            if self._stopped:
                raise ModelError("The work was stopped.")
            uploads = self._uploads(job)
            try:
                with self._least_busy_worker(isinstance(job, FitJob)) as workers:
                    outcome, out = self._result(job, uploads, workers)
            except (CancelledError, KilledWorker):  # The workers that held its uploads are gone.
                continue
            result = self._logs.unwrap(outcome, job.source)
            if isinstance(job, FitJob):
                _unpack(out, job.out)
            return result
        raise WorkerDied(f"Model {job.source.name}: Dask's workers keep dying. See their logs.")

    def stop(self) -> None:
        self._stopped = True
        self._client.cancel(list(self._running))
        self._client.run(_clear_up, self._name, on_error="ignore")

    def resume(self) -> None:
        self._stopped = False

    def close(self) -> None:
        self.stop()
        self._sent.clear()
        if not self._borrowed:
            self._client.close()

    @contextmanager
    def _least_busy_worker(self, occupies: bool) -> Iterator[list[str]]:
        """Left to itself, Dask queues jobs on the worker that holds their uploads."""
        threads = self._client.nthreads()
        with self._lock:
            chosen = sorted(threads, key=lambda worker: self._fits[worker] / threads[worker])[:1]
            counted = chosen if occupies else []
            self._fits.update(counted)
        try:
            yield chosen
        finally:
            with self._lock:
                self._fits.subtract(counted)

    def _result(
        self, job: Job, uploads: dict[str, Any], workers: list[str]
    ) -> tuple[Outcome, Files]:
        """The job's outcome and files. It runs on `workers`, or on another if they are gone."""
        placement = {"workers": workers, "allow_other_workers": True} if workers else {}
        future = self._client.submit(
            _run_remotely, job, self._name, uploads, pure=False, **placement
        )
        self._running.add(future)
        if self._stopped:  # While its uploads were on their way.
            future.cancel()
        try:
            return future.result()
        finally:
            self._running.discard(future)

    def _uploads(self, job: Job) -> dict[str, tuple[str, Any]]:
        """For each folder that the job reads, its name on the cluster and its content there."""
        uploads = {}
        for each in fields(job):
            if isinstance(folder := getattr(job, each.name), Path) and each.name != "out":
                uploads[each.name] = self._send(folder, files_in(folder))
        if script := job.source.script:
            uploads["script"] = self._send(script.parent, code_files(script))
        return uploads

    def _send(self, folder: Path, files: list[Path]) -> tuple[str, Any]:
        with self._lock:
            future = self._sent.get(tuple(files))
            if future is None or future.status != "finished":
                [future] = self._client.scatter([_pack(folder, files)], hash=False)
                self._sent[tuple(files)] = future
        return uuid.uuid5(uuid.NAMESPACE_URL, str(future.key)).hex, future


# On a Dask worker: each command's plugin workers and the folder of its uploads.
_commands: dict[str, tuple[Workers, Path]] = {}
_commands_lock = threading.Lock()


def _run_remotely(job: Job, command: str, uploads: dict[str, Any]) -> tuple[Outcome, Files]:
    with _commands_lock:
        if command not in _commands:
            _commands[command] = Workers(), Path(tempfile.mkdtemp(prefix="kagglekit-"))
        workers, home = _commands[command]
        for name, files in uploads.values():
            if not (home / name).exists():
                _unpack(files, home / name)
    moved: dict[str, Any] = {field: home / name for field, (name, _) in uploads.items()}
    if folder := moved.pop("script", None):
        script = PurePosixPath(job.source.file or "").name
        moved["source"] = replace(job.source, root=folder, file=script, original=None)
    out = home / uuid.uuid4().hex
    if isinstance(job, FitJob):
        moved["out"] = out
    try:
        outcome = workers.attempt(replace(job, **moved))
        return outcome, {} if outcome.error else _pack(out, files_in(out))
    finally:
        shutil.rmtree(out, ignore_errors=True)


def _clear_up(command: str) -> None:
    if command in _commands:
        workers, home = _commands.pop(command)
        workers.close()
        shutil.rmtree(home, ignore_errors=True)


def _pack(folder: Path, files: list[Path]) -> Files:
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def _unpack(files: Files, folder: Path) -> None:
    with atomic(folder) as draft:
        for name, content in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content)
