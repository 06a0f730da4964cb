"""`--pseudo`: the test rows join each fold, labelled by the fits of a Run that left that fold out.

A Run's own test predictions are the mean of all its fits, and so have seen every label.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from kagglekit.blending.blend import apply_blend
from kagglekit.blending.combining import needed
from kagglekit.blending.deadline import Deadline
from kagglekit.blending.fitting import Fitter
from kagglekit.data.layout import Layout
from kagglekit.errors import DataError, listed
from kagglekit.execution.fold_data import SoftLabels
from kagglekit.execution.machines import local_slots
from kagglekit.runs.problem import Problem
from kagglekit.runs.run import Run
from kagglekit.runs.store import Predictions
from kagglekit.storage.cache import Cache
from kagglekit.storage.digests import digest
from kagglekit.training.replay import Replay
from kagglekit.training.scoring import winner_without
from kagglekit.training.targets import to_training

_VERSION = 1
_LIKELIEST = 2
_LEAST_WEIGHT = 1e-4


class PseudoLabels:
    """Each fit's soft labels from the `teacher`, in a folder for the workers."""

    def __init__(
        self,
        problem: Problem,
        teacher: Run,
        replay: Replay,
        cache: Cache,
        say: Callable[[str], None],
    ) -> None:
        _check_suits(problem)
        self._problem, self.teacher, self._replay = problem, teacher, replay
        if fault := self._fault(teacher):
            raise DataError(
                f"{teacher.label} {fault}, so it has no fit that never saw one of these folds, and "
                "its labels would flatter the local score. Give --pseudo a model that was trained "
                "here, or a blend of such."
            )
        for remark in dict.fromkeys(self._remarks(teacher)):
            say(remark)
        folds = [*range(teacher.covered), problem.folds.count]

        def fetch(fold: int) -> Path:
            key = digest("pseudo", _VERSION, problem.info.id, teacher.checksums, fold)[:24]
            return cache.fetch(key, partial(self._write, fold))

        with ThreadPoolExecutor(local_slots(len(folds))) as pool:
            self._folders = dict(zip(folds, pool.map(fetch, folds), strict=True))

    def folder(self, fold: int, target: int) -> Path:
        return self._folders[fold] / str(target)

    def _remarks(self, run: Run) -> Iterator[str]:
        """A sentence for each Run in the teacher, at any depth, that is replaced or left out."""
        if fault := self._fault(run):
            yield f"{run.label} {fault}, so it is left out of each fold's labels."
            return
        if run.recipe.stack["runs"]:
            yield (
                f"The inputs of {run.label} have seen every fold, so a blend of the Runs that it "
                "stacks gives the labels in its place."
            )
        for part in self._parts(run):
            yield from self._remarks(part)

    def _write(self, fold: int, folder: Path) -> None:
        if fold == self._problem.folds.count:  # The refit is never scored, so it may know all.
            predictions = self._replay.store.predictions(self.teacher, "test")
        else:
            predictions = self._without(fold, self.teacher)
        for target, values in enumerate(predictions):
            soft_labels(self._problem.dataset.layout, target, values).write(folder / str(target))

    def _without(self, fold: int, run: Run) -> Predictions:
        """The Run's test predictions, by the fits and weights that never saw that fold."""
        parts = [part for part in self._parts(run) if not self._fault(part)]
        if run.recipe.stack["runs"]:
            return self._blended(fold, parts, "hill-climb", run.covered)
        if run.kind == "blend":
            return self._blended(fold, parts, run.params["method"], run.covered)
        if run.kind == "tuned":
            winner = winner_without(fold, parts, self._problem.folds, run.covered)
            return self._without(fold, winner)
        targets = range(len(self._problem.dataset.truth))
        return tuple(self._replay.test(run, fold, target) for target in targets)

    def _blended(self, fold: int, members: list[Run], method: str, covered: int) -> Predictions:
        """A blend's final weights have seen this fold, so they are fitted again without it."""
        dataset, folds, never = self._problem.dataset, self._problem.folds, Deadline()
        layout, data, combinations = dataset.layout, dataset.row_data, []
        oofs = [self._replay.store.predictions(member, "oof") for member in members]
        for at, (target, truth) in enumerate(zip(layout.targets, dataset.truth, strict=True)):
            given = [oof[at] for oof in oofs]
            fitter = Fitter(
                method, target, layout.metric, truth, given, data, folds, covered, never
            )
            combinations.append(fitter.for_fold(fold))
        used = {place for each in combinations for place in needed(each)}
        tests = [self._without(fold, run) if at in used else None for at, run in enumerate(members)]
        return apply_blend({"method": method, "targets": combinations}, layout, tests)

    def _parts(self, run: Run) -> list[Run]:
        """What it stacks or chose among, less the Runs that have since been removed."""
        store, ids = self._replay.store, run.recipe.stack["runs"] or run.recipe.members
        return [store.read(id) for id in ids if store.folder(id).exists()]

    def _fault(self, run: Run) -> str | None:
        """Why it can't give honest labels."""
        if run.problem.id != self._problem.info.id:
            return "was made on other data or folds"
        if run.kind == "import":
            return "was imported"
        if run.needs and all(map(self._fault, self._parts(run))):
            return "is made only of imports and of Runs on other folds"
        return None


def _check_suits(problem: Problem) -> None:
    if problem.dataset.forecast:
        raise DataError(
            "--pseudo does not suit a forecast, whose models learn from each series' past. "
            "Leave it out."
        )
    events = [join.name for join in problem.dataset.side_tables.joins.steps if join.has_events]
    if problem.folds.ordered and events:
        raise DataError(
            f"The test rows' columns from {listed(events)} tell what happened during the folds, so "
            "training on those rows would flatter the local score. Leave out --pseudo."
        )


def soft_labels(layout: Layout, target: int, predictions: np.ndarray) -> SoftLabels:
    """Values stand as they are. For classes, a row appears once for each, weighted by its chance.

    Beyond the likeliest two classes, one drawn by chance stands for all the others.
    """
    rows = np.arange(len(predictions))
    if layout.targets[target].is_numeric:
        weight = layout.metric.training_weight(predictions)
        y = to_training(layout, target, predictions)
        return SoftLabels(rows, y, np.ones(len(rows)) if weight is None else weight)
    order = np.argsort(-predictions, axis=1, kind="stable")
    chances = np.take_along_axis(predictions, order, axis=1).astype(np.float64)
    classes, weights = order[:, :_LIKELIEST], chances[:, :_LIKELIEST]
    if (rest := chances[:, _LIKELIEST:].cumsum(axis=1)).size:
        drawn = np.random.default_rng(0).random((len(rows), 1)) * rest[:, -1:]
        place = _LIKELIEST + (rest < drawn).sum(axis=1)
        classes = np.column_stack([classes, order[rows, place]])
        weights = np.column_stack([weights, rest[:, -1]])
    kept = weights >= _LEAST_WEIGHT
    return SoftLabels(np.nonzero(kept)[0], classes[kept].astype(np.int32), weights[kept])
