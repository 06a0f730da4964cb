"""Searching a model's parameters with Optuna."""

import math
import threading
import time
import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import Any

import numpy as np
import optuna
from optuna import distributions
from optuna.exceptions import ExperimentalWarning
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import FrozenTrial, TrialState

from kagglekit.contracts.model import Range
from kagglekit.errors import ModelError, WorkerDied
from kagglekit.execution.cluster import Cluster
from kagglekit.execution.jobs import SpaceJob
from kagglekit.runs.ranking import ranked
from kagglekit.runs.recipe import Recipe
from kagglekit.runs.run import Run
from kagglekit.runs.store import Predictions
from kagglekit.scoring.evaluation import evaluate
from kagglekit.storage.digests import digest
from kagglekit.storage.records import DamagedError, intact
from kagglekit.training.scoring import publish, scored_run, winner_without, with_caveats_of
from kagglekit.training.trainer import EARLY_FOLDS, Trainer
from kagglekit.wording import number

_RANDOM_TRIALS = 5
_UNPRUNED_TRIALS = 3
_FAILURES_IN_A_ROW = 5


class Search:
    """Trials of one recipe. Its journal is in the workspace, so the same command carries it on."""

    def __init__(self, trainer: Trainer, recipe: Recipe) -> None:
        assert recipe.model
        self._trainer, self._recipe, self._slug = trainer, recipe, recipe.model.slug
        space = trainer.machines.run(SpaceJob(recipe.model, recipe.model_params(), trainer.shape))
        self._space = {key: each for key, each in space.items() if key not in recipe.params}
        if not self._space:
            raise ModelError(
                f"Model {recipe.model.name} leaves nothing to tune. Give it a `search_space`, fix "
                "fewer of its parameters, or choose another model."
            )
        self._most_running = 1
        if isinstance(trainer.machines, Cluster) and trainer.slots > 1:
            # A trial starts with only its early folds. Two more fill in while others are judged.
            self._most_running = math.ceil(trainer.slots / (EARLY_FOLDS * trainer.targets)) + 2

    def run(self, trials: float, deadline: float) -> Run:
        """Carry on until there are that many trials, or one more would pass the deadline."""
        trainer = self._trainer
        name = f"search-{trainer.run_id(trainer.resolved(self._recipe))}"
        # A repeatable search must not build on trials that were cut short or ran side by side.
        if math.isfinite(deadline):
            name += "-timed"
        elif self._most_running > 1:
            name += "-parallel"
        with trainer.store.drafting(name, trainer.reporter.note), trainer.until(deadline):
            study = self._study(name)
            for stopped in study.get_trials(states=[TrialState.RUNNING]):
                study.tell(stopped.number, state=TrialState.FAIL)  # Another is drawn in its place.
            with ThreadPoolExecutor(self._most_running) as pool:
                try:
                    self._search(study, pool, trials, deadline)
                except BaseException:
                    trainer.machines.stop()
                    raise
            return self._winner(_ended(study))

    def _search(
        self, study: optuna.Study, pool: ThreadPoolExecutor, trials: float, deadline: float
    ) -> None:
        running: dict[Future[str], tuple[optuna.Trial, int, float]] = {}
        asked, longest, failures = len(_ended(study)), 0.0, 0
        while True:
            room = self._most_running
            if math.isfinite(deadline) and not longest:
                # Under a tight deadline, first trials that shared workers might all end too late.
                fits = self._trainer.problem.folds.count * self._trainer.targets
                room = max(1, self._trainer.slots // fits)
            while (
                len(running) < room and asked < trials and time.monotonic() + longest / 2 < deadline
            ):
                trial, asked = self._ask(study, asked), asked + 1
                future = pool.submit(self._try, study, trial, deadline)
                running[future] = trial, asked, time.monotonic()
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                trial, place, started = running.pop(future)
                try:
                    outcome, failures = future.result(), 0
                except ModelError as error:
                    if time.monotonic() >= deadline:
                        continue
                    outcome, failures = f"failed. {error}", failures + 1
                    # If the defaults fail, other trials will too, unless the worker was killed.
                    hopeless = not trial.params and not isinstance(error, WorkerDied)
                    if hopeless or failures == _FAILURES_IN_A_ROW:
                        raise
                    trial.set_user_attr("error", str(error))
                    study.tell(trial, state=TrialState.FAIL)
                self._trainer.reporter.note(f"Trial {place}: {outcome}")
                longest = max(longest, time.monotonic() - started)

    def _study(self, name: str) -> optuna.Study:
        """The search so far; a new one if its journal is damaged or its Runs were removed."""
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        journal = self._trainer.problem.home / "searches" / f"{name}.jsonl"
        journal.parent.mkdir(exist_ok=True)

        def opened() -> optuna.Study:
            # Not Optuna's lock file, which a kill leaves behind. `drafting` keeps others out.
            lock: Any = threading.Lock()
            return optuna.create_study(
                storage=JournalStorage(JournalFileBackend(str(journal), lock)),
                study_name=name,
                direction="maximize",
                pruner=optuna.pruners.MedianPruner(_UNPRUNED_TRIALS),
                load_if_exists=True,
            )

        try:
            with intact(journal, ""):
                study = opened()
            if all(self._trainer.store.folder(id).exists() for id in _run_ids(study.trials)):
                return study
        except DamagedError:
            pass
        journal.unlink()
        return opened()

    def _ask(self, study: optuna.Study, earlier: int) -> optuna.Trial:
        """The first trial keeps the defaults. `earlier` counts the trials before this one."""
        # The running ones are listed first, so that one that ends meanwhile is not missed.
        counted = [*study.get_trials(states=[TrialState.RUNNING]), *_ended(study)]
        space = {} if all(each.params for each in counted) else self._space
        # Seeding by trial number makes a resumed search draw what an unbroken one would.
        seed = self._recipe.seeds[0] + earlier
        # The first trial has no parameters. Without `group`, TPE would then sample each alone.
        # `constant_liar` keeps a trial away from those that are still running.
        with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
            study.sampler = optuna.samplers.TPESampler(
                n_startup_trials=_RANDOM_TRIALS,
                seed=seed,
                multivariate=True,
                group=True,
                constant_liar=True,
            )
        return study.ask({key: _distribution(each) for key, each in space.items()})

    def _try(self, study: optuna.Study, trial: optuna.Trial, deadline: float) -> str:
        trainer, problem = self._trainer, self._trainer.problem
        early = math.nan

        def promising(oof: Predictions) -> bool:
            nonlocal early
            layout, truth = problem.dataset.layout, problem.dataset.truth
            data, folds = problem.dataset.row_data, min(EARLY_FOLDS, problem.folds.count)
            score = evaluate(layout, truth, oof, problem.folds, folds, data).score
            trial.report(early := score if problem.info.higher_is_better else -score, step=0)
            return not trial.should_prune()

        params = self._recipe.model_params() | _chosen(trial.params, self._space)
        recipe = trainer.resolved(self._recipe.with_params(params))
        try:
            run = trainer.trial(recipe, deadline, promising)
        except WorkerDied as error:
            trainer.reporter.warn(f"{error} Trying that trial once more.")
            run = trainer.trial(recipe, deadline, promising)
        if run is None:
            study.tell(trial, state=TrialState.PRUNED)
            return "pruned after the first folds"
        trial.set_user_attr("run", run.id)
        study.tell(trial, early)
        return f"{run.metric} {number(run.local_score)}"

    def _winner(self, trials: list[FrozenTrial]) -> Run:
        """Each fold takes the trial that won the folds that may inform it; test takes the best."""
        store, problem = self._trainer.store, self._trainer.problem
        runs = list(filter(None, map(store.whole, _run_ids(trials))))
        if not runs:
            raise ModelError("No trial finished. Give more --trials, or a larger --budget.")
        best, ids = ranked(runs)[0], [run.id for run in runs]
        recipe = replace(best.recipe, folds=min(run.covered for run in runs), members=tuple(ids))
        with store.drafting(f"{self._slug}-tuned-{digest(ids)[:8]}") as draft:
            if stored := store.whole(draft.name):
                return stored
            oof = tuple(np.full_like(each, np.nan) for each in store.predictions(best, "oof"))
            for fold in range(recipe.folds):
                rows = problem.folds.scored(fold)
                chosen = winner_without(fold, runs, problem.folds, recipe.folds)
                for array, source in zip(oof, store.predictions(chosen, "oof"), strict=True):
                    array[rows] = source[rows]
            earlier = [
                run.id
                for run in store.all()
                if run.kind == "tuned" and {*run.recipe.members} < {*ids}
            ]
            run = scored_run(
                problem,
                recipe,
                oof,
                self._trainer.other_metrics,
                id=draft.name,
                kind="tuned",
                model=best.model,
                seconds=sum(each.seconds for each in runs),
                members={best.id: 1.0},
                stands_for=[*ids, *earlier],
                notes=[f"The best of {len(trials)} trials, {len(runs)} of them finished."],
            )
            run = with_caveats_of(runs, run)
            return publish(problem, draft, run, oof, store.predictions(best, "test"))


def _ended(study: optuna.Study) -> list[FrozenTrial]:
    """The trials that count: finished, pruned or failed by themselves, and not stopped."""
    ends = (TrialState.COMPLETE, TrialState.PRUNED)
    return [each for each in study.trials if each.state in ends or "error" in each.user_attrs]


def _run_ids(trials: Sequence[FrozenTrial]) -> list[str]:
    return list(dict.fromkeys(filter(None, (trial.user_attrs.get("run") for trial in trials))))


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
