"""The update of a model that can't carry on: one fit on the old rows and the new."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import uuid4

import numpy as np
import polars as pl

from kagglekit.execution.jobs import Fit, FitJob
from kagglekit.execution.workers import Workers
from kagglekit.progress import Reporter
from kagglekit.resources import cores
from kagglekit.runs.problem import Problem
from kagglekit.runs.recipe import Recipe
from kagglekit.runs.run import Run
from kagglekit.runs.store import RunStore
from kagglekit.storage.atomic import write_json
from kagglekit.storage.cache import Cache
from kagglekit.storage.libraries import core_libraries
from kagglekit.training.answering import Typed
from kagglekit.training.data import TrainingData
from kagglekit.training.extra_rows import ExtraRows
from kagglekit.training.fits import fit_folder, insight_of_fits
from kagglekit.training.predicting import Predictor
from kagglekit.training.pseudo import soft_labels
from kagglekit.training.scoring import blank, task_of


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
        cache, stacked = Cache(problem.home / "cache", self.scratch), self._stacked(recipe, problem)
        with self.reporter.stage(f"Refitting {run.label}") as progress:
            data = TrainingData(problem, recipe, extra, cache, self.scratch, stacked.__getitem__)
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
        write_json(draft / "insight.json", insight_of_fits(made, data.column_names))
        return recipe.kept_in(draft)

    def _soft_labels(self, recipe: Recipe, problem: Problem, target: int) -> Path | None:
        """Under `--pseudo`. This fit is never scored, so any of the teacher's labels will do."""
        if not recipe.pseudo:
            return None
        store, folder = RunStore(problem.home), self.scratch / uuid4().hex
        predictions = store.predictions(store.read(recipe.pseudo), "test")
        soft_labels(problem.dataset.layout, target, predictions[target]).write(folder)
        return folder

    def _stacked(self, recipe: Recipe, problem: Problem) -> list[dict[str, np.ndarray]]:
        """For each target, as `stacked_predictions`. The stacked Runs never saw the added rows."""
        store, dataset = RunStore(problem.home), problem.dataset.with_keys
        found: list[dict[str, np.ndarray]] = [{} for _ in dataset.truth]
        for run in map(store.read, recipe.stack["runs"]):
            oof, test = store.predictions(run, "oof"), store.predictions(run, "test")
            ids, rows = dataset.train_ids[len(oof[0]) :], dataset.train[len(oof[0]) :]

            def rows_for(each: Run, ids: pl.Series = ids, rows: pl.DataFrame = rows) -> Typed:
                return self.problem_of(each).dataset, ids, rows

            added = Predictor(store, rows_for, self.workers, self.scratch).predict(run)
            for target, by_run in enumerate(found):
                unknown = blank(dataset.layout, target, recipe.extra_rows)
                whole = np.concatenate([oof[target], added[target], unknown, test[target]])
                by_run[run.id] = dataset.layout.metric.to_training(whole)
        return found
