"""The rows of an update, checked and typed for each Run that is to learn from them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from kagglekit.data.conform import conform_labelled
from kagglekit.data.weights import short_name
from kagglekit.errors import DataError
from kagglekit.io.tables import read_table
from kagglekit.runs.problem import Problem
from kagglekit.runs.run import ProblemInfo, Run
from kagglekit.training.extra_rows import kept_extra_rows
from kagglekit.training.prediction.answering import Typed
from kagglekit.training.updates.new_rows import NewRows, extended
from kagglekit.wording import counted
from kagglekit.workspace.metrics import ready_to_score
from kagglekit.workspace.workspace import Workspace


class UpdateRows:
    """The new rows that a Run has not learnt yet, in the types of each Run that it is made from."""

    def __init__(self, workspace: Workspace, run: Run, source: Any) -> None:
        self._workspace, self._run = workspace, run
        self._problem = cache(self._load_problem)
        self._read = cache(self._read_rows)
        self._extended = cache(self._extend)
        dataset = self.problem_of(run).dataset
        names = [
            dataset.layout.id,
            *dataset.test.columns,
            *(t.name for t in dataset.layout.targets),
        ]
        self._table = read_table(source, list(dict.fromkeys(names)), workspace.reporter.warn)
        learnt = self._learnt(self._read(run.problem))
        if learnt.all():
            raise DataError(f"{run.label} has learnt from all these rows already. Give new ones.")
        if learnt.any():
            said = counted(int(learnt.sum()), "row")
            workspace.reporter.warn(f"{said} left out, which {run.label} has learnt from already.")
        self._kept = np.flatnonzero(~learnt)

    def problem_of(self, run: Run) -> Problem:
        return self._problem(run.problem)

    def of(self, run: Run) -> NewRows:
        return self._read(run.problem).take(self._kept)

    def typed(self, run: Run) -> Typed:
        new = self.of(run)
        return self.problem_of(run).dataset, new.ids, new.rows

    def extended(self, run: Run) -> Problem:
        return self._extended(run.problem)

    def notes(self) -> Iterator[str]:
        yield from self._run.notes if self._run.parent else ()
        dataset = self.problem_of(self._run).dataset
        if count := int(self.of(self._run).repeats(dataset.test, dataset.test_ids).sum()):
            yield (
                f"It has learnt the labels of {counted(count, 'test row')}, so a score on the test "
                "set says nothing about it."
            )

    def _load_problem(self, info: ProblemInfo) -> Problem:
        problem = self._workspace.problem_of(replace(self._run, problem=info))
        return ready_to_score(problem, self._workspace.check_metric)

    def _read_rows(self, info: ProblemInfo) -> NewRows:
        weight = self._workspace.settings.weight if info.weight else None
        if short_name(weight) != info.weight:
            raise DataError(
                f"{self._run.label} weights its rows by {info.weight}. Say so again with --weight."
            )
        return NewRows.read(self._problem(info).dataset, self._table, weight, self._workspace.weigh)

    def _extend(self, info: ProblemInfo) -> Problem:
        return extended(self._problem(info), self._read(info).take(self._kept))

    def _learnt(self, new: NewRows) -> np.ndarray:
        """Which new rows the Run was trained on already. Scoring those would flatter it."""
        store, dataset = self._workspace.store, self.problem_of(self._run).dataset
        learnt = new.repeats(dataset.train, dataset.train_ids)
        with_extra = {each.recipe.extra_fingerprint: each for each in store.with_needed(self._run)}
        for run in (each for key, each in with_extra.items() if key):
            for source in kept_extra_rows(store.folder(run.id), dataset.layout):
                learnt = learnt | new.repeats(conform_labelled(dataset, read_table(source))[1])
        return learnt
