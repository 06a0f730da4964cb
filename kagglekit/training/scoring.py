"""From predictions to a scored record, the same for every kind of Run."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from kagglekit.contracts.model import Context, Task
from kagglekit.contracts.series import Series
from kagglekit.contracts.table import Rows, Table
from kagglekit.data.layout import Layout, known
from kagglekit.execution.source import ModelSource
from kagglekit.metrics.catalog import find_metric
from kagglekit.models.output import widened
from kagglekit.runs.problem import Problem
from kagglekit.runs.recipe import Recipe
from kagglekit.runs.run import BASELINES, Run
from kagglekit.runs.store import Predictions, RunStore
from kagglekit.scoring.answers import decide, score
from kagglekit.scoring.evaluation import evaluate, fold_answers
from kagglekit.storage.records import DamagedError, read_record, write_record


def task_of(layout: Layout, target: int) -> Task:
    if layout.targets[target].is_numeric:
        return Task(layout.metric.objective, quantile=layout.metric.quantile)
    return Task("logloss", len(layout.targets[target].classes))


def to_training(layout: Layout, target: int, truth: np.ndarray) -> np.ndarray:
    if layout.targets[target].is_numeric:
        return layout.metric.to_training(truth.astype(np.float64))
    return truth


def from_training(layout: Layout, target: int, values: np.ndarray) -> np.ndarray:
    if layout.targets[target].is_numeric:
        return layout.metric.from_training(values)
    return values


def blank(layout: Layout, target: int, rows: int) -> np.ndarray:
    """Room for one target's predictions, NaN until a fold fills it."""
    if classes := task_of(layout, target).classes:
        return np.full((rows, classes), np.nan, np.float32)
    return np.full(rows, np.nan)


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
        rows = np.flatnonzero((folds.fold >= 0) & (folds.fold < covered))
        answers = tuple(
            each[rows] for each in fold_answers(layout, truth, oof, folds, covered, data)
        )
        actual = tuple(each[rows] for each in truth)
        other_scores = {
            name: score(layout, actual, answers, name, data.take(rows)) for name in others
        }
    plain = baseline(problem, covered)
    return Run(
        recipe=recipe,
        problem=problem.info,
        created=datetime.now(UTC).isoformat(timespec="milliseconds"),
        running_scores=[float(each) for each in evaluation.running_scores],
        baseline=plain["score"],
        baseline_model=plain["model"],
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


def baseline(problem: Problem, covered: int) -> dict[str, Any]:
    """The `model`, `score` and `fold_scores` of the best baseline, worked out once."""
    dataset, info = problem.dataset, problem.info
    name = f"{info.id}-{info.snapshot}" if dataset.forecast else info.id
    path = problem.home / "baselines" / f"{name}-{covered}.json"
    with suppress(DamagedError):
        return {"model": "prior"} | read_record(path, "")
    layout, truth, series = dataset.layout, dataset.truth, dataset.train_series
    found: list[dict[str, Any]] = []
    for model in BASELINES if series else BASELINES[:1]:
        oof = [_plain(problem, model, series, target, covered) for target in range(len(truth))]
        evaluation = evaluate(layout, truth, oof, problem.folds, covered, dataset.row_data)
        scores = {"score": float(evaluation.score), "fold_scores": list(evaluation.fold_scores)}
        found.append({"model": model, **scores})
    best = (max if info.higher_is_better else min)(found, key=lambda each: each["score"])
    write_record(path, best)
    return best


def _plain(
    problem: Problem, name: str, series: Series | None, target: int, covered: int
) -> np.ndarray:
    """A baseline's out-of-fold predictions. It needs no features, and so no worker."""
    layout, truth = problem.dataset.layout, problem.dataset.truth[target]
    task, oof = task_of(layout, target), blank(layout, target, len(truth))
    empty = np.empty((len(truth), 0))
    table, model = Table(empty, empty, (), (), (), series=series), ModelSource.find(name).load()()
    for fold in range(covered):
        rows, scored = problem.folds.training(fold), problem.folds.scored(fold)
        rows = rows[known(truth[rows]) & (series.step[rows] >= 0 if series else True)]
        seen, own = truth[rows], problem.dataset.row_data.take(rows).weight
        y, weight = to_training(layout, target, seen), layout.metric.training_weight(seen, own)
        model.fit(Rows(table.take(rows), y, weight, np.zeros(len(rows), np.int8)), Context(task))
        answer = model.predict(table.take(scored if series else scored[:1]))
        if task.classes:
            answer = widened(answer, np.arange(task.classes), task.classes)
        oof[scored] = from_training(layout, target, answer)
    return oof
