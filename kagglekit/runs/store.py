"""The Runs of one competition, a folder each."""

import math
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from kagglekit.errors import DataError, listed, nearest
from kagglekit.runs.migrations import upgraded_run
from kagglekit.runs.ranking import superseded
from kagglekit.runs.recipe import Recipe
from kagglekit.runs.run import ProblemInfo, Run
from kagglekit.storage.atomic import atomic, scratch_folder
from kagglekit.storage.digests import digest
from kagglekit.storage.folders import checksum, files_in, size_of
from kagglekit.storage.records import DamagedError, intact, read_record, write_record

Predictions = tuple[np.ndarray, ...]
PredictedRows = Literal["oof", "test"]

_REMEDY = "Delete its folder, or repeat the command that made this Run."
# Not the hidden draft of a Run that `merge` is copying, or was when it was killed.
_FINISHED = "[!.]*-*"


class RunStore:
    """Finished Runs, and the drafts of those being made."""

    def __init__(self, home: Path) -> None:
        self._runs = home / "runs"
        self._unfinished = home / "unfinished"
        self._locks = home / "locks"
        self.damaged: list[str] = []
        """A message for each damaged Run that the last call of `all` skipped."""

    def folder(self, run_id: str) -> Path:
        return self._runs / run_id

    def all(self) -> list[Run]:
        """Oldest first."""
        runs, self.damaged = [], []
        for folder in self._runs.glob(_FINISHED):
            try:
                runs.append(self.read(folder.name))
            except DamagedError as error:
                self.damaged.append(str(error))
        return sorted(runs, key=lambda run: run.created)

    def count(self) -> int:
        return len(list(self._runs.glob(_FINISHED)))

    def read(self, run_id: str) -> Run:
        path = self.folder(run_id) / "run.json"
        fields = read_record(path, _REMEDY)
        with intact(path, _REMEDY):
            return from_record(upgraded_run(fields), path.parent)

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

    def with_needed(self, run: Run) -> list[Run]:
        """The Run, and all that it needs in order to predict, at any depth."""
        found = {run.id: run}
        for id in run.needs:
            found |= {each.id: each for each in self.with_needed(self.read(id))}
        return list(found.values())

    def predictions(self, run: Run, part: PredictedRows) -> Predictions:
        """One read-only array for each target. Rows outside the covered folds hold NaN."""
        self.verify(run, part)
        if not (count := len(run.checksums_of(part))):
            raise DataError(f"{run.label} has yet to predict the test rows. `submit --run` does.")
        paths = [self.folder(run.id) / f"{part}-{number}.npy" for number in range(count)]
        return tuple(np.asarray(np.load(path, mmap_mode="r")) for path in paths)

    def verify(self, run: Run, start: str = "") -> None:
        """Check the Run's files, or those whose names have this start."""
        for name, expected in run.checksums.items():
            if name.startswith(start):
                with intact(path := self.folder(run.id) / name, _REMEDY):
                    if checksum(path) != expected:
                        raise ValueError("its checksum differs")

    def whole(self, run_id: str) -> Run | None:
        """The Run, if it is stored and undamaged."""
        try:
            self.verify(run := self.read(run_id))
        except DamagedError:
            return None
        return run

    def reusable(self, run_id: str, seconds_allowed: float = math.inf) -> Run | None:
        """The Run of that id, or one of the same recipe whose deadline was nearly as generous."""
        under_deadline = sorted(folder.name for folder in self._runs.glob(f"{run_id}-*"))
        for run in filter(None, map(self.whole, [run_id, *under_deadline])):
            if had_the_time(run.seconds_allowed or math.inf, seconds_allowed):
                return run
        return None

    @contextmanager
    def drafting(self, run_id: str, say: Callable[[str], None] | None = None) -> Iterator[Path]:
        """The folder where a Run grows. It outlives a kill; a second command waits its turn."""
        lock = self.lock(run_id)
        try:
            held = lock.acquire(blocking=False)
        except TimeoutError:
            if say:
                say(f"Another command is making {run_id}. Waiting for it.")
            held = lock.acquire()
        with held:
            (draft := self._unfinished / run_id).mkdir(parents=True, exist_ok=True)
            try:
                yield draft
            finally:
                if draft.is_dir() and not files_in(draft):
                    shutil.rmtree(draft)

    def publish(self, draft: Path, run: Run, oof: Predictions, test: Predictions) -> Run:
        """Turn a draft into a finished Run."""
        for abandoned in draft.glob("fits/.*"):  # A fit that was cut off, as by a restart.
            shutil.rmtree(abandoned, ignore_errors=True)
        for part, arrays in (("oof", oof), ("test", test)):
            for number, array in enumerate(arrays):
                np.save(draft / f"{part}-{number}.npy", np.ascontiguousarray(array))
        # Each fit's own predictions serve only to resume, so they go once the Run is safe.
        spent = {path.relative_to(draft) for path in draft.glob("fits/*/*.npy")}
        files = {path.relative_to(draft) for path in files_in(draft)} - spent - {Path("run.json")}
        kept = sorted(name for name in files if name.suffix != ".pyc")
        run = replace(run, checksums={name.as_posix(): checksum(draft / name) for name in kept})
        run = replace(run, answers=run.answers or digest(run.checksums_of("test"))[:16])
        if run.seconds_allowed is not None:
            # Under a deadline the recipe does not settle the predictions, so they join the id.
            content = digest(run.checksums_of("oof"), run.checksums_of("test"))
            run = replace(run, id=f"{run.id}-{content[:6]}")
            if same := self.whole(run.id):
                shutil.rmtree(draft)
                return self.update(same, seconds_allowed=run.seconds_allowed)
        write_run(draft, run)
        self._runs.mkdir(exist_ok=True)
        shutil.rmtree(self.folder(run.id), ignore_errors=True)  # Only a damaged one can be there.
        draft.rename(self.folder(run.id))
        for name in spent:
            (self.folder(run.id) / name).unlink()
        return self.read(run.id)

    def update(self, run: Run, **changes: Any) -> Run:
        with self.lock("records"):
            run = replace(self.read(run.id), **changes)
            write_run(self.folder(run.id), run)
        return run

    def add_test(self, run: Run, test: Predictions) -> Run:
        """For a Run that was published without its test predictions."""
        checksums = dict(run.checksums)
        for number, array in enumerate(test):
            with atomic(path := self.folder(run.id) / f"test-{number}.npy") as draft:
                np.save(draft, np.ascontiguousarray(array))
            checksums[path.name] = checksum(path)
        return self.update(run, checksums=checksums)

    def named(self, run: Run, name: str | None) -> Run:
        """Give the name, if any, to this Run, and take it from any other that has it."""
        if name in (None, run.name):
            return run
        runs = self.all()
        if any(other.id == name for other in runs if other.id != run.id):
            raise DataError(f"{name} is another Run's id. Choose another name.")
        for other in runs:
            if other.name == name and other.id != run.id:
                self.update(other, name=None)
        return self.update(run, name=name)

    def size(self, run: Run) -> int:
        return size_of(self.folder(run.id))

    def remove(self, runs: Sequence[Run]) -> list[Run]:
        """Delete these Runs, and those of their trials that no remaining Run needs."""
        named = {run.id for run in runs}
        with self.lock("records"):
            stored = self.all()
            trials = ({id for run in runs for id in run.stands_for} & superseded(stored)) - named
            staying = [run for run in stored if run.id not in named | trials]
            for other in staying:
                if needed := named.intersection([*other.needs, other.recipe.pseudo]):
                    raise DataError(
                        f"{other.label} is made from {listed(sorted(needed))}, so nothing was "
                        f"removed. Remove {other.label} too, or keep them."
                    )
            for run in reversed(stored):  # Newest first, since a Run needs only older ones.
                if run in staying:
                    staying += [
                        each for each in stored if each.id in (*run.needs, run.recipe.pseudo)
                    ]
            leaving = [run for run in reversed(stored) if run not in staying]
            for run in leaving:
                # Moved out first, so that a kill can't leave half a Run among the whole ones.
                with scratch_folder(self._runs.parent / "scratch") as doomed:
                    self.folder(run.id).rename(doomed / run.id)
        return leaving

    def discard_unfinished(self) -> int:
        """Delete the drafts that no command is working on, and return their bytes."""
        freed = 0
        for draft in filter(Path.is_dir, self._unfinished.glob("*")):
            with suppress(TimeoutError), self.lock(draft.name).acquire(blocking=False):
                freed += size_of(draft)
                shutil.rmtree(draft)
        return freed

    def lock(self, name: str) -> Any:
        from filelock import FileLock

        self._locks.mkdir(parents=True, exist_ok=True)
        return FileLock(self._locks / name)


def had_the_time(seconds_then: float, seconds_now: float) -> bool:
    """Whether work that had `seconds_then` is worth reusing when it could have `seconds_now`."""
    return 1.5 * seconds_then >= seconds_now


def as_record(run: Run) -> dict[str, Any]:
    problems = {"problem": vars(run.problem), "fitted_on": run.fitted_on and vars(run.fitted_on)}
    return vars(run) | {"recipe": run.recipe.record()} | problems


def from_record(fields: dict[str, Any], folder: Path) -> Run:
    fields = fields | {"recipe": Recipe.from_record(fields["recipe"], folder)}
    fields["problem"] = ProblemInfo(**fields["problem"])
    fields["fitted_on"] = fields.get("fitted_on") and ProblemInfo(**fields["fitted_on"])
    return Run(**fields)


def write_run(folder: Path, run: Run) -> None:
    write_record(folder / "run.json", as_record(run))
