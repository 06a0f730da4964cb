"""Runs made out of Runs."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

from kagglekit.blending.blend import apply_blend, blend
from kagglekit.runs.problem import Problem
from kagglekit.runs.ranking import compare, ranked
from kagglekit.runs.recipe import Recipe
from kagglekit.runs.run import Run
from kagglekit.runs.store import RunStore
from kagglekit.storage.digests import digest, loaded_digest
from kagglekit.storage.libraries import core_libraries
from kagglekit.training.scoring import publish, scored_run, with_caveats_of


def blend_runs(
    problem: Problem,
    members: Sequence[Run],
    method: str,
    other_metrics: tuple[str, ...],
    deadline: float = math.inf,
) -> Run:
    started, store = time.monotonic(), RunStore(problem.home)
    # In an order that no label affects, since the order of a sum changes its last digits.
    members = sorted(members, key=lambda run: (run.recipe.fingerprint, run.id))
    recipe = Recipe(
        params={"method": method},
        folds=min(member.covered for member in members),
        libraries=core_libraries()
        | {"kagglekit.blending": loaded_digest("kagglekit.blending")[:12]},
        members=tuple(member.id for member in members),
    )
    with store.drafting(f"blend-{digest(problem.info.id, recipe.fingerprint)[:8]}") as draft:
        if run := store.whole(draft.name):
            return run
        layout, truth = problem.dataset.layout, problem.dataset.truth
        oofs = [store.predictions(member, "oof") for member in members]
        data, is_forecast = problem.dataset.row_data, problem.dataset.forecast is not None
        blended = blend(
            method, layout, truth, oofs, problem.folds, recipe.folds, deadline, data, is_forecast
        )
        weights = {id: float(w) for id, w in zip(recipe.members, blended.weights, strict=True) if w}
        tests = [
            store.predictions(each, "test") if each.id in weights else None for each in members
        ]
        run = scored_run(
            problem,
            recipe,
            blended.oof,
            other_metrics,
            id=draft.name,
            kind="blend",
            model="blend",
            seconds=time.monotonic() - started,
            seconds_allowed=max(deadline - started, 0) if blended.cut_short else None,
            members=dict(sorted(weights.items(), key=lambda pair: -pair[1])),
            combination=blended.fitted,
        )
        run = replace(run, notes=_verdict(run, ranked(members)[0]))
        run = with_caveats_of([each for each in members if each.id in weights], run)
        return publish(problem, draft, run, blended.oof, apply_blend(blended.fitted, layout, tests))


def _verdict(run: Run, best: Run) -> list[str]:
    comparison = compare(run, best)
    if run.gain(comparison.difference) <= 0:
        return [f"The blend is no better than its best member, {best.label}."]
    if not comparison.better:
        return [f"The blend is ahead of its best member, {best.label}, but within noise."]
    return []
