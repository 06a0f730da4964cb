"""One competition in one workspace. Each part loads only when something needs it."""

from __future__ import annotations

import math
import os
import shlex
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kagglekit.contracts.adapter import Adapter, Tables
from kagglekit.data.settings import Settings, changes, load_settings, save_settings
from kagglekit.errors import DataError, listed
from kagglekit.extensions import blamed_on, is_reference, split_reference
from kagglekit.kaggle.info import saved_info
from kagglekit.progress import Reporter
from kagglekit.runs.ranking import ranked, too_good
from kagglekit.runs.run import ProblemInfo, Run
from kagglekit.runs.store import RunStore
from kagglekit.storage.digests import code_files, digest, file_digest
from kagglekit.storage.records import DamagedError, read_record, write_record
from kagglekit.workspace.adapters import adapter_of, name_of

if TYPE_CHECKING:
    from kagglekit.data.dataset import Dataset
    from kagglekit.runs.problem import Problem
    from kagglekit.validation.folds import Folds

Ask = Callable[[str, list[str]], str]


class Workspace:
    def __init__(
        self,
        competition: str | Adapter | type[Adapter],
        workspace: str | Path | None,
        data: Any,
        said: Settings,
        demo: bool | int,
        reporter: Reporter,
        ask: Ask | None,
    ) -> None:
        if demo and data is not None:
            raise DataError("--demo makes its own data. Leave out --demo or --data.")
        self.name, self.reporter = name_of(competition), reporter
        self._competition, self._data, self._said, self._ask = competition, data, said, ask
        self._named_root = workspace
        workspace = workspace or os.environ.get("KAGGLEKIT_WORKSPACE") or ".kagglekit"
        self.root = Path(workspace).expanduser().resolve()
        self.home = self.root / self.name / ("demo" if demo else "")
        self.downloads = self.home / "data"
        self.store = RunStore(self.home)
        self._clock_started = 0.0
        self._seen = ""
        self._resized = not isinstance(demo, bool)
        remembered = self._last_opened().get("demo_rows") or 0
        self.demo_rows = None if not demo else demo if self._resized else remembered
        """None for real data; 0 for the adapter's own demo size."""

    @cached_property
    def adapter(self) -> Adapter:
        return adapter_of(self._competition)

    @cached_property
    def tables(self) -> Tables:
        from kagglekit.workspace.sources import read_tables

        return read_tables(self, self.settings)

    @cached_property
    def settings(self) -> Settings:
        """What the competition file says, changed by what the user says now."""
        said = self._said
        if self._data is not None:
            from kagglekit.workspace.sources import keep_frames, with_data

            on_disk = isinstance(self._data, str | os.PathLike)
            path = Path(self._data) if on_disk else keep_frames(self._data, self.home)
            said = with_data(said, path, self.home)
        if said.metric and is_reference(said.metric):
            said = replace(said, metric="{}:{}".format(*split_reference(said.metric)))
        if said.fold_file:
            said = replace(said, fold_file=str(Path(said.fold_file).expanduser().resolve()))
        return load_settings(self._settings_file).updated(said)

    @cached_property
    def problem(self) -> Problem:
        """Read the data, settle what it means, freeze the folds, and remember all that."""
        from kagglekit.data.build import build_dataset
        from kagglekit.runs.problem import Problem

        tables, info = self.tables, saved_info(self.downloads)
        ask = self.ask if self._ask else None
        dataset, settings, decided = build_dataset(
            tables, self.adapter, self.settings, info.metric if info else None, ask
        )
        if tables.answers is not None and not (self.settings.metric or self.adapter.metric):
            # A practice sample is shaped for the metric, which the user has only now chosen.
            self.settings = replace(self.settings, metric=settings.metric)
            del self.tables
            return self.problem
        folds, folds_name, self.settings = self._frozen_folds(dataset, settings)
        problem = Problem.of(
            self.home,
            dataset,
            folds,
            folds_name,
            self.demo_rows is not None,
            tables.answers is not None,
        )
        self._remember(problem.info, [*decided, f"Split: {folds.description}."])
        # The text of a large competition takes more memory than all that is made from it.
        self._answers = tables.answers
        del self.tables
        # All of it is saved now, and an edit of the competition file must be able to undo it.
        self._data, self._said, self._resized = None, Settings(), False
        self._seen = self._edits()
        return problem

    @property
    def answers(self) -> Any:
        """A practice competition's sealed test labels; None for one that Kaggle scores."""
        return self.problem and self._answers

    @property
    def has_data(self) -> bool:
        """False once the files that the user named have gone; their Runs remain."""
        return not self.settings.data or (self.home / self.settings.data).exists()

    @property
    def was_opened(self) -> bool:
        return bool(self._last_opened())

    @property
    def info(self) -> ProblemInfo | None:
        """What today's Runs are scored on, without reading the data if nothing has changed."""
        last = self._last_opened()
        changed = self._data is not None or self._said != Settings() or self._resized
        if not changed and "problem" not in vars(self):
            if last and (last["made_from"] == self._edits() or not self.has_data):
                return ProblemInfo(**last["problem"])
            if not self._settings_file.exists() and not self.store.count():
                return None
        return self.problem.info

    @property
    def dataset(self) -> Dataset:
        """Today's data. While no file has changed, its snapshot is quicker to read."""
        from kagglekit.runs.problem import Problem

        info = self.info
        if info and "problem" not in vars(self):
            with suppress(DamagedError):
                return Problem.read(self.home, info).dataset
        return self.problem.dataset

    def problem_of(self, run: Run) -> Problem:
        """The data and folds as they were when the Run was made."""
        from kagglekit.runs.problem import Problem

        if "problem" in vars(self) and self.problem.info == run.problem:
            return self.problem
        return Problem.read(self.home, run.problem)

    def runs(self) -> list[Run]:
        """Those that rank together under today's settings, best first."""
        info = self.info
        return ranked([run for run in self.store.all() if info and run.problem.id == info.id])

    @staticmethod
    def contenders(runs: list[Run]) -> list[Run]:
        """Without suspect imports, and without the trials that a tuned Run stands for."""
        folded = {id for run in runs for id in run.stands_for}
        return [run for run in runs if run.id not in folded and not too_good(run, runs)]

    def find(self, run: str | Run) -> Run:
        if not isinstance(run, str | Run):
            raise DataError(f"A {type(run).__name__} is not a Run. Give a Run, its id or its name.")
        if run != "best":
            return self.store.find(run if isinstance(run, str) else run.id)
        runs = self.contenders(self.runs())
        for damage in self.store.damaged:
            self.reporter.warn(damage)
        if not runs:
            raise DataError(self.no_run_yet())
        return runs[0]

    def no_run_yet(self) -> str:
        where = "for today's data and settings" if self.store.count() else f"in {self.home} yet"
        demo = " Demo Runs show with --demo." * bool(RunStore(self.home / "demo").count())
        return f"There is no Run {where}. Make one with `{self.command('train')}`.{demo}"

    def command(self, verb: str, *words: object) -> str:
        """A command for this competition and workspace that can be pasted into a shell."""
        typed = isinstance(self._competition, str) and is_reference(self._competition)
        line = ["kagglekit", verb, self._competition if typed else self.name, *words]
        line += ["--demo"] * (self.demo_rows is not None)
        line += ["--workspace", self._named_root] * bool(self._named_root)
        return shlex.join(map(str, line))

    def ask(self, question: str, choices: list[str]) -> str:
        assert self._ask
        with self.waiting():
            return self._ask(question, choices)

    @property
    def can_ask(self) -> bool:
        return self._ask is not None

    def begin(self) -> None:
        """Start a call: set its clock going, and forget whatever was edited since the last."""
        self._clock_started = time.monotonic()
        if "problem" in vars(self):
            if self._seen == self._edits():
                return
            for change in changes(self.settings, load_settings(self._settings_file)):
                self.reporter.warn(f"Since the last call: {change}")
        for name in ("problem", "tables", "settings", "adapter"):
            vars(self).pop(name, None)

    def deadline(self, budget: float | None) -> float:
        return self._clock_started + (budget or math.inf)

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """No budget counts the time spent on the network and on prompts."""
        started = time.monotonic()
        try:
            yield
        finally:
            self._clock_started += time.monotonic() - started

    @property
    def _settings_file(self) -> Path:
        return self.home / "competition.toml"

    def _edits(self) -> str:
        """Changes with any file that `problem` was made from."""
        paths: list[Path] = []
        for named in (self.settings.data or self.downloads / "files", self.settings.fold_file):
            if named and (path := self.home / named).exists():
                paths += path.iterdir() if path.is_dir() else [path]
        for code in (self._competition, self.settings.metric):
            if isinstance(code, str) and is_reference(code):
                paths += code_files(split_reference(code)[0])
        stats = {path: path.stat() for path in paths if path.is_file()}
        files = sorted((path.name, stat.st_mtime_ns, stat.st_size) for path, stat in stats.items())
        return digest(files, self._settings_file.exists() and file_digest(self._settings_file))

    def _last_opened(self) -> dict[str, Any]:
        with suppress(DamagedError):
            return read_record(self.home / "opened.json", "")
        return {}

    def _frozen_folds(self, dataset: Dataset, settings: Settings) -> tuple[Folds, str, Settings]:
        from kagglekit.runs.problem import has_folds, read_folds, write_folds
        from kagglekit.validation.plan import plan_folds

        with blamed_on("The adapter's `groups`"):
            groups = self.adapter.groups(dataset.train)
        units = None if groups is None else zlib.crc32(groups.rank("dense").to_numpy().tobytes())
        file = self.home / (settings.fold_file or "")
        own = file.is_file() and file_digest(file)

        def name(settings: Settings) -> str:
            split = [settings.folds, settings.split, settings.split_by]
            return digest(dataset.fingerprint, units, split, own)[:16]

        if not has_folds(self.home, name(settings)):
            folds, settings = plan_folds(dataset, self.adapter, settings)
            if not has_folds(self.home, name(settings)):
                write_folds(self.home, name(settings), folds)
        return read_folds(self.home, name(settings)), name(settings), settings

    def _remember(self, info: ProblemInfo, decided: list[str]) -> None:
        saved, last = load_settings(self._settings_file), self._last_opened()
        opened = {"problem": asdict(info), "demo_rows": self.demo_rows}
        if last.get("problem") != opened["problem"]:
            for sentence in decided:
                self.reporter.note(sentence)
            self.reporter.note(f"To change any of this, edit {self._settings_file}")
        if self.settings != saved:
            for change in changes(saved, self.settings) if self._settings_file.exists() else []:
                self.reporter.warn(change)
            save_settings(self._settings_file, self.settings)
        before = last["problem"]["id"] if last else info.id
        others = self.store.all() if before != info.id else []
        if apart := [run.label for run in others if run.problem.id == before]:
            self.reporter.warn(
                f"The data, target, metric or folds changed, which sets apart {listed(apart)}. "
                "They can still be submitted, but don't rank or blend with new Runs."
            )
        if (opened := opened | {"made_from": self._edits()}) != last:
            write_record(self.home / "opened.json", opened)
