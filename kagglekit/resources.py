"""The cores and memory that this process may use, which a container may limit."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

_MEMBERSHIPS = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")


def cores() -> int:
    from joblib import cpu_count

    return cpu_count()


def memory() -> int:
    """In bytes."""
    limits = [psutil.virtual_memory().total]
    for file in _memory_limit_files():
        with suppress(OSError, ValueError):  # No such file, or "max".
            limits.append(int(file.read_bytes()))
    return min(limits)


def _memory_limit_files() -> Iterator[Path]:
    """Those of this process's cgroups and of all above them, since each limit applies."""
    if not _MEMBERSHIPS.exists():
        return
    for line in _MEMBERSHIPS.read_text(encoding="utf-8").splitlines():
        _, controllers, path = line.split(":", 2)
        group = PurePosixPath(path.lstrip("/"))
        for each in (group, *group.parents):
            if not controllers:  # cgroup v2
                yield _CGROUPS / each / "memory.max"
            elif "memory" in controllers.split(","):
                yield _CGROUPS / "memory" / each / "memory.limit_in_bytes"
