"""`validate` and `score`, for any submission file."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl
from rich.console import RenderableType

from kagglekit.data.layout import Layout
from kagglekit.errors import DataError
from kagglekit.progress import plain
from kagglekit.results.views import DEMO, Shown, fact
from kagglekit.submission.faults import Fault
from kagglekit.submission.grading import Part, grade, read_answers
from kagglekit.submission.standalone import layout_from_files
from kagglekit.submission.validator import check_submission
from kagglekit.training.scoring import side_metrics
from kagglekit.wording import number
from kagglekit.workspace.workspace import Workspace


@dataclass(frozen=True)
class Validation(Shown):
    rows: int
    faults: list[Fault]
    demo: bool

    @property
    def valid(self) -> bool:
        return not self.faults

    def lines(self) -> Iterator[RenderableType]:
        yield from [plain(DEMO, "yellow")] * self.demo
        if self.valid:
            yield plain(f"The file is valid: {self.rows:,} rows.", "green")
        else:
            yield plain("The file is not fit to send. Mend this, then check it again:", "red")
            yield from (plain(f"  {fault.message}") for fault in self.faults)

    def summary(self) -> dict[str, Any]:
        faults = [{"kind": fault.kind, "message": fault.message} for fault in self.faults]
        return {"valid": self.valid, "rows": self.rows, "faults": faults, "demo": self.demo}


@dataclass(frozen=True)
class Score(Shown):
    metric: str
    score: float
    other_scores: dict[str, float]
    part: Part
    rows: int
    demo: bool

    def lines(self) -> Iterator[RenderableType]:
        yield from [plain(DEMO, "yellow")] * self.demo
        rows = f"{self.rows:,} rows" + f" of the {self.part} part" * (self.part != "all")
        yield fact("Score", f"{self.metric} {number(self.score)} on {rows}", "bold green")
        for metric, other in self.other_scores.items():
            yield fact("", f"{metric} {number(other)}")

    def summary(self) -> dict[str, Any]:
        return vars(self).copy()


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
    return layout_from_files(file, answers, metric, settings.target, positive), None
