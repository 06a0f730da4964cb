"""Searching a model's parameters with Optuna."""

import math
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import optuna
from optuna import distributions

from kagglekit.contracts.model import Range
from kagglekit.errors import ModelError
from kagglekit.execution.jobs import SpaceJob
from kagglekit.runs.ranking import ranked
from kagglekit.runs.run import Run
from kagglekit.runs.store import Predictions
from kagglekit.scoring.evaluation import evaluate
from kagglekit.storage.digests import digest
from kagglekit.storage.records import DamagedError, read_record, write_record
from kagglekit.training.scoring import scored_run
from kagglekit.training.setup import Setup
from kagglekit.training.trainer import Trainer

_RANDOM_TRIALS = 5
_UNPRUNED_TRIALS = 3
_FAILURES_IN_A_ROW = 5


class Search:
    """Trials of one setup. Its log is in the workspace, so the same command carries it on."""

    def __init__(self, trainer: Trainer, setup: Setup) -> None:
        self._trainer, self._bench = trainer, trainer.bench
        self._setup = replace(setup, kind="trial")
        self._name = trainer.run_id(self._setup)
        self._log = self._bench.problem.home / "searches" / f"{self._name}.json"
        self._trials: list[dict[str, Any]] = []
        with suppress(DamagedError):
            self._trials = read_record(self._log, "")["trials"]
        finished = filter(None, (trial["run"] for trial in self._trials))
        if not all(self._bench.store.folder(id).exists() for id in finished):
            self._trials = []  # Its Runs were removed, so the search starts again.
        job = SpaceJob(setup.source, setup.params, self._bench.shape)
        space = self._bench.machines.run(job)
        self._space = {key: each for key, each in space.items() if key not in setup.params}
        if not self._space:
            raise ModelError(
                f"Model {setup.source.name} leaves nothing to tune. Give it a `search_space`, fix "
                "fewer of its parameters, or choose another model."
            )

    def run(self, trials: float, deadline: float) -> Run:
        """Carry on until the log holds `trials` trials, or one more would pass the deadline."""
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        longest, failures = 0.0, 0
        with self._trainer.until(deadline):
            while len(self._trials) < trials and time.monotonic() + longest / 2 < deadline:
                started, number = time.monotonic(), len(self._trials) + 1
                trial: dict[str, Any] = {"drawn": self._draw(), "early": None, "run": None}
                try:
                    outcome, failures = self._try(trial, deadline), 0
                except ModelError as error:
                    if time.monotonic() >= deadline:
                        break
                    outcome, failures = f"failed. {error}", failures + 1
                    if number == 1 or failures == _FAILURES_IN_A_ROW:
                        raise
                self._bench.reporter.note(f"Trial {number}: {outcome}")
                self._trials.append(trial)
                write_record(self._log, {"trials": self._trials})
                longest = max(longest, time.monotonic() - started)
        return self._winner()

    def _draw(self) -> dict[str, Any]:
        """The first trial keeps the defaults. Seeding by trial number makes resuming exact."""
        if not self._trials:
            return {}
        space = {key: _distribution(each) for key, each in self._space.items()}
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=_RANDOM_TRIALS, seed=self._setup.seed + len(self._trials)
        )
        study = optuna.create_study(direction="maximize", sampler=sampler)
        for past in self._trials[1:]:
            if past["early"] is not None:
                fields = {"params": past["drawn"], "distributions": space, "value": past["early"]}
                study.add_trial(optuna.trial.create_trial(**fields))
        return study.ask(space).params

    def _try(self, trial: dict[str, Any], deadline: float) -> str:
        problem = self._bench.problem
        sign = 1 if problem.info.higher_is_better else -1
        earlier = [past["early"] for past in self._trials if past["early"] is not None]

        def promising(oof: Predictions, covered: int) -> bool:
            dataset = problem.dataset
            score = evaluate(dataset.layout, dataset.truth, oof, problem.folds, covered).score
            trial["early"] = sign * float(score)
            return len(earlier) < _UNPRUNED_TRIALS or trial["early"] >= np.median(earlier)

        params = {**self._setup.params, **_chosen(trial["drawn"], self._space)}
        run = self._trainer.train(replace(self._setup, params=params), deadline, promising)
        if run is None:
            return "pruned after the first folds"
        trial["run"] = run.id
        return f"{run.metric} {run.local_score:.5f}"

    def _winner(self) -> Run:
        """Each fold takes the trial that won the other folds; the test rows take the best."""
        store, problem = self._bench.store, self._bench.problem
        ids = dict.fromkeys(trial["run"] for trial in self._trials if trial["run"])
        runs = ranked([run for run in map(store.whole, ids) if run])
        if not runs:
            raise ModelError("No trial finished within the budget. Give a larger --budget.")
        best, covered = runs[0], min(run.covered for run in runs)
        run_id = f"{self._setup.source.slug}-tuned-{digest(list(ids))[:8]}"
        with store.drafting(run_id) as draft:
            if stored := store.whole(run_id):
                return stored
            oof = tuple(np.full_like(each, np.nan) for each in store.predictions(best, "oof"))
            earlier = [run.id for run in store.all() if run.made_with.get("search") == self._name]
            in_order = sorted(runs, key=lambda run: run.created)
            for fold in range(covered):
                rows = problem.folds.scored(fold)
                chosen = max(in_order, key=lambda run: _gain_elsewhere(run, fold, covered))
                for array, source in zip(oof, store.predictions(chosen, "oof"), strict=True):
                    array[rows] = source[rows]
            run = scored_run(
                problem,
                oof,
                covered,
                self._bench.adapter.other_metrics,
                id=run_id,
                kind="tuned",
                model=best.model,
                seconds=sum(each.seconds for each in runs),
                params=best.params,
                members={best.id: 1.0},
                made_with=best.made_with | {"search": self._name, "stands_for": [*ids, *earlier]},
                notes=[f"The best of {len(self._trials)} trials, {len(runs)} of them finished."],
            )
            return store.publish(draft, run, oof, store.predictions(best, "test"))


def _gain_elsewhere(run: Run, fold: int, covered: int) -> float:
    others = [score for each, score in enumerate(run.fold_scores[:covered]) if each != fold]
    return run.gain(math.fsum(score for score in others if math.isfinite(score)))


def _distribution(space: Range | Sequence[Any]) -> distributions.BaseDistribution:
    if not isinstance(space, Range):
        # By position, since Optuna can hold only plain values as choices.
        return distributions.CategoricalDistribution(range(len(space)))
    if isinstance(space.low, int) and isinstance(space.high, int):
        return distributions.IntDistribution(space.low, space.high, log=space.log)
    return distributions.FloatDistribution(space.low, space.high, log=space.log)


def _chosen(drawn: dict[str, Any], space: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: value if isinstance(space[key], Range) else space[key][value]
        for key, value in drawn.items()
    }
