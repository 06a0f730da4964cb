"""Another workspace's Runs copied into this one. None of their code runs, and none is replaced."""

import re
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from kagglekit.errors import listed
from kagglekit.runs.problem import has_folds, read_folds, snapshot_folder, write_folds
from kagglekit.runs.run import ProblemInfo, Run
from kagglekit.runs.store import RunStore, as_record, from_record, write_run
from kagglekit.storage.atomic import atomic
from kagglekit.storage.digests import digest
from kagglekit.storage.records import DamagedError, read_record
from kagglekit.workspace.copying import Copier

# Their records name folders here, so such a name must not be a path.
_PLAIN = re.compile(r"\w[\w-]*")


class RunMerger:
    """Copies Runs in, each whole and after those that it needs, so a kill leaves none broken."""

    def __init__(
        self, home: Path, other: Path, copier: Copier, theirs: list[Run], is_demo: bool
    ) -> None:
        self._home, self._other, self._is_demo = home, other, is_demo
        self._store, self._copier = RunStore(home), copier
        self._waiting = {run.id: run for run in theirs}
        self._ours = {run.id: run for run in self._store.all()}
        self._labels = {"best", *self._ours, *(run.name for run in self._ours.values())}
        self._problems: dict[ProblemInfo, ProblemInfo] = {}
        self.ids: dict[str, str] = {}
        """For each of their Runs that is now here, its id in this workspace."""
        self.added: list[Run] = []
        self.present: list[Run] = []
        self.notes: list[str] = []
        self.left_out: list[str] = []

    def merge(self) -> None:
        while self._waiting:
            self._merge(self._waiting.pop(next(iter(self._waiting))))

    def _merge(self, run: Run) -> None:
        for id in [*run.recipe.members, *run.needs, *run.stands_for, run.recipe.pseudo]:
            if id in self._waiting:
                self._merge(self._waiting.pop(id))
        try:
            if run.problem.demo != self._is_demo:
                kind = "demo" if run.problem.demo else "real"
                raise DamagedError(f"it was made on {kind} data, unlike the Runs here.")
            if lacking := [id for id in run.needs if id not in self.ids and id not in self._ours]:
                raise DamagedError(f"it is made from {listed(lacking)}, which did not arrive.")
            self._take(run)
        except DamagedError as error:
            self.left_out.append(f"{run.label} is left out: {error}")

    def _take(self, run: Run) -> None:
        changed = {old: new for old, new in self.ids.items() if old != new}
        ours = from_record(_with_ids(as_record(run), changed), self._other / "runs" / run.id)
        # One recipe can predict differently on two machines. Theirs then gets a longer id.
        ids = [f"{run.id}-{digest(run.checksums, ours.needs)[:6]}"]
        if ours.needs == run.needs:
            ids.insert(0, run.id)
        for id in ids:
            if (same := self._ours.get(id)) and _is_same(same, run):
                self._add_labels(same, run)
                self.ids[run.id] = id
                return
            if not self._store.folder(id).exists():
                self._copy(run, replace(ours, id=id))
                self.ids[run.id] = id
                return
        raise DamagedError(f"{self._store.folder(id)} is damaged. Delete it, and merge again.")

    def _copy(self, theirs: Run, run: Run) -> None:
        source, final = self._other / "runs" / theirs.id, self._store.folder(run.id)
        if not _PLAIN.fullmatch(theirs.id) or not source.is_dir():
            raise DamagedError("its folder has been renamed. Name the folder by the Run's id.")
        fitted_on = run.fitted_on and self._problem(run.fitted_on)
        run = replace(run, problem=self._problem(run.problem), fitted_on=fitted_on)
        with atomic(final) as draft:
            found = self._copier.copy(source, draft, final)
            if spoilt := [name for name, each in run.checksums.items() if found.get(name) != each]:
                raise DamagedError(f"{listed(spoilt)} of its files differ from their checksums.")
            run = replace(run, name=self._free_name(theirs))
            write_run(draft, run)
        if run.id != theirs.id:
            self.notes.append(
                f"Their {theirs.id} is {run.id} here: a Run here has its id, or that of a Run "
                "that it is made from, with other predictions."
            )
        self._ours[run.id] = run
        self.added.append(run)

    def _add_labels(self, ours: Run, theirs: Run) -> None:
        """Take over a name or public score that only their copy of the Run has."""
        changes: dict[str, Any] = {}
        if ours.public_score is None and theirs.public_score is not None:
            changes["public_score"] = theirs.public_score
        if ours.name is None and theirs.name:
            changes["name"] = self._free_name(theirs)
        elif theirs.name not in (None, ours.name):
            self.notes.append(f"Their {theirs.name} is here already, as {ours.name}.")
        self.present.append(self._store.update(ours, **changes) if changes else ours)

    def _free_name(self, theirs: Run) -> str | None:
        if theirs.name is None:
            return None
        name = str(theirs.name)
        if name in self._labels:
            taken = self._labels | {run.name for run in self._waiting.values()}
            name = next(f"{name}-{n}" for n in count(2) if f"{name}-{n}" not in taken)
            self.notes.append(f"The name {theirs.name} is taken, so their {theirs.id} is {name}.")
        self._labels.add(name)
        return name

    def _problem(self, info: ProblemInfo) -> ProblemInfo:
        """Copy the data and folds that a Run was made on, and say where they now are."""
        if info not in self._problems:
            if not all(map(_PLAIN.fullmatch, (info.id, info.snapshot, info.folds))):
                raise DamagedError("its record names no snapshot or folds of its workspace.")
            if not (final := snapshot_folder(self._home, info)).exists():
                source = snapshot_folder(self._other, info)
                read_record(source / "dataset.json", "Ask for the whole workspace.")
                with atomic(final) as draft:
                    self._copier.copy(source, draft, final)
            self._problems[info] = replace(info, folds=self._folds(info))
        return self._problems[info]

    def _folds(self, info: ProblemInfo) -> str:
        name = info.folds
        if has_folds(self._home, name) and not has_folds(self._other, name):
            return name
        folds = read_folds(self._other, name)
        if has_folds(self._home, name):
            if read_folds(self._home, name).fingerprint == folds.fingerprint:
                return name
            name = folds.fingerprint[:16]
        if not has_folds(self._home, name):
            write_folds(self._home, name, folds)
            if name != info.folds:
                self.notes.append(
                    f"Their {info.split} have the same settings as folds here, but other rows. "
                    "Both are kept, and the folds here stay as they are."
                )
        return name


def _is_same(first: Run, second: Run) -> bool:
    """By the predictions that both have: an updated Run may not have its test ones yet."""
    pairs = [(first.checksums_of(part), second.checksums_of(part)) for part in ("oof", "test")]
    return first.problem.id == second.problem.id and all(a == b for a, b in pairs if a and b)


def _with_ids(record: Any, ids: dict[str, str]) -> Any:
    """With every mention of a Run by its new id."""
    if not ids:
        return record
    if isinstance(record, dict):
        return {ids.get(key, key): _with_ids(value, ids) for key, value in record.items()}
    if isinstance(record, list | tuple):
        return [_with_ids(each, ids) for each in record]
    return ids.get(record, record) if isinstance(record, str) else record
