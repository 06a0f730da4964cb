"""Files written for the user. Only what kagglekit wrote itself is overwritten unasked."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from kagglekit.errors import DataError
from kagglekit.runs.run import Run
from kagglekit.storage.atomic import atomic
from kagglekit.storage.digests import file_digest
from kagglekit.storage.records import DamagedError, read_record, write_record
from kagglekit.workspace.workspace import Workspace


def writable_path(workspace: Workspace, out: str | Path, force: bool) -> Path:
    """The resolved path, or an error if it must not be overwritten. Call it before long work."""
    path = Path(out).expanduser().resolve()
    if path.is_dir():
        raise DataError(f"{path} is a folder. Name a file.")
    if not path.exists():
        return path
    from kagglekit.data.practice import PRACTICE_FILES

    ours = _is_ours(workspace, path)
    # Of our own files beside the data, only `split`'s are data; test-predictions.csv is not.
    like_data = not ours and re.match("train|test|sample", path.name.lower())
    data = workspace.data_path
    if path == data or (path.parent == data and (like_data or path.name in PRACTICE_FILES)):
        raise DataError(f"{path} is the competition's data. Name another file.")
    if not (ours or force):
        raise DataError(
            f"{path} exists, and kagglekit did not write it. Name another file, or overwrite "
            "it with --force."
        )
    return path


@contextmanager
def writing(workspace: Workspace, path: Path, run: Run | None = None) -> Iterator[Path]:
    """As `atomic`, and records that kagglekit wrote the file, and from which Run."""
    with atomic(path) as draft:
        yield draft
        note = workspace.home / "written" / f"{file_digest(draft)}.json"
        write_record(note, {"run": run and run.id, "practice": bool(run and run.problem.practice)})


def save_table(workspace: Workspace, table: Any, path: Path, run: Run | None = None) -> None:
    from kagglekit.submission.writer import write_table

    with writing(workspace, path, run) as draft:
        write_table(draft, table)


def run_behind(workspace: Workspace, path: Path) -> Run | None:
    """The Run whose submission has this very content, if it is still stored."""
    with suppress(DamagedError):
        note = read_record(workspace.home / "written" / f"{file_digest(path)}.json", "")
        return workspace.store.read(note["run"]) if note["run"] else None
    return None


def is_from_demo(workspace: Workspace, path: Path) -> bool:
    return any(workspace.root.glob(f"*/demo/written/{file_digest(path)}.json"))


def is_from_practice(workspace: Workspace, path: Path) -> bool:
    for note in workspace.root.glob(f"*/written/{file_digest(path)}.json"):
        with suppress(DamagedError):
            if read_record(note, "").get("practice"):
                return True
    return False


def _is_ours(workspace: Workspace, path: Path) -> bool:
    note = f"written/{file_digest(path)}.json"
    return any(any(workspace.root.glob(pattern)) for pattern in (f"*/{note}", f"*/demo/{note}"))
