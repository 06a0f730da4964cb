"""From predictions to a scored record, the same for every kind of Run."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from kagglekit.data.layout import Layout
from kagglekit.metrics.catalog import find_metric
from kagglekit.runs.problem import Problem
from kagglekit.runs.recipe import Recipe
from kagglekit.runs.run import Run
from kagglekit.runs.store import Predictions, RunStore
from kagglekit.scoring.answers import decide, score
from kagglekit.scoring.evaluation import evaluate, fold_answers
from kagglekit.training.baselines import baseline
from kagglekit.validation.folds import Folds


def side_metrics(layout: Layout, names: tuple[str, ...]) -> list[str]:
    """Those of an adapter's other metrics that can score the file as it is."""
    forms = {target.form for target in layout.targets}
    return [
        name
        for name in names
        if name != layout.metric.name and forms <= set(find_metric(name).forms)
    ]


def scored_run(
    problem: Problem,
    recipe: Recipe,
    oof: Predictions,
    other_metrics: tuple[str, ...],
    **fields: Any,
) -> Run:
    layout, truth, folds = problem.dataset.layout, problem.dataset.truth, problem.folds
    covered, data = recipe.folds, problem.dataset.row_data
    evaluation = evaluate(layout, truth, oof, folds, covered, data)
    other_scores = {}
    if others := side_metrics(layout, other_metrics):
        rows = folds.covered(covered)
        answers = tuple(
            each[rows] for each in fold_answers(layout, truth, oof, folds, covered, data)
        )
        actual = tuple(each[rows] for each in truth)
        other_scores = {
            name: score(layout, actual, answers, name, data.take(rows)) for name in others
        }
    to_beat = baseline(problem, covered)
    return Run(
        recipe=recipe,
        problem=problem.info,
        created=datetime.now(UTC).isoformat(timespec="milliseconds"),
        running_scores=[float(each) for each in evaluation.running_scores],
        baseline=to_beat["score"],
        baseline_model=to_beat["model"],
        other_scores=other_scores,
        fold_scores=[float(each) for each in evaluation.fold_scores],
        fold_rows=[int(each) for each in evaluation.fold_rows],
        fold_weights=evaluation.fold_weights,
        resampled=[[float(f"{each:.7g}") for each in fold] for fold in evaluation.resampled],
        rules=evaluation.rules,
        **fields,
    )


def publish(problem: Problem, draft: Path, run: Run, oof: Predictions, test: Predictions) -> Run:
    """Store a scored Run, and the Problem that it needs."""
    layout = problem.dataset.layout
    if all(target.form in ("label", "ordinal", "top-k") for target in layout.targets):
        # Different probabilities may give the same labels.
        labels = b"".join(each.tobytes() for each in decide(layout, test, run.rules))
        run = replace(run, answers=hashlib.sha256(labels).hexdigest()[:16])
    problem.keep()
    return RunStore(problem.home).publish(draft, run, oof, test)


def with_caveats_of(sources: Sequence[Run], run: Run) -> Run:
    """A Run is no more honest than the Runs whose predictions it is made from."""
    caveats = list(dict.fromkeys(said for each in sources for said in each.caveats))
    leaks = any(each.leaks for each in sources)
    return replace(run, notes=[*run.notes, *caveats], caveats=caveats, leaks=leaks)


def winner_without(fold: int, trials: Sequence[Run], folds: Folds, covered: int) -> Run:
    """The best trial on the folds that may inform this one."""
    informing = folds.informing(fold, covered)
    return max(trials, key=lambda run: run.gain(sum(run.fold_scores[k] for k in informing)))
