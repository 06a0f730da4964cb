"""`validate` and `score`, for any submission file."""

from typing import Any

import numpy as np
import polars as pl

from kagglekit.data.dataset import Dataset
from kagglekit.data.layout import Layout
from kagglekit.data.weights import Unweighable, row_data, short_name, typed_rows, whole_rows
from kagglekit.errors import DataError
from kagglekit.metrics.draws import UNWEIGHTED, RowData
from kagglekit.results.checks import Score, Validation
from kagglekit.submission.grading import Usage, grade, labels_of, read_answers
from kagglekit.submission.standalone import layout_from_files
from kagglekit.submission.validator import check_submission
from kagglekit.training.scoring import side_metrics
from kagglekit.workspace.workspace import Workspace


def validate(workspace: Workspace, file: Any) -> Validation:
    dataset = workspace.dataset
    checked = check_submission(file, dataset.layout, dataset.sample)
    return Validation(checked.rows, checked.faults, workspace.is_demo)


def score(workspace: Workspace, file: Any, answers: Any, part: Usage | None) -> Score:
    """By default on all of the given answers, or on the public part of a practice competition's."""
    if part not in (None, "public", "private", "all"):
        raise DataError(f"There is no part {part!r}. Choose public, private or all.")
    part = part or ("public" if answers is None else "all")
    if answers is None and (answers := workspace.answers) is None:
        raise DataError(f"Only Kaggle knows {workspace.name}'s answers. Give yours with --answers.")
    dataset = _dataset(workspace)
    layout = dataset.layout if dataset else _layout_of_files(workspace, file, answers)
    weight = workspace.settings.weight
    table = read_answers(answers, layout, part)
    ids, truth = labels_of(table, layout)

    def answers_data(places: np.ndarray) -> RowData:
        if not (weight or layout.metric.takes_rows):
            return UNWEIGHTED
        typed = typed_rows(dataset)[len(dataset.train) + places] if dataset else pl.DataFrame()
        try:
            return row_data(
                layout, whole_rows(layout, typed, table, truth), weight, workspace.weigh
            )
        except Unweighable as error:
            raise DataError(f"{error} What the test rows lack must be in the answers.") from error

    others = side_metrics(layout, workspace.adapter.other_metrics)
    sample = dataset.sample if dataset else None
    scores = grade(file, layout, sample, ids, truth, others, answers_data)
    own = scores.pop(layout.metric.name)
    return Score(
        layout.metric.name, own, scores, part, len(ids), workspace.is_demo, short_name(weight)
    )


def _dataset(workspace: Workspace) -> Dataset | None:
    """None if the data would have to be downloaded: the file and the answers are enough."""
    if workspace.settings.data or workspace.is_demo or workspace.was_opened:
        return workspace.dataset
    return None


def _layout_of_files(workspace: Workspace, file: Any, answers: Any) -> Layout:
    settings, adapter = workspace.settings, workspace.adapter
    if not (metric := settings.metric or adapter.metric):
        raise DataError(f"The metric of {workspace.name} is not known yet. Give it with --metric.")
    positive = settings.positive or adapter.positive
    return layout_from_files(file, answers, metric, settings.target, positive, workspace.metric)
