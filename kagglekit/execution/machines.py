"""Where jobs run, and how many at once."""

from typing import Any, Protocol

from kagglekit.execution.jobs import Job, Progress
from kagglekit.execution.source import ModelSource
from kagglekit.resources import cores, memory

# A worker holds its libraries, and a few copies of its rows while it prepares them.
_WORKER_BYTES = 1 << 30
_TABLE_COPIES = 2


class Machines(Protocol):
    """This machine's workers, or a cluster's."""

    def warm(self, source: ModelSource, count: int = 1) -> None: ...

    def run(self, job: Job, progress: Progress = ...) -> Any: ...

    def stop(self) -> None: ...

    def resume(self) -> None: ...

    def close(self) -> None: ...


def local_slots(jobs: int, table_bytes: int = 0) -> int:
    """How many fits to run side by side. Separate fits scale far better than threads in one."""
    room = memory() * 2 // 3 // (_WORKER_BYTES + _TABLE_COPIES * table_bytes)
    return max(1, min(cores(), jobs, room))


def bytes_per_core(table_bytes: int) -> int:
    """The memory that workers may use, for each core, before idle ones are ended.

    A job on a small table has time to start them again, so it gets less.
    """
    return min(max(800_000_000, 400 * table_bytes), 2_000_000_000)
