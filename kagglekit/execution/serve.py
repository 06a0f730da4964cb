"""The worker process: reads jobs on stdin, and answers on what was stdout."""

import errno
import os
import pickle
import sys
import threading
import traceback
from contextlib import suppress

import psutil

from kagglekit.errors import KagglekitError
from kagglekit.extensions import explain

_DISK_FAULTS = (errno.ENOSPC, errno.EROFS, errno.EFBIG)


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
            answer("done", job.run(lambda share, note: answer("progress", (share, note))))
        except KagglekitError as error:
            answer("failed", str(error))
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            if isinstance(error, OSError) and error.errno in _DISK_FAULTS:
                answer("disk", error)
            else:
                answer("raised", explain(error))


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
