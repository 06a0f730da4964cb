"""The score to beat: that of the best model that uses no features."""

from contextlib import suppress
from typing import Any

import numpy as np

from kagglekit.contracts.model import Context
from kagglekit.contracts.series import Series
from kagglekit.contracts.table import Rows, Table
from kagglekit.data.layout import known
from kagglekit.execution.source import ModelSource
from kagglekit.models.output import widened
from kagglekit.runs.problem import Problem
from kagglekit.runs.run import BASELINES
from kagglekit.scoring.evaluation import evaluate
from kagglekit.storage.records import DamagedError, read_record, write_record
from kagglekit.training.targets import blank, from_training, task_of, to_training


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
        oof = [
            _out_of_fold(problem, model, series, target, covered) for target in range(len(truth))
        ]
        evaluation = evaluate(layout, truth, oof, problem.folds, covered, dataset.row_data)
        scores = {"score": float(evaluation.score), "fold_scores": list(evaluation.fold_scores)}
        found.append({"model": model, **scores})
    best = (max if info.higher_is_better else min)(found, key=lambda each: each["score"])
    write_record(path, best)
    return best


def _out_of_fold(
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
