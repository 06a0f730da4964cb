"""The update of a model that can't carry on: one fit on the old rows and the new."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import uuid4

import numpy as np

from kagglekit.errors import DataError
from kagglekit.execution.jobs import Fit, FitJob
from kagglekit.execution.workers import Workers
from kagglekit.progress import Reporter
from kagglekit.resources import cores
from kagglekit.runs.problem import Problem
from kagglekit.runs.recipe import Recipe
from kagglekit.runs.run import Run
from kagglekit.runs.store import Predictions, RunStore
from kagglekit.storage.atomic import write_json
from kagglekit.storage.cache import Cache
from kagglekit.storage.libraries import core_libraries
from kagglekit.training.data import TrainingData
from kagglekit.training.extra_rows import ExtraRows
from kagglekit.training.fits import fit_folder, insight_of_fits
from kagglekit.training.prediction.answering import Typed
from kagglekit.training.prediction.predicting import Predictor
from kagglekit.training.pseudo import soft_labels
from kagglekit.training.targets import task_of


@dataclass(frozen=True)
class Refitter:
    """Called with a Run, its Problem with the new rows added, and the folder to fill."""

    problem_of: Callable[[Run], Problem]
    extra_of: Callable[[Run, Problem], ExtraRows | None]
    workers: Workers
    reporter: Reporter
    scratch: Path

    def __call__(self, run: Run, problem: Problem, draft: Path) -> Recipe:
        extra, layout = self.extra_of(run, problem), problem.dataset.layout
        recipe = replace(
            run.recipe,
            folds=1,
            refit=True,
            threads=cores(),
            libraries=run.recipe.libraries | core_libraries(),
            extra_rows=len(extra.rows) if extra else 0,
            extra_fingerprint=extra.fingerprint if extra else "",
        )
        assert recipe.model
        cache, added = Cache(problem.home / "cache", self.scratch), self._added(run, problem)
        with self.reporter.stage(f"Refitting {run.label}") as progress:
            data = TrainingData(problem, recipe, extra, cache, self.scratch, added)
            fits = [(problem.folds.count, target) for target in range(len(layout.targets))]
            for fold, target in fits:
                job = FitJob(
                    recipe.model,
                    recipe.model_params(),
                    table=data.table_folder,
                    task=task_of(layout, target),
                    seeds=recipe.seeds,
                    threads=recipe.threads,
                    fold=data.fold(fold, target),
                    test_rows=range(0),
                    device=recipe.device,
                    seconds=np.inf,
                    out=fit_folder(draft, fold, target),
                    first_test_row=data.test_rows.start,
                    soft_labels=self._soft_labels(recipe, problem, target),
                )
                self.workers.run(job, progress)
        data.keep(draft, fits)
        made = {pair: Fit.read(fit_folder(draft, *pair)) for pair in fits}
        write_json(draft / "insight.json", insight_of_fits(made, data.importance_names))
        return recipe.kept_in(draft)

    def _soft_labels(self, recipe: Recipe, problem: Problem, target: int) -> Path | None:
        """Under `--pseudo`. This fit is never scored, so any of the teacher's labels will do."""
        if not recipe.pseudo:
            return None
        store, folder = RunStore(problem.home), self.scratch / uuid4().hex
        predictions = store.predictions(store.read(recipe.pseudo), "test")
        soft_labels(problem.dataset.layout, target, predictions[target]).write(folder)
        return folder

    def _added(self, stack: Run, problem: Problem) -> dict[str, Predictions]:
        """What each stacked Run predicts for the rows that were added since it was trained."""
        store, dataset = RunStore(problem.home), problem.dataset.with_keys

        def rows_for(run: Run) -> Typed:
            own = self.problem_of(run).dataset.with_keys
            if (own.train.columns, own.read_as) != (dataset.train.columns, dataset.read_as):
                raise DataError(
                    f"{stack.label} can't be refitted: it stacks {run.label}, which read the data "
                    "with other columns or types. Train both under the same settings."
                )
            return own, dataset.train_ids[len(own.train) :], dataset.train[len(own.train) :]

        predictor = Predictor(store, rows_for, self.workers, self.scratch)
        return {id: predictor.predict(store.read(id)) for id in stack.recipe.stack["runs"]}
