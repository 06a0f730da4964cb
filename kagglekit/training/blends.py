"""Runs made out of Runs."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

from kagglekit.blending.blend import apply_recipe, blend
from kagglekit.runs.problem import Problem
from kagglekit.runs.ranking import compare, ranked
from kagglekit.runs.run import Run
from kagglekit.runs.store import RunStore
from kagglekit.storage.digests import digest, loaded_digest
from kagglekit.training.scoring import scored_run


def blend_runs(
    problem: Problem,
    members: Sequence[Run],
    method: str,
    other_metrics: tuple[str, ...],
    deadline: float = math.inf,
) -> Run:
    started, store = time.monotonic(), RunStore(problem.home)
    members = ranked(sorted(members, key=lambda run: run.id))
    ids = [member.id for member in members]
    run_id = f"blend-{digest(ids, method, loaded_digest('kagglekit'))[:8]}"
    with store.drafting(run_id) as draft:
        if run := store.whole(run_id):
            return run
        layout, truth = problem.dataset.layout, problem.dataset.truth
        covered = min(member.covered for member in members)
        oofs = [store.predictions(member, "oof") for member in members]
        blended = blend(method, layout, truth, oofs, problem.folds, covered, deadline)
        weights = {id: float(w) for id, w in zip(ids, blended.weights, strict=True) if w}
        tests = [
            store.predictions(each, "test") if each.id in weights else None for each in members
        ]
        run = scored_run(
            problem,
            blended.oof,
            covered,
            other_metrics,
            id=run_id,
            kind="blend",
            model="blend",
            seconds=time.monotonic() - started,
            params={"method": method},
            members=dict(sorted(weights.items(), key=lambda pair: -pair[1])),
            made_with={"order": ids, "recipe": blended.recipe},
        )
        run = replace(run, notes=_verdict(run, members[0]))
        problem.keep()
        return store.publish(draft, run, blended.oof, apply_recipe(blended.recipe, layout, tests))


def _verdict(run: Run, best: Run) -> list[str]:
    comparison = compare(run, best)
    if run.gain(comparison.difference) <= 0:
        return [f"The blend is no better than its best member, {best.label}."]
    if not comparison.better:
        return [f"The blend is ahead of its best member, {best.label}, but within noise."]
    return []
