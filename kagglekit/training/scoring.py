"""From predictions to a scored record, the same for every kind of Run."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import numpy as np

from kagglekit.contracts.model import Context, Task
from kagglekit.contracts.table import Rows, Table
from kagglekit.data.layout import Layout
from kagglekit.execution.source import ModelSource
from kagglekit.metrics.catalog import find_metric
from kagglekit.models.output import widened
from kagglekit.runs.problem import Problem
from kagglekit.runs.run import Run
from kagglekit.runs.store import Predictions
from kagglekit.scoring.answers import score
from kagglekit.scoring.evaluation import evaluate, fold_answers
from kagglekit.storage.records import DamagedError, read_record, write_record


def task_of(layout: Layout, target: int) -> Task:
    if layout.targets[target].is_numeric:
        return Task(layout.metric.objective)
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
    problem: Problem, oof: Predictions, covered: int, other_metrics: tuple[str, ...], **fields: Any
) -> Run:
    layout, truth, folds = problem.dataset.layout, problem.dataset.truth, problem.folds
    evaluation = evaluate(layout, truth, oof, folds, covered)
    other_scores = {}
    if others := side_metrics(layout, other_metrics):
        rows = (folds.fold >= 0) & (folds.fold < covered)
        answers = tuple(each[rows] for each in fold_answers(layout, truth, oof, folds, covered))
        known = tuple(each[rows] for each in truth)
        other_scores = {name: score(layout, known, answers, name) for name in others}
    return Run(
        problem=problem.info,
        created=datetime.now(UTC).isoformat(timespec="milliseconds"),
        local_score=float(evaluation.score),
        baseline=baseline(problem, covered)["score"],
        other_scores=other_scores,
        fold_scores=[float(each) for each in evaluation.fold_scores],
        fold_rows=[int(each) for each in evaluation.fold_rows],
        resampled=[[float(f"{each:.7g}") for each in fold] for fold in evaluation.resampled],
        rules=evaluation.rules,
        checksums={},
        **fields,
    )


def baseline(problem: Problem, covered: int) -> dict[str, Any]:
    """The `score` and `fold_scores` of `prior`, worked out once for a board."""
    path = problem.home / "baselines" / f"{problem.info.id}-{covered}.json"
    with suppress(DamagedError):
        return read_record(path, "")
    layout, truth = problem.dataset.layout, problem.dataset.truth
    oof = tuple(_prior(problem, target, covered) for target in range(len(truth)))
    evaluation = evaluate(layout, truth, oof, problem.folds, covered)
    scores = {"score": float(evaluation.score), "fold_scores": list(evaluation.fold_scores)}
    write_record(path, scores)
    return scores


def _prior(problem: Problem, target: int, covered: int) -> np.ndarray:
    layout, truth = problem.dataset.layout, problem.dataset.truth[target]
    task, values = task_of(layout, target), to_training(layout, target, truth)
    weight = layout.metric.training_weight(truth)
    empty = np.empty((len(truth), 0))
    rows = Rows(Table(empty, empty, (), (), ()), values, weight, np.zeros(len(truth), np.int8))
    oof, prior = blank(layout, target, len(truth)), ModelSource.find("prior").load()()
    for fold in range(covered):
        prior.fit(rows.take(problem.folds.training(fold)), Context(task))
        answer = prior.predict(rows.table.take(slice(1)))
        if task.classes:
            answer = widened(answer, np.arange(task.classes), task.classes)
        oof[problem.folds.scored(fold)] = from_training(layout, target, answer)
    return oof
