"""What the last command found when it read the files, so that the next need not read them."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from kagglekit.data.settings import Settings
from kagglekit.extensions import is_reference
from kagglekit.runs.migrations import upgraded_problem
from kagglekit.runs.run import ProblemInfo
from kagglekit.storage.digests import code_digest, digest, loaded_digest
from kagglekit.storage.records import DamagedError, intact, read_record, write_record

# As many folders deep as `find_tables` looks.
_DEPTH = 3
_READING_CODE = ("kagglekit.io", "kagglekit.data", "kagglekit.validation")


@dataclass(frozen=True)
class Opened:
    """A Problem's record, and fingerprints of all that it was made from."""

    problem: ProblemInfo
    demo_rows: int | None
    settings: str = ""
    inputs: str = ""

    @classmethod
    def read(cls, home: Path) -> Self | None:
        with suppress(DamagedError), intact(path := home / "opened.json", ""):
            fields = read_record(path, "")
            if "basis" in fields:
                return cls(ProblemInfo(**upgraded_problem(fields["basis"])), fields["demo_rows"])
            return cls(ProblemInfo(**fields.pop("problem")), **fields)
        return None

    def write(self, home: Path) -> None:
        write_record(home / "opened.json", asdict(self))


def settings_fingerprint(settings: Settings) -> str:
    return digest(settings.given())


def inputs_fingerprint(home: Path, data: Path, settings: Settings, adapter: str) -> str:
    """Changes with any file or code that a Problem is made from. `adapter` is its fingerprint."""
    paths = [data, *([home / Path(settings.fold_file).expanduser()] if settings.fold_file else [])]
    files = sorted(each for path in paths for each in _file_states(path, home.parent, _DEPTH))
    named = [value for value in settings.given().values() if isinstance(value, str)]
    scripts = [Path(each.rpartition(":")[0]).expanduser() for each in filter(is_reference, named)]
    code = [code_digest(script) for script in scripts if script.is_file()]
    return digest(files, code, adapter, list(map(loaded_digest, _READING_CODE)))


def _file_states(path: Path, workspace: Path, depth: int) -> Iterator[tuple[str, int, int, int]]:
    """An edit can keep a file's size and modification time, but not its change time."""
    if path.is_file():
        stat = path.stat()
        yield str(path), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
    elif depth and path.is_dir() and os.access(path, os.R_OK):
        for entry in path.iterdir():
            if not entry.name.startswith(".") and entry != workspace:
                yield from _file_states(entry, workspace, depth - 1)
