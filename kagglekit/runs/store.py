"""The Runs of one competition, a folder each."""

import shutil
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from kagglekit.errors import DataError, listed, nearest
from kagglekit.runs.run import ProblemInfo, Run
from kagglekit.storage.records import DamagedError, intact, read_record, write_record

Predictions = tuple[np.ndarray, ...]
Part = Literal["oof", "test"]

_REMEDY = "Delete its folder, or repeat the command that made this Run."


class RunStore:
    def __init__(self, home: Path) -> None:
        self._runs = home / "runs"
        self._unfinished = home / "unfinished"
        self.damaged: list[str] = []
        """What the last `all` had to pass over."""

    def folder(self, run_id: str) -> Path:
        return self._runs / run_id

    def all(self) -> list[Run]:
        """Oldest first."""
        runs, self.damaged = [], []
        for folder in self._runs.glob("*-*"):
            try:
                runs.append(self.read(folder.name))
            except DamagedError as error:
                self.damaged.append(str(error))
        return sorted(runs, key=lambda run: run.created)

    def count(self) -> int:
        return len(list(self._runs.glob("*-*")))

    def read(self, run_id: str) -> Run:
        path = self.folder(run_id) / "run.json"
        fields = read_record(path, _REMEDY)
        with intact(path, _REMEDY):
            return Run(problem=ProblemInfo(**fields.pop("problem")), **fields)

    def find(self, wanted: str) -> Run:
        """By name, by id, or by a start of an id that only one Run has."""
        runs = self.all()
        exact = [run for run in runs if wanted in (run.name, run.id)]
        found = exact or [run for run in runs if wanted and run.id.startswith(wanted)]
        if len(found) > 1:
            raise DataError(f"{wanted!r} fits {listed(run.id for run in found)}. Name one of them.")
        if found:
            return found[0]
        if damaged := [message for message in self.damaged if wanted and wanted in message]:
            raise DamagedError(damaged[0])
        advice = nearest(wanted, [run.label for run in runs])
        raise DataError(f"There is no Run {wanted!r}. {advice} `leaderboard` lists them.")

    def predictions(self, run: Run, part: Part) -> Predictions:
        """One read-only array for each target. Rows outside the covered folds hold NaN."""
        self.verify(run, part)
        count = sum(name.startswith(part) for name in run.checksums)
        paths = [self.folder(run.id) / f"{part}-{number}.npy" for number in range(count)]
        return tuple(np.asarray(np.load(path, mmap_mode="r")) for path in paths)

    def verify(self, run: Run, start: str = "") -> None:
        """Check the Run's files, or those whose names have this start."""
        for name, checksum in run.checksums.items():
            if name.startswith(start):
                with intact(path := self.folder(run.id) / name, _REMEDY):
                    if _checksum(path) != checksum:
                        raise ValueError("its checksum differs")

    def whole(self, run_id: str) -> Run | None:
        """The Run, if it is stored and undamaged."""
        try:
            self.verify(run := self.read(run_id))
        except DamagedError:
            return None
        return run

    @contextmanager
    def drafting(self, run_id: str, say: Callable[[str], None] | None = None) -> Iterator[Path]:
        """The folder where a Run grows. It outlives a kill; a second command waits its turn."""
        lock = self._lock(run_id)
        try:
            held = lock.acquire(blocking=False)
        except TimeoutError:
            if say:
                say(f"Another command is making {run_id}. Waiting for it.")
            held = lock.acquire()
        with held:
            (draft := self._unfinished / run_id).mkdir(exist_ok=True)
            try:
                yield draft
            finally:
                if draft.is_dir() and not any(path.is_file() for path in draft.rglob("*")):
                    shutil.rmtree(draft)

    def publish(self, draft: Path, run: Run, oof: Predictions, test: Predictions) -> Run:
        for part, arrays in (("oof", oof), ("test", test)):
            for number, array in enumerate(arrays):
                np.save(draft / f"{part}-{number}.npy", np.ascontiguousarray(array))
        # Each fit's own predictions serve only to resume, so they go once the Run is safe.
        spent = {path.relative_to(draft) for path in draft.glob("fits/*/*.npy")}
        files = {path.relative_to(draft) for path in draft.rglob("*") if path.is_file()}
        kept = [
            name for name in files - spent if name.suffix != ".pyc" and name != Path("run.json")
        ]
        run = replace(
            run, checksums={name.as_posix(): _checksum(draft / name) for name in sorted(kept)}
        )
        write_record(draft / "run.json", asdict(run))
        self._runs.mkdir(exist_ok=True)
        shutil.rmtree(self.folder(run.id), ignore_errors=True)  # Only a damaged one can be there.
        draft.rename(self.folder(run.id))
        for name in spent:
            (self.folder(run.id) / name).unlink()
        return run

    def update(self, run: Run, **changes: Any) -> Run:
        with self._lock("records"):
            run = replace(self.read(run.id), **changes)
            write_record(self.folder(run.id) / "run.json", asdict(run))
        return run

    def rename(self, run: Run, name: str) -> Run:
        """Give the name to this Run; one that had it keeps its id."""
        runs = self.all()
        if any(other.id == name for other in runs if other.id != run.id):
            raise DataError(f"{name} is another Run's id. Choose another name.")
        for other in runs:
            if other.name == name and other.id != run.id:
                self.update(other, name=None)
        return self.update(run, name=name)

    def size(self, run: Run) -> int:
        files = self.folder(run.id).rglob("*")
        return sum(path.stat().st_size for path in files if path.is_file())

    def remove(self, runs: Sequence[Run]) -> list[Run]:
        """Those Runs, and the trials that they stand for and no remaining Run needs."""
        named = {run.id for run in runs}
        with self._lock("records"):
            stored = self.all()
            trials = {id for run in runs for id in run.stands_for} - named
            staying = [run for run in stored if run.id not in named | trials]
            for other in staying:
                if needed := named & other.members.keys():
                    raise DataError(
                        f"{other.label} is made from {listed(sorted(needed))}, so nothing was "
                        f"removed. Remove {other.label} too, or keep them."
                    )
            for run in reversed(stored):
                if run in staying:
                    staying += [each for each in stored if each.id in run.members]
            leaving = [run for run in reversed(stored) if run not in staying]
            for run in leaving:
                # Moved out first, so that a kill can't leave half a Run among the whole ones.
                shutil.rmtree(doomed := self._unfinished / "removed", ignore_errors=True)
                self.folder(run.id).rename(doomed)
                shutil.rmtree(doomed)
        return leaving

    def _lock(self, name: str) -> Any:
        from filelock import FileLock

        self._unfinished.mkdir(parents=True, exist_ok=True)
        return FileLock(self._unfinished / f"{name}.lock")


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
