"""What `auto` ends with: the best of its Runs, their blends, a stack and the baseline."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kagglekit.errors import listed
from kagglekit.execution.source import ModelSource
from kagglekit.features.steps import STACK
from kagglekit.runs.ranking import compare, distinct, ranked
from kagglekit.runs.recipe import Recipe
from kagglekit.runs.run import Run
from kagglekit.training.auto.stacker import Stacker
from kagglekit.training.baselines import baseline
from kagglekit.training.blends import blend_runs
from kagglekit.training.costs import seconds_a_pass
from kagglekit.training.trainer import Trainer
from kagglekit.wording import number

# A steady Run keeps this share of the best one's gain over the baseline, on every fold.
_STEADY_SHARE = 0.9
# A forecast's blend takes the Runs whose error is at most this many times the best one's.
_NEAR = 1.2


def final_choice(
    trainer: Trainer,
    base: Recipe,
    runs: Sequence[Run],
    earlier: Sequence[Run],
    stacker: Stacker,
    deadline: float,
) -> Run:
    """`earlier` are the blends and stacks that other commands made of these Runs."""
    runs = ranked(runs)
    chosen = _best(trainer, runs, earlier, stacker, deadline) if runs else None
    if chosen is None or chosen.gain(chosen.local_score - chosen.baseline) < 0:
        plain = baseline(trainer.problem, trainer.problem.folds.count)["model"]
        if chosen:
            trainer.reporter.warn(
                f"No Run beats the baseline, not even {chosen.id}. This is `{plain}`."
            )
        steps = tuple(step for step in base.features if step.name != STACK)
        recipe = replace(base, model=ModelSource.find(plain), features=steps)
        return trainer.train(trainer.resolved(recipe))
    used = [chosen.id, *chosen.needs]
    used += [id for each in chosen.needs for id in trainer.store.read(each).needs]
    if unused := [run.id for run in runs if run.id not in used]:
        reason = "adding nothing to" if chosen.needs else "not improving on"
        trainer.reporter.note(f"Left out as {reason} {chosen.id}: {listed(unused, len(unused))}.")
    return chosen


def steady(runs: Sequence[Run], baselines: Sequence[float]) -> list[Run]:
    """Of ranked Runs, those that come near the best one on each of its folds."""
    best = runs[0]
    lead = np.abs(np.subtract(best.fold_scores, baselines))

    def keeps_up(run: Run) -> bool:
        behind = best.gain(1) * np.subtract(best.fold_scores, run.fold_scores[: best.covered])
        return bool((behind <= (1 - _STEADY_SHARE) * lead).all())

    return [run for run in runs if keeps_up(run)]


def _best(
    trainer: Trainer, runs: list[Run], earlier: Sequence[Run], stacker: Stacker, deadline: float
) -> Run:
    deadline -= 4 * seconds_a_pass(trainer.problem)
    # A Run of fewer folds would cut the blend down to those.
    members = [run for run in distinct(runs) if run.covered >= runs[0].covered]
    blends = ranked(_blends(trainer, members, deadline))
    stacks = list(filter(None, (stacker.stack(each, runs, deadline - 1) for each in blends[:1])))
    for stack in stacks:
        trainer.reporter.note(f"{stack.id}, a stack: {stack.metric} {number(stack.local_score)}")
    return ranked([*runs, *blends, *stacks, *earlier])[0]


def _near_the_best(runs: list[Run], perfect: float) -> list[Run]:
    most = _NEAR * abs(runs[0].local_score - perfect)
    return [run for run in runs if abs(run.local_score - perfect) <= most]


def _blends(trainer: Trainer, runs: list[Run], deadline: float) -> list[Run]:
    """The blend of all. Until one clearly beats the best Run, blends of fewer too."""
    problem, best = trainer.problem, runs[0]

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
    baselines, leaders = baseline(problem, best.covered)["fold_scores"], _best_of_each_model(runs)
    blends = [blend(runs)]
    # With few rows or origins weights stay near equal, so many lesser Runs can outvote the best.
    for members in (steady(runs, baselines), leaders[:3], leaders[:2]):
        is_sound = any(compare(each, best).better is each for each in blends)
        is_new = all({run.id for run in members} != {*each.recipe.members} for each in blends)
        if len(members) > 1 and is_new and not is_sound and time.monotonic() < deadline:
            blends.append(blend(members))
    return blends


def _best_of_each_model(runs: list[Run]) -> list[Run]:
    by_model: dict[str, Run] = {}
    for run in runs:
        by_model.setdefault(run.model, run)
    return list(by_model.values())
