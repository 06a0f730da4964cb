"""Writes that leave either the whole result or nothing."""

import hashlib
import json
import os
import platform
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

_DRAFT = re.compile(r"\.(?:(?P<machine>[0-9a-f]{8})-)?(?P<pid>\d+)-[0-9a-f]{8}\.partial")
# Far longer than a running command goes without writing, or than two clocks differ.
_ABANDONED_SECONDS = 7 * 24 * 3600


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a path at which to make a file or folder; it becomes `path` if the block succeeds."""
    with _draft(path.parent, path.suffix) as draft:
        yield draft
        try:
            draft.replace(path)
        except OSError:
            # A folder's name stands for its content, so another command's finished one is as good.
            if not (draft.is_dir() and path.is_dir()):
                raise


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A temporary folder. If its command is killed, a later one removes it."""
    with _draft(parent, "") as folder:
        folder.mkdir()
        yield folder


def write_json(path: Path, value: Any) -> None:
    with atomic(path) as draft:
        draft.write_text(json.dumps(value, ensure_ascii=False), encoding="utf-8")


def _sweep(folder: Path) -> None:
    """Remove the drafts that killed commands left."""
    for path in folder.glob(".*.partial*"):
        with suppress(OSError):  # Its command has just finished it, or it is another user's.
            if (found := _DRAFT.match(path.name)) and _is_abandoned(path, found):
                _remove(path)


def _is_abandoned(draft: Path, owner: re.Match[str]) -> bool:
    if owner["machine"] != _machine():
        # A process id means nothing here, so only the draft's age can tell.
        cutoff = time.time() - _ABANDONED_SECONDS
        return all(each.lstat().st_mtime < cutoff for each in chain([draft], draft.rglob("*")))
    if int(owner["pid"]) == os.getpid():
        return False
    import psutil

    return not psutil.pid_exists(int(owner["pid"]))


@cache
def _machine() -> str:
    """The same for processes that see each other's ids. Containers may share a host name."""
    marks = [platform.node()]
    with suppress(OSError):  # Only Linux has these.
        marks.append(str(Path("/proc/self/ns/pid").readlink()))
        marks.append(Path("/proc/sys/kernel/random/boot_id").read_text(encoding="ascii"))
    return hashlib.sha256(repr(marks).encode()).hexdigest()[:8]


@contextmanager
def _draft(folder: Path, ending: str) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    _sweep(folder)
    draft = folder / f".{_machine()}-{os.getpid()}-{uuid.uuid4().hex[:8]}.partial{ending}"
    try:
        yield draft
    finally:
        _remove(draft)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
