"""`validate` and `score`, for any submission file."""

from typing import Any

import polars as pl

from kagglekit.data.layout import Layout
from kagglekit.errors import DataError
from kagglekit.results.checks import Score, Validation
from kagglekit.submission.grading import Part, grade, read_answers
from kagglekit.submission.standalone import layout_from_files
from kagglekit.submission.validator import check_submission
from kagglekit.training.scoring import side_metrics
from kagglekit.workspace.workspace import Workspace


def validate(workspace: Workspace, file: Any) -> Validation:
    dataset = workspace.dataset
    checked = check_submission(file, dataset.layout, dataset.sample)
    return Validation(checked.rows, checked.faults, workspace.demo_rows is not None)


def score(workspace: Workspace, file: Any, answers: Any, part: Part | None) -> Score:
    """Given answers count whole, and a practice competition's own by their public part."""
    if part not in (None, "public", "private", "all"):
        raise DataError(f"There is no part {part!r}. Choose public, private or all.")
    part = part or ("public" if answers is None else "all")
    if answers is None and (answers := workspace.answers) is None:
        raise DataError(f"Only Kaggle knows {workspace.name}'s answers. Give yours with --answers.")
    layout, sample = _layout(workspace, file, answers)
    ids, truth = read_answers(answers, layout, part)
    others = side_metrics(layout, workspace.adapter.other_metrics)
    scores = grade(file, layout, sample, ids, truth, others)
    own, demo = scores.pop(layout.metric.name), workspace.demo_rows is not None
    return Score(layout.metric.name, own, scores, part, len(ids), demo)


def _layout(workspace: Workspace, file: Any, answers: Any) -> tuple[Layout, pl.DataFrame | None]:
    """With no data at hand, the two files say enough, which saves a download."""
    settings, adapter = workspace.settings, workspace.adapter
    if settings.data or workspace.demo_rows is not None or workspace.was_opened:
        dataset = workspace.dataset
        return dataset.layout, dataset.sample
    if not (metric := settings.metric or adapter.metric):
        raise DataError(f"The metric of {workspace.name} is not known yet. Give it with --metric.")
    positive = settings.positive or adapter.positive
    return layout_from_files(
        file, answers, metric, settings.target, positive, workspace.metric
    ), None
