"""One competition's workspace, as one command or call finds it."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kagglekit.contracts.adapter import Adapter, Tables
from kagglekit.data.settings import Settings, changes, load_settings, save_settings
from kagglekit.errors import DataError, listed
from kagglekit.execution.workers import Workers
from kagglekit.extensions import COMPETITIONS, is_reference, split_reference
from kagglekit.kaggle.info import saved_info
from kagglekit.metrics.descriptions import corrected_description
from kagglekit.progress import Reporter
from kagglekit.runs.ranking import contenders, ranked
from kagglekit.runs.run import ProblemInfo, Run
from kagglekit.runs.store import RunStore
from kagglekit.storage.atomic import scratch_folder
from kagglekit.storage.records import DamagedError
from kagglekit.user_code import Code
from kagglekit.wording import counted, number
from kagglekit.workspace.acceptance import Ask, accept, require_accepted
from kagglekit.workspace.adapters import adapter_of
from kagglekit.workspace.clock import Clock
from kagglekit.workspace.opened import Opened, inputs_fingerprint, settings_fingerprint
from kagglekit.workspace.request import Request

if TYPE_CHECKING:
    import numpy as np
    import polars as pl

    from kagglekit.data.dataset import Dataset
    from kagglekit.metrics.metric import Metric
    from kagglekit.runs.problem import Problem


class Workspace:
    """A competition's settings, data and Runs, loaded on demand and kept for one call only."""

    def __init__(
        self, request: Request, reporter: Reporter, ask: Ask | None, on_saved: Callable[[], None]
    ) -> None:
        """`on_saved` is called once the competition file holds the request's settings."""
        self._request, self.reporter, self._ask, self._on_saved = request, reporter, ask, on_saved
        self.name, self.root, self.home = request.name, request.root, request.home
        self.downloads, self.command = request.downloads, request.command
        self.store, self.clock = RunStore(self.home), Clock()
        self.logs = self.home / "logs"
        self._settings_file = self.home / "competition.toml"
        self._answers: Any = None
        self._last = Opened.read(self.home)
        self._last_info = self._last.problem if self._last else None
        remembered = (self._last and self._last.demo_rows) or 0
        self.demo_rows = remembered if request.demo is True else request.demo or None
        """None for real data; 0 for the adapter's own demo size."""

    @property
    def is_demo(self) -> bool:
        return self.demo_rows is not None

    @cached_property
    def adapter(self) -> Adapter:
        return adapter_of(self._request.competition)

    @cached_property
    def adapter_code(self) -> Code | None:
        """None where the competition has no adapter of its own."""
        named = self._request.competition
        is_name = isinstance(named, str) and not is_reference(named)
        return Code.of(self.name if is_name else named, COMPETITIONS)

    @property
    def settings(self) -> Settings:
        """What the competition file says, changed by what the user says now."""
        return load_settings(self._settings_file).updated(self._requested)

    @cached_property
    def problem(self) -> Problem:
        """Today's Problem: from its snapshot if nothing has changed, and else from the files."""
        if self._is_unchanged() and (self.is_demo or self.data_path.exists()):
            assert self._last
            with suppress(DamagedError):
                return self._stored(self._last.problem)
        return self.read()[0]

    @cached_property
    def info(self) -> ProblemInfo | None:
        """Today's Problem in brief, if possible without reading the data.

        None in a new workspace.
        """
        if self._last and (self._is_unchanged() or not self.has_data):
            return self._last.problem
        is_new = not (self._settings_file.exists() or self.store.count() or self._requested.given())
        return None if is_new and self._request.demo in (True, False) else self.problem.info

    @property
    def required_info(self) -> ProblemInfo:
        """As `info`, but a new workspace gets and reads its data."""
        return self.info or self.problem.info

    @property
    def dataset(self) -> Dataset:
        """Today's data, or the last that was read if the files have gone."""
        if self._last and not self.has_data:
            with suppress(DamagedError):
                return self._stored(self._last.problem).dataset
        return self.problem.dataset

    @property
    def answers(self) -> Any:
        """A practice competition's sealed test labels; None for one that Kaggle scores."""
        if self.problem.info.practice and self._answers is None:
            self._answers = self.tables().answers
        return self._answers

    @property
    def data_path(self) -> Path:
        return self.home / Path(self.settings.data or self.downloads / "files").expanduser()

    @property
    def has_data(self) -> bool:
        """False once the files that the user named have gone; their Runs remain."""
        return not self.settings.data or self.data_path.exists()

    @property
    def was_opened(self) -> bool:
        return self._last is not None

    @property
    def can_ask(self) -> bool:
        return self._ask is not None

    def ask(self, question: str, choices: list[str]) -> str:
        assert self._ask
        with self.clock.paused():
            return self._ask(question, choices)

    def scratch(self) -> AbstractContextManager[Path]:
        """A temporary folder in the workspace, since the system's is often held in memory."""
        return scratch_folder(self.home / "scratch")

    def workers(self) -> closing[Workers]:
        return closing(Workers(self.logs))

    def tables(self, settings: Settings | None = None) -> Tables:
        """The files as text, read anew: they take more memory than all that is made from them."""
        from kagglekit.workspace.sources import read_tables

        source = replace(self._request, demo=self.demo_rows or self._request.demo)
        return read_tables(
            source, self.adapter, settings or self.settings, self.metric, self.reporter, self.clock
        )

    def read(self) -> tuple[Problem, Tables]:
        """Read the files, settle what they mean, freeze the folds, and remember all that."""
        from kagglekit.data.build import build_dataset
        from kagglekit.runs.migrations import with_released_fingerprint
        from kagglekit.runs.problem import Problem
        from kagglekit.validation.forecast_notes import forecast_notes
        from kagglekit.workspace.frozen_folds import frozen_folds

        settings, ask = self.settings, self.ask if self._ask else None
        # Before the reading, so that an edit made meanwhile shows next time.
        inputs = self._inputs_fingerprint()
        while True:
            tables, info = self.tables(settings), saved_info(self.downloads)
            described = corrected_description(info.metric, self.adapter.slug) if info else None
            dataset, decided, notes = build_dataset(
                tables,
                self.adapter,
                settings,
                described,
                ask,
                self.metric,
                self.home / "sides",
                self.weigh,
            )
            if tables.answers is None or settings.metric or self.adapter.metric:
                break
            # A practice sample's columns depend on the metric that was just chosen: cut it again.
            settings = replace(settings, metric=decided.metric)
        # Save the metric as the user named it, even if a snapshot's copy of it was loaded.
        decided = replace(decided, metric=settings.metric or decided.metric)
        dataset = with_released_fingerprint(dataset, self.home, self._last_info)
        rows = len(dataset.train)
        dataset, folds, folds_name, decided = frozen_folds(
            self.home, dataset, self.adapter, decided
        )
        notes = [*notes, *forecast_notes(dataset, folds, decided, rows)]
        practice = tables.answers is not None
        problem = Problem.of(self.home, dataset, folds, folds_name, self.is_demo, practice)
        opened = Opened(problem.info, self.demo_rows, settings_fingerprint(decided), inputs)
        self._remember(opened, decided, [*notes, f"Split: {folds.description}."])
        self._answers = tables.answers
        return problem, tables

    def problem_of(self, run: Run) -> Problem:
        """The data and folds as they were when the Run was made."""
        return self._stored(run.problem)

    def metric(self, name: str) -> Metric:
        from kagglekit.workspace.metrics import current_metric

        return current_metric(name, self.home, self._last_info, self.check_metric)

    def check_metric(self, reference: str) -> None:
        """Raise unless this custom metric's code may run."""
        if reference != self.adapter.metric:
            self._check_code("metric", reference)

    def weigh(self, weight: str, rows: pl.DataFrame) -> np.ndarray:
        """The rows' weights. A function runs only if it is accepted."""
        from kagglekit.workspace.weights import kept_weights

        return kept_weights(self.home, partial(self._check_code, "weight"), weight, rows)

    def runs(self) -> list[Run]:
        """Those that rank together under today's settings, best first."""
        info = self.info
        return ranked([run for run in self.store.all() if info and run.problem.id == info.id])

    def find(self, run: str | Run) -> Run:
        if not isinstance(run, str | Run):
            raise DataError(f"A {type(run).__name__} is not a Run. Give a Run, its id or its name.")
        if run != "best":
            return self.store.find(run if isinstance(run, str) else run.id)
        runs = contenders(self.runs())
        for damage in self.store.damaged:
            self.reporter.warn(damage)
        if not runs:
            raise DataError(self.no_run_yet())
        self._warn_of_better_runs_set_apart(runs[0])
        return runs[0]

    def no_run_yet(self) -> str:
        where = "for today's data and settings" if self.store.count() else f"in {self.home} yet"
        demo = " Demo Runs show with --demo." if RunStore(self.home / "demo").count() else ""
        return f"There is no Run {where}. Make one with `{self.command('train')}`.{demo}"

    def rebuild_advice(self, run: Run) -> str:
        return f"Rebuild it: {self.command('train', '--like', run.id)}"

    @cached_property
    def _requested(self) -> Settings:
        """The request's settings, with paths that don't depend on the working directory."""
        given, data = self._request.settings, self._request.data
        if data is not None:
            from kagglekit.workspace.sources import keep_frames, with_data

            on_disk = isinstance(data, str | os.PathLike)
            given = with_data(
                given, Path(data) if on_disk else keep_frames(data, self.home), self.home
            )
        for setting in ("metric", "weight"):
            if is_reference(named := getattr(given, setting) or ""):
                whole: Any = "{}:{}".format(*split_reference(named))
                given = replace(given, **{setting: whole})
                accept(self._request, whole)
        if given.fold_file:
            given = replace(given, fold_file=str(Path(given.fold_file).expanduser().resolve()))
        return given

    def _check_code(self, setting: str, reference: str) -> None:
        if reference != getattr(self._requested, setting):
            ask = self.ask if self._ask else None
            require_accepted(self._request, reference, f"--{setting}", ask)

    def _inputs_fingerprint(self) -> str:
        adapter = self.adapter_code.fingerprint if self.adapter_code else ""
        return inputs_fingerprint(self.home, self.data_path, self.settings, adapter)

    def _is_unchanged(self) -> bool:
        if self._last is None:
            return False
        now = (self.demo_rows, settings_fingerprint(self.settings), self._inputs_fingerprint())
        if unchanged := now == (self._last.demo_rows, self._last.settings, self._last.inputs):
            self._on_saved()
        return unchanged

    def _stored(self, info: ProblemInfo) -> Problem:
        from kagglekit.runs.problem import Problem
        from kagglekit.workspace.metrics import stored_metric

        find_metric = partial(stored_metric, home=self.home, info=info, check=self.check_metric)
        return Problem.read(self.home, info, find_metric)

    def _remember(self, opened: Opened, settings: Settings, notes: list[str]) -> None:
        saved, before = load_settings(self._settings_file), self._last_info
        if before != opened.problem:
            for sentence in notes:
                self.reporter.note(sentence)
            self.reporter.note(f"To change any of this, edit {self._settings_file}")
        if settings != saved:
            for change in changes(saved, settings):
                self.reporter.warn(change)
            save_settings(self._settings_file, settings)
        self._on_saved()
        earlier = self.store.all() if before and before.id != opened.problem.id else []
        if apart := [run.label for run in earlier if before and run.problem.id == before.id]:
            self.reporter.warn(
                f"The data, target, weights, metric or folds changed, which sets apart "
                f"{listed(apart)}. They can still be submitted, but don't rank or blend with new "
                "Runs."
            )
        if opened != self._last:
            with suppress(OSError):  # It only saves time, and the workspace may be read-only.
                opened.write(self.home)

    def _warn_of_better_runs_set_apart(self, best: Run) -> None:
        alike = [
            run
            for run in self.store.all()
            if (run.metric, run.problem.weight) == (best.metric, best.problem.weight)
        ]
        better = [
            run
            for problem in {run.problem.id for run in alike} - {best.problem.id}
            for run in contenders([each for each in alike if each.problem.id == problem])
            if run.gain(run.local_score - best.local_score) > 0
        ]
        if better:
            top = max(better, key=lambda run: run.gain(run.local_score))
            self.reporter.warn(
                f"{best.label} ({number(best.local_score)}) is the best Run under today's settings "
                f"only. {counted(len(better), 'Run')} made on other data or folds scored better, "
                f"led by {top.label} ({number(top.local_score)} over {top.problem.split}). "
                "Name it to use it, or go back to its settings."
            )
