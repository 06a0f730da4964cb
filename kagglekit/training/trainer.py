"""Fitting a recipe fold by fold into a Run."""

import math
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from kagglekit.contracts.model import Plan
from kagglekit.errors import ModelError
from kagglekit.execution.cluster import Cluster
from kagglekit.execution.jobs import Fit, FitJob, PlanJob
from kagglekit.execution.machines import Machines, local_slots
from kagglekit.execution.source import ModelSource
from kagglekit.progress import Reporter
from kagglekit.resources import cores
from kagglekit.runs.problem import Problem
from kagglekit.runs.recipe import Recipe
from kagglekit.runs.run import Kind, Run
from kagglekit.runs.store import Predictions, RunStore
from kagglekit.storage.atomic import atomic, write_json
from kagglekit.storage.digests import digest, loaded_digest
from kagglekit.storage.locks import KeyedLocks
from kagglekit.storage.mapped import mapped
from kagglekit.training.data import TrainingData
from kagglekit.training.fits import (
    fit_folder,
    insight_of_fits,
    is_finished,
    mean_of_fits,
    out_of_fold,
    predicting_folds,
)
from kagglekit.training.notes import run_notes
from kagglekit.training.pseudo import PseudoLabels
from kagglekit.training.scoring import publish, scored_run, with_caveats_of
from kagglekit.training.targets import task_of

EARLY_FOLDS = 2
"""How many folds a trial is judged on."""


@dataclass(frozen=True)
class Pace:
    """The time that a Run's fits get."""

    deadline: float = math.inf
    """On the clock of `time.monotonic`. The fits share the time until then."""
    most_a_fit: float = math.inf
    """In seconds."""
    fit_ended: Callable[[], object] = lambda: None
    """Called for each fit, even one that failed or was cancelled."""
    fit_stored: Callable[[Path, int], object] = lambda draft, fold: None
    """Called for each fit that succeeded, with the Run's draft folder and the fold."""

    def seconds(self, waves: int) -> float:
        """For a fit that starts now, if that many `waves` of fits must run one after another."""
        return min(self.most_a_fit, max(self.deadline - time.monotonic(), 1e-3) / waves)


@dataclass(frozen=True)
class Probe:
    """A recipe's first fold. Training the whole recipe carries on from it."""

    oof: Predictions
    fits: list[Fit]


class Trainer:
    """Runs the fits of any number of Runs through the machines' slots, first come first served."""

    def __init__(
        self,
        problem: Problem,
        data: TrainingData,
        machines: Machines,
        reporter: Reporter,
        other_metrics: tuple[str, ...],
        on_gpu: bool,
        pseudo: PseudoLabels | None = None,
    ) -> None:
        self._pseudo = pseudo
        self.problem, self.machines, self.reporter = problem, machines, reporter
        self.store, self.other_metrics = RunStore(problem.home), other_metrics
        self.shape = data.shape()
        self._data = {_data_key(data.recipe): data}
        self._making = KeyedLocks()
        self.targets = len(problem.dataset.truth)
        if isinstance(machines, Cluster):
            self.slots, self.threads = machines.slots, 1
        else:
            fits = (problem.folds.count + problem.folds.ordered) * self.targets
            # Fits would fight over a GPU.
            self.slots = local_slots(1 if on_gpu else fits, data.size)
            self.threads = cores() // self.slots
        self._queue = ThreadPoolExecutor(self.slots)
        self._is_stopped = False

    def stop(self) -> None:
        """End the fits that are under way, and start no other until `resume`."""
        self._is_stopped = True
        self.machines.stop()

    def resume(self) -> None:
        self._is_stopped = False
        self.machines.resume()

    def close(self) -> None:
        self.stop()
        self._queue.shutdown(cancel_futures=True)

    @contextmanager
    def until(self, deadline: float) -> Iterator[None]:
        """Stop at the deadline, whether or not the model heeds it."""
        seconds = min(deadline - time.monotonic(), threading.TIMEOUT_MAX)
        timer = threading.Timer(seconds, self.stop)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def data(self, recipe: Recipe) -> TrainingData:
        """Recipes may differ in their bundled blocks, and in the weight of the extra rows."""
        key = _data_key(recipe)
        with self._making[key]:
            if key not in self._data:
                made = list(self._data.values())
                nearest = next((each for each in made if each.has_table_of(recipe)), made[0])
                self._data[key] = nearest.for_recipe(recipe)
        return self._data[key]

    def resolved(self, recipe: Recipe, plan: Plan | None = None) -> Recipe:
        """The recipe with what its model and these machines decide: folds, threads, libraries."""
        source, folds = _source(recipe), self.problem.folds
        plan = plan or self.machines.run(PlanJob(source, recipe.model_params(), self.shape))
        covered = self.most_folds(recipe)
        if plan.fits is not None and not folds.ordered:
            # A fold that can run on a spare slot costs no time, so it is covered too.
            covered = min(covered, max(2, plan.fits, self.slots // self.targets))
        return replace(
            recipe,
            folds=covered,
            # Folds in time never train on the latest rows, which the test rows need most.
            refit=recipe.refit or folds.ordered,
            threads=self.threads,
            libraries=self.libraries(recipe),
        )

    def most_folds(self, recipe: Recipe) -> int:
        """All of them, unless a Run under `--stack` or `--pseudo` covers fewer."""
        others = [*recipe.stack["runs"], *filter(None, [recipe.pseudo])]
        return min([self.problem.folds.count, *(self.store.read(id).covered for id in others)])

    def libraries(self, recipe: Recipe) -> dict[str, str]:
        base_classes = {"kagglekit.models": loaded_digest("kagglekit.models")[:12]}
        return recipe.libraries | _source(recipe).libraries | base_classes

    def run_id(self, recipe: Recipe) -> str:
        info = self.problem.info
        content = digest(info.id, info.snapshot, info.folds, recipe.fingerprint)
        return f"{_source(recipe).slug}-{content[:8]}"

    def train(self, recipe: Recipe, pace: Pace | None = None) -> Run:
        """`recipe` must be `resolved`."""
        run = self._train(recipe, "model", pace or Pace(), None)
        assert run
        return run if run.kind == "model" else self.store.update(run, kind="model")

    def trial(
        self, recipe: Recipe, deadline: float, promising: Callable[[Predictions], bool]
    ) -> Run | None:
        """As `train`, but None if `promising` turns it down after the early folds."""
        return self._train(recipe, "trial", Pace(deadline), promising)

    def probe(self, recipe: Recipe, pace: Pace) -> Probe:
        with self.store.drafting(self.probe_id(recipe), self.reporter.note) as draft:
            pairs = [(0, target) for target in range(self.targets)]
            allowed = pace.seconds(math.ceil(self.targets / self.slots))
            due = [pair for pair in pairs if not is_finished(fit_folder(draft, *pair), allowed)]
            self._fit_all(recipe, due, 0, draft, pace)
            fits = [Fit.read(fit_folder(draft, *pair)) for pair in pairs]
            return Probe(out_of_fold(self.problem, draft, 1), fits)

    def probe_id(self, recipe: Recipe) -> str:
        """The same however many folds the recipe covers."""
        return self.run_id(replace(recipe, folds=0))

    def _adopt_probe(self, recipe: Recipe, draft: Path) -> int:
        """Move the probe's fits into the draft, and count them."""
        with self.store.drafting(self.probe_id(recipe)) as probe:
            fits = [
                each for each in probe.glob("fits/0-*") if not (draft / "fits" / each.name).exists()
            ]
            for fit in fits:
                (draft / "fits").mkdir(exist_ok=True)
                fit.rename(draft / "fits" / fit.name)
            shutil.rmtree(probe)
        return len(fits)

    def _train(
        self,
        recipe: Recipe,
        kind: Kind,
        pace: Pace,
        promising: Callable[[Predictions], bool] | None,
    ) -> Run | None:
        folds = sorted({*range(recipe.folds), *predicting_folds(recipe, self.problem.folds.count)})
        with self.store.drafting(self.run_id(recipe), self.reporter.note) as draft:
            started = time.monotonic()
            allowed = pace.seconds(math.ceil(len(folds) * self.targets / self.slots))
            if run := self.store.reusable(draft.name, allowed):
                self.reporter.note(f"Nothing has changed since {run.label}, so it is used again.")
                self.problem.keep()  # A damaged snapshot may have been deleted since.
                if promising:
                    promising(self.store.predictions(run, "oof"))
                return run
            pairs = list(product(folds, range(self.targets)))
            probed = self._adopt_probe(recipe, draft)
            due = [pair for pair in pairs if not is_finished(fit_folder(draft, *pair), allowed)]
            if (done := len(pairs) - len(due)) > probed:
                self.reporter.note(
                    f"{_source(recipe).name}: resuming, {done} of {len(pairs)} fits done."
                )
            if promising:
                early = [pair for pair in due if pair[0] < min(EARLY_FOLDS, recipe.folds)]
                due = due[len(early) :]
                self._fit_all(recipe, early, len(due), draft, pace)
                if not promising(out_of_fold(self.problem, draft, min(EARLY_FOLDS, recipe.folds))):
                    shutil.rmtree(draft)
                    return None
            self._fit_all(recipe, due, 0, draft, pace)
            fits = {pair: Fit.read(fit_folder(draft, *pair)) for pair in pairs}
            return self._publish(recipe, kind, draft, fits, time.monotonic() - started)

    def _fit_all(
        self, recipe: Recipe, pairs: list[tuple[int, int]], later: int, draft: Path, pace: Pace
    ) -> None:
        """The time until the deadline is shared with that many `later` fits."""
        fits = []
        for number, pair in enumerate(pairs):
            waves = math.ceil((len(pairs) - number + later) / self.slots)
            fits.append(self._queue.submit(self._fit, recipe, *pair, draft, pace, waves))
            fits[-1].add_done_callback(lambda _: pace.fit_ended())
        wait(fits, return_when=FIRST_EXCEPTION)
        started = [fit for fit in fits if not fit.cancel()]
        wait(started)
        for fit in started:
            fit.result()

    def _fit(
        self, recipe: Recipe, fold: int, target: int, draft: Path, pace: Pace, waves: int
    ) -> None:
        if self._is_stopped:
            # Checked here, since building the fold's features can't be interrupted.
            raise ModelError("The work was stopped.")
        layout, count = self.problem.dataset.layout, self.problem.folds.count
        title = [_source(recipe).name, f"fold {fold + 1}/{count}" if fold < count else "refit"]
        if self.targets > 1:
            title.append(layout.targets[target].name)
        predicts = fold in predicting_folds(recipe, count)
        shutil.rmtree(folder := fit_folder(draft, fold, target), ignore_errors=True)
        with self.reporter.stage(", ".join(title)) as progress, atomic(folder) as out:
            job = FitJob(
                _source(recipe),
                recipe.model_params(),
                table=self.data(recipe).table_folder,
                task=task_of(layout, target),
                seeds=recipe.seeds,
                threads=recipe.threads,
                fold=self.data(recipe).fold(fold, target),
                test_rows=self.data(recipe).test_rows if predicts else range(0),
                device=recipe.device,
                seconds=pace.seconds(waves),
                out=out,
                soft_labels=self._pseudo.folder(fold, target) if self._pseudo else None,
                first_test_row=self.data(recipe).test_rows.start,
            )
            self.machines.run(job, progress)
        pace.fit_stored(draft, fold)

    def _publish(
        self,
        recipe: Recipe,
        kind: Kind,
        draft: Path,
        fits: dict[tuple[int, int], Fit],
        seconds: float,
    ) -> Run:
        layout, targets = self.problem.dataset.layout, range(self.targets)
        predicting = predicting_folds(recipe, self.problem.folds.count)
        allowed = min(fit.seconds_allowed for fit in fits.values())
        write_json(
            draft / "insight.json", insight_of_fits(fits, self.data(recipe).importance_names)
        )
        self.data(recipe).keep(draft, list(product(predicting, targets)))
        oof = out_of_fold(self.problem, draft, recipe.folds)
        run = scored_run(
            self.problem,
            recipe.kept_in(draft),
            oof,
            self.other_metrics,
            id=draft.name,
            kind=kind,
            model=_source(recipe).name,
            seconds=seconds,
            seconds_allowed=allowed if math.isfinite(allowed) else None,
            fit_seconds=sum(fit.seconds for fit in fits.values()),
            notes=run_notes(self.data(recipe), fits),
        )
        run = with_caveats_of(list(map(self.store.read, recipe.stack["runs"])), run)
        test = tuple(
            mean_of_fits(
                layout,
                target,
                (mapped(fit_folder(draft, fold, target) / "test.npy") for fold in predicting),
            )
            for target in targets
        )
        return publish(self.problem, draft, run, oof, test)


def _data_key(recipe: Recipe) -> str:
    return digest([step.identity() for step in recipe.features], recipe.extra_weight)


def _source(recipe: Recipe) -> ModelSource:
    assert recipe.model, "only a recipe with a model can be trained"
    return recipe.model
