"""What `auto` ends with: the best of its Runs, their blends and the baseline, on the same rows."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kagglekit.errors import listed
from kagglekit.execution.source import ModelSource
from kagglekit.runs.ranking import compare, distinct, ranked
from kagglekit.runs.recipe import Recipe
from kagglekit.runs.run import Run
from kagglekit.training.blends import blend_runs
from kagglekit.training.costs import seconds_a_pass
from kagglekit.training.scoring import baseline
from kagglekit.training.trainer import Trainer
from kagglekit.wording import number

# A steady Run keeps this share of the best one's gain over the baseline, on every fold.
_STEADY_SHARE = 0.9
# A forecast's blend takes the Runs whose error is at most this many times the best one's.
_NEAR = 1.2


def final_choice(trainer: Trainer, base: Recipe, runs: Sequence[Run], deadline: float) -> Run:
    runs = ranked(runs)
    chosen = _best(trainer, runs, deadline) if runs else None
    if chosen is None or chosen.gain(chosen.local_score - chosen.baseline) < 0:
        plain = baseline(trainer.problem, trainer.problem.folds.count)["model"]
        if chosen:
            trainer.reporter.warn(
                f"No Run beats the baseline, not even {chosen.id}. This is `{plain}`."
            )
        return trainer.train(trainer.resolved(replace(base, model=ModelSource.find(plain))))
    if unused := [run.id for run in runs if run.id not in (chosen.id, *chosen.members)]:
        reason = (
            "adding nothing to the blend" if chosen.members else f"not improving on {chosen.id}"
        )
        trainer.reporter.note(f"Left out as {reason}: {listed(unused, len(unused))}.")
    return chosen


def seconds_to_stack(trainer: Trainer, runs: Sequence[Run], budget: float) -> float:
    return 0


def steady(runs: Sequence[Run], baselines: Sequence[float]) -> list[Run]:
    """Of ranked Runs, those that cover the best one's folds and come near it on each."""
    best = runs[0]
    lead = np.abs(np.subtract(best.fold_scores, baselines))

    def keeps_up(run: Run) -> bool:
        behind = best.gain(1) * np.subtract(best.fold_scores, run.fold_scores[: best.covered])
        return bool((behind <= (1 - _STEADY_SHARE) * lead).all())

    return [run for run in runs if run.covered >= best.covered and keeps_up(run)]


def _best(trainer: Trainer, runs: list[Run], deadline: float) -> Run:
    blends = ranked(_blends(trainer, distinct(runs), deadline))
    best = ranked([*runs, *blends])[0]
    # A forecast has few origins, so one Run's narrow lead over the blend is mostly luck.
    if trainer.problem.dataset.forecast and blends and not compare(blends[0], best).better:
        return blends[0]
    return best


def _near_the_best(runs: list[Run], perfect: float) -> list[Run]:
    most = _NEAR * abs(runs[0].local_score - perfect)
    covering = [run for run in runs if run.covered >= runs[0].covered]
    return [run for run in covering if abs(run.local_score - perfect) <= most]


def _blends(trainer: Trainer, runs: list[Run], deadline: float) -> list[Run]:
    """The blend of all. If a Run spoils it or cuts its folds, that of the steady ones too."""
    problem, best = trainer.problem, runs[0]
    deadline -= 4 * seconds_a_pass(problem)

    def blend(members: list[Run]) -> Run:
        with trainer.reporter.stage(f"Blending {len(members)} Runs"):
            made = blend_runs(problem, members, "hill-climb", trainer.other_metrics, deadline)
        trainer.reporter.note(f"{made.id}: {made.metric} {number(made.local_score)}")
        return made

    if problem.dataset.forecast and problem.info.perfect is not None:
        # The first fold's blend is a plain mean, which one poor Run would spoil.
        runs = _near_the_best(runs, problem.info.perfect)
    if len(runs) < 2:
        return []
    whole = blend(runs)
    fewer = steady(runs, baseline(problem, best.covered)["fold_scores"])
    is_sound = whole.covered == best.covered and compare(whole, best).better is whole
    if is_sound or not 1 < len(fewer) < len(runs) or time.monotonic() > deadline:
        return [whole]
    return [whole, blend(fewer)]
