"""The worker process: reads jobs on stdin, and answers on what was stdout."""

import gc
import os
import pickle
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from kagglekit.errors import KagglekitError, ModelError, ModelUnavailable, not_installed
from kagglekit.execution.disk import disk_fault_behind
from kagglekit.execution.logs import Outcome
from kagglekit.execution.source import ModelSource
from kagglekit.extensions import explain

_OPTIONAL_LIBRARIES = ("xgboost", "catboost")


def main() -> None:
    jobs, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Whatever a library prints or reads, even from C, must not touch the two pipes.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    threading.Thread(target=_end_with, args=[int(sys.argv[1])], daemon=True).start()
    lock = threading.Lock()

    def answer(kind: str, value: object) -> None:
        with lock:
            answers.write(pickle.dumps((kind, value)))
            answers.flush()

    while jobs.peek():
        packed = pickle.load(jobs)
        try:
            job = pickle.loads(packed)
            answer("loading", True)
            _load(job.source)
            answer("loading", False)
            answer("done", Outcome(job.run(lambda share, note: answer("progress", (share, note)))))
        except (Exception, SystemExit) as error:
            answer("done", _failure(error))


@contextmanager
def _importing() -> Iterator[None]:
    """Imported modules are never garbage, so keep the collector from scanning them."""
    known = len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > known:
            gc.freeze()
        gc.enable()


@_importing()
def _load(source: ModelSource) -> None:
    try:
        source.load()
    except KagglekitError as error:
        raise ModelUnavailable(str(error)) from error.__cause__
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and error.name in _OPTIONAL_LIBRARIES:
            raise ModelUnavailable(not_installed(error.name)) from None
        hint = " On macOS, `brew install libomp`." if "libomp" in str(error) else ""
        raise ModelUnavailable(f"it failed to load, with {explain(error)}.{hint}") from error


def _failure(error: BaseException) -> Outcome:
    """Only our own classes of error cross the pipe: the command can't unpickle a plugin's."""
    trace = "".join(traceback.format_exception(error))
    if fault := disk_fault_behind(error):
        return Outcome(error=fault, output=trace)
    if not isinstance(error, KagglekitError):
        advice = "Check its parameters and code, or choose another model."
        return Outcome(error=ModelError(f"it raised {explain(error)}. {advice}"), output=trace)
    kind = ModelUnavailable if isinstance(error, ModelUnavailable) else ModelError
    # A plain refusal says all in its message.
    return Outcome(error=kind(str(error)), output=trace if error.__cause__ else "")


def kill_children(worker: int) -> None:
    """A model's own processes, such as joblib's, would outlive its worker and hold its pipes."""
    with suppress(psutil.Error):
        for child in psutil.Process(worker).children(recursive=True):
            with suppress(psutil.Error):
                child.kill()


def _end_with(command: int) -> None:
    """A killed command must not leave a fit running."""
    try:
        psutil.Process(command).wait()
    finally:
        kill_children(os.getpid())
        os._exit(1)


if __name__ == "__main__":
    main()
