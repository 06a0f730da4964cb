"""A stored Run learns from new rows, and becomes a new Run."""

import shutil
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from kagglekit.data.layout import known
from kagglekit.errors import DataError
from kagglekit.execution.machines import local_slots
from kagglekit.execution.partial_fit import PartialFitJob
from kagglekit.execution.workers import Workers
from kagglekit.resources import cores
from kagglekit.runs.problem import Problem, write_folds
from kagglekit.runs.recipe import Recipe
from kagglekit.runs.run import Run
from kagglekit.runs.store import Predictions, RunStore
from kagglekit.scoring.answers import UndefinedScore, decide, score
from kagglekit.storage.digests import digest, loaded_digest
from kagglekit.storage.folders import share
from kagglekit.training.fits import fit_folder, predicting_folds
from kagglekit.training.prediction.answering import RowsFor
from kagglekit.training.prediction.predicting import Predictor, job_queue
from kagglekit.training.scoring import scored_run
from kagglekit.training.targets import blank, task_of, to_training
from kagglekit.validation.inner import InnerFolds
from kagglekit.wording import counted

CARRIED_ON, REFITTED = "carried on", "refitted"
Refit = Callable[[Run, Problem, Path], Recipe]
"""Fits a Run's recipe on all of a Problem's rows, into a folder."""


class Updater(Predictor):
    """Scores a Run on the new rows, and stores a copy of it that has learnt them."""

    def __init__(
        self,
        store: RunStore,
        rows_for: RowsFor,
        workers: Workers,
        scratch: Path,
        extend: Callable[[Run], Problem],
        refit: Refit,
    ) -> None:
        """`rows_for` gives the new rows, and `extend` a Run's Problem with them added."""
        super().__init__(store, rows_for, workers, scratch)
        self._extend, self._refit = extend, refit
        self._predicted: dict[str, Predictions] = {}
        self.ways: dict[str, str] = {}
        """For each model that was updated, by its label: how."""

    def predict(self, run: Run) -> Predictions:
        if run.id not in self._predicted:
            self._predicted[run.id] = super().predict(run)
        return self._predicted[run.id]

    def update(self, run: Run, source: str, notes: list[str]) -> Run:
        """`source` says where the rows came from."""
        if self._extend(run).dataset.forecast:
            _check_no_stack(self._store.with_needed(run))
        if run.kind == "tuned":
            return self.update(self._store.read(run.needs[0]), source, notes)
        started, problem = time.monotonic(), self._extend(run)
        members = {id: self.update(self._store.read(id), source, notes).id for id in run.members}
        key = digest(
            run.id, problem.info.snapshot, problem.info.id, loaded_digest("kagglekit.models")
        )
        slug = run.recipe.model.slug if run.recipe.model else run.kind
        with self._store.drafting(f"{slug}-updated-{key[:8]}") as draft:
            if not (made := self._store.whole(draft.name)):
                _empty(draft)
                # A forecast's features hold the past of each series, which must grow too.
                fits = None if members or problem.dataset.forecast else self._carry_on(run)
                updated = self._scored(run, problem)
                fields = self._fill(draft, run, members, fits)
                fields |= {"id": draft.name, "answers": draft.name, "notes": notes}
                fields |= {"new_rows": source, "seconds": time.monotonic() - started}
                problem.keep()
                write_folds(problem.home, problem.info.folds, problem.folds)
                made = self._store.publish(draft, replace(updated, **fields), self._oof(run), ())
        if not members:
            self.ways[run.label] = CARRIED_ON if made.fitted_on else REFITTED
        return made

    def _fill(
        self, draft: Path, run: Run, members: dict[str, str], fits: Path | None
    ) -> dict[str, Any]:
        """Returns the fields that say what is now in the draft. `fits` have carried on."""
        if members:
            ids = tuple(members.get(id, id) for id in run.recipe.members)
            return {
                "recipe": replace(run.recipe, members=ids),
                "members": {members[id]: weight for id, weight in run.members.items()},
                "combination": run.combination,
            }
        if not fits:
            return {"recipe": self._refit(run, self._extend(run), draft)}
        share(self._store.folder(run.id), draft)
        shutil.rmtree(draft / "fits")
        for replaced in (*draft.glob("oof-*"), *draft.glob("test-*"), draft / "run.json"):
            replaced.unlink()
        fits.rename(draft / "fits")
        return {"recipe": run.recipe, "fitted_on": run.as_fitted.problem}

    def _oof(self, run: Run) -> Predictions:
        problem, oof = self._extend(run), []
        for target, predicted in enumerate(self.predict(run)):
            oof.append(blank(problem.dataset.layout, target, len(problem.folds.fold)))
            oof[-1][problem.folds.scored(0)] = predicted
        return tuple(oof)

    def _scored(self, run: Run, problem: Problem) -> Run:
        """With the Run's own thresholds, as it would have answered those rows."""
        dataset, rows = problem.dataset, problem.folds.scored(0)
        answers = decide(dataset.layout, self.predict(run), run.rules)
        truth = tuple(each[rows] for each in dataset.truth)
        try:
            before = score(dataset.layout, truth, answers, data=dataset.row_data.take(rows))
        except UndefinedScore:
            raise DataError(
                f"Nothing was learnt: {run.metric} has no value on the "
                f"{counted(len(rows), 'new row')}, as happens when they all have the same target. "
                "Update once you have more rows."
            ) from None
        kind = "blend" if run.kind == "blend" else "model"
        fields = {"id": "", "kind": kind, "model": run.model, "seconds": 0, "parent": run.id}
        scored = scored_run(problem, Recipe(folds=1), self._oof(run), (), **fields)
        return replace(scored, running_scores=[before], fold_scores=[before], rules=run.rules)

    def _carry_on(self, run: Run) -> Path | None:
        """A folder of the Run's fits once they have learnt the new rows, if all of them can."""
        problem, fitted, recipe = self._extend(run), run.as_fitted, run.recipe
        described, params = self._described(fitted), recipe.model_params()
        targets, out = range(len(problem.dataset.truth)), self._scratch / run.id
        fits = list(product(predicting_folds(recipe, fitted.problem.fold_count), targets))
        labels = [_labels(problem, target) for target in targets]
        slots = local_slots(len(fits), described.features.table.numbers.nbytes)

        def carry_on(fold: int, target: int) -> bool:
            assert recipe.model
            with self._table(run, described, fold, target) as table:
                job = PartialFitJob(
                    recipe.model,
                    params,
                    table=table,
                    task=task_of(described.layout, target),
                    seeds=recipe.seeds,
                    threads=cores() // slots,
                    fit=fit_folder(self._store.folder(run.id), fold, target),
                    device=recipe.device,
                    out=fit_folder(out, fold, target),
                    **labels[target],
                )
                return self._workers.run(job)

        with job_queue(slots) as queue:
            jobs = [queue.submit(carry_on, *fit) for fit in fits]
            # The old fits predict in the same queue, so that no worker idles between the two.
            self._predicted[run.id] = self._from_fits(fitted, described, queue)
            carried_on = [job.result() for job in jobs]
        return out / "fits" if all(carried_on) else None


def _check_no_stack(runs: list[Run]) -> None:
    for run in runs:
        if not run.members and run.recipe.stack["runs"]:
            raise DataError(
                f"Nothing was learnt: {run.label} stacks Runs that would go on forecasting from "
                "the old origin. Update a model or a blend without --stack, or train anew."
            )


def _labels(problem: Problem, target: int) -> dict[str, Any]:
    """What a `PartialFitJob` is to know of the new rows."""
    layout, folds, new = problem.dataset.layout, problem.folds, problem.folds.scored(0)
    truth = problem.dataset.truth[target][new]
    rows = np.flatnonzero(known(truth))
    weight = layout.metric.training_weight(
        truth[rows], problem.dataset.row_data.take(new[rows]).weight
    )
    if weight is not None:
        rows, weight = rows[weight > 0], weight[weight > 0]
    y = to_training(layout, target, truth[rows])
    classes = y if task_of(layout, target).classes else None
    inner = InnerFolds.of(folds, folds.unit[new[rows]], np.zeros(len(rows), bool), classes)
    return {
        "rows": rows,
        "target": y,
        "weight": weight,
        "part": inner.part,
        "in_time": inner.in_time,
    }


def _empty(draft: Path) -> None:
    shutil.rmtree(draft)
    draft.mkdir()
