"""Building features outside a training: a stored Run's again, or those that options ask for."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from kagglekit.errors import DataError
from kagglekit.features.fitted import is_outdated
from kagglekit.features.selection import Selection
from kagglekit.runs.problem import Problem
from kagglekit.runs.recipe import Recipe
from kagglekit.runs.run import Run
from kagglekit.storage.cache import Cache
from kagglekit.storage.libraries import core_libraries
from kagglekit.storage.locks import KeyedLocks
from kagglekit.training.data import TrainingData
from kagglekit.training.extra_rows import ExtraRows
from kagglekit.training.options import Options
from kagglekit.training.pseudo import PseudoLabels
from kagglekit.training.replay import Replay
from kagglekit.workspace.training_inputs import extra_rows_of, feature_steps
from kagglekit.workspace.workspace import Workspace


class Rebuilder:
    """Builds each Run's features once, and from the cache where it still holds them."""

    def __init__(self, workspace: Workspace, cache: Cache, scratch: Path) -> None:
        self._workspace, self._cache, self._scratch = workspace, cache, scratch
        self._built: dict[str, TrainingData] = {}
        self._building = KeyedLocks()

    def of_run(self, run: Run) -> TrainingData:
        with self._building[run.id]:
            if run.id not in self._built:
                self._built[run.id] = self._build(run)
        return self._built[run.id]

    def of_options(self, options: Options) -> TrainingData:
        workspace, problem = self._workspace, self._workspace.problem
        steps = tuple(feature_steps(workspace, problem, options))
        data = self._data(problem, Recipe(features=steps, selection=Selection.of(options)), None)
        data.check_selection(workspace.reporter.warn)
        return data

    def _build(self, run: Run) -> TrainingData:
        workspace, recipe = self._workspace, run.recipe
        rebuild = workspace.rebuild_advice(run)
        if run.parent:
            raise DataError(f"{run.label} is an update, and has no folds. Name {run.parent}.")
        workspace.store.verify(run, "code/")
        if is_outdated(recipe.features):
            raise DataError(
                f"{run.label} was made with an earlier version of the features. {rebuild}"
            )
        problem = workspace.problem_of(run)
        extra = extra_rows_of(workspace, lambda _: None, run, problem)
        if extra and extra.fingerprint != recipe.extra_fingerprint:
            raise DataError(f"Today's settings read {run.label}'s extra rows otherwise. {rebuild}")
        return self._data(problem, recipe, extra)

    def _data(self, problem: Problem, recipe: Recipe, extra: ExtraRows | None) -> TrainingData:
        # The cache's keys hold only the core's libraries, where a Run also lists its model's.
        recipe = replace(recipe, libraries=core_libraries())
        return TrainingData(problem, recipe, extra, self._cache, self._scratch)


@contextmanager
def rebuilding(workspace: Workspace) -> Iterator[Rebuilder]:
    with workspace.scratch() as scratch:
        yield Rebuilder(workspace, Cache(workspace.home / "cache", scratch), scratch)


@contextmanager
def replaying(workspace: Workspace, rebuilder: Rebuilder) -> Iterator[Replay]:
    with workspace.workers() as workers:
        yield Replay(workspace.store, rebuilder.of_run, workers)


def pseudo_labels(
    workspace: Workspace, problem: Problem, teacher: Run, cache: Cache, scratch: Path
) -> PseudoLabels:
    with (
        replaying(workspace, Rebuilder(workspace, cache, scratch)) as replay,
        workspace.reporter.stage(f"Labelling the test rows with {teacher.label}"),
    ):
        return PseudoLabels(problem, teacher, replay, cache, workspace.reporter.note)
