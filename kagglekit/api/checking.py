"""`validate` and `score`, for any submission file."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl
from rich.console import RenderableType

from kagglekit.api.project import Project
from kagglekit.api.views import DEMO, Shown, fact
from kagglekit.dataset.layout import Layout
from kagglekit.errors import DataError
from kagglekit.progress import plain
from kagglekit.submission.faults import Fault
from kagglekit.submission.grading import Part, grade, read_answers
from kagglekit.submission.standalone import layout_from_files
from kagglekit.submission.validator import check_submission
from kagglekit.training.scoring import side_metrics
from kagglekit.wording import number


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


def validate(project: Project, file: Any) -> Validation:
    dataset = project.dataset
    checked = check_submission(file, dataset.layout, dataset.sample)
    return Validation(checked.rows, checked.faults, project.demo_rows is not None)


def score(project: Project, file: Any, answers: Any, part: Part | None) -> Score:
    """Given answers count whole, and a practice competition's own by their public part."""
    if part not in (None, "public", "private", "all"):
        raise DataError(f"There is no part {part!r}. Choose public, private or all.")
    part = part or ("public" if answers is None else "all")
    if answers is None and (answers := project.answers) is None:
        raise DataError(f"Only Kaggle knows {project.name}'s answers. Give yours with --answers.")
    layout, sample = _layout(project, file, answers)
    ids, truth = read_answers(answers, layout, part)
    others = side_metrics(layout, project.adapter.other_metrics)
    scores = grade(file, layout, sample, ids, truth, others)
    own, demo = scores.pop(layout.metric), project.demo_rows is not None
    return Score(layout.metric, own, scores, part, len(ids), demo)


def _layout(project: Project, file: Any, answers: Any) -> tuple[Layout, pl.DataFrame | None]:
    """With no data at hand, the two files say enough, which saves a download."""
    settings, adapter = project.settings, project.adapter
    if settings.data or project.demo_rows is not None or project.was_opened:
        dataset = project.dataset
        return dataset.layout, dataset.sample
    if not (metric := settings.metric or adapter.metric):
        raise DataError(f"The metric of {project.name} is not known yet. Give it with --metric.")
    positive = settings.positive or adapter.positive
    return layout_from_files(file, answers, metric, settings.target, positive), None
