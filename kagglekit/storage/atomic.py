"""Writes that leave either the whole result or nothing."""

import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_DRAFT = re.compile(r"\.(\d+)-[0-9a-f]{8}\.partial")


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
    with _draft(parent, "") as folder:
        folder.mkdir()
        yield folder


def write_json(path: Path, value: Any) -> None:
    with atomic(path) as draft:
        draft.write_text(json.dumps(value, ensure_ascii=False), encoding="utf-8")


def _sweep(folder: Path) -> None:
    """Remove the drafts that killed commands left."""
    for path in folder.glob(".*.partial*"):
        if (found := _DRAFT.match(path.name)) and int(found[1]) != os.getpid():
            import psutil

            if not psutil.pid_exists(int(found[1])):
                _remove(path)


@contextmanager
def _draft(folder: Path, ending: str) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    _sweep(folder)
    draft = folder / f".{os.getpid()}-{uuid.uuid4().hex[:8]}.partial{ending}"
    try:
        yield draft
    finally:
        _remove(draft)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
