"""`validate` and `score`, for any submission file."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rich.console import RenderableType

from kagglekit.api.project import Project
from kagglekit.api.views import DEMO, Shown, fact, number
from kagglekit.errors import DataError
from kagglekit.metrics.catalog import find_metric
from kagglekit.progress import plain
from kagglekit.submission.faults import Fault
from kagglekit.submission.grading import Part, grade, read_answers
from kagglekit.submission.validator import check_submission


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
    dataset = project.ground.dataset
    checked = check_submission(file, dataset.layout, dataset.sample)
    return Validation(checked.rows, checked.faults, project.ground.basis.demo)


def score(project: Project, file: Any, answers: Any, part: Part | None) -> Score:
    """Given answers count whole, and a practice competition's own by their public part."""
    if part not in (None, "public", "private", "all"):
        raise DataError(f"There is no part {part!r}. Choose public, private or all.")
    dataset = project.ground.dataset
    part = part or ("public" if answers is None else "all")
    if answers is None and (answers := project.answers) is None:
        raise DataError(f"Only Kaggle knows {project.name}'s answers. Give yours with --answers.")
    ids, truth = read_answers(answers, dataset.layout, part)
    forms = {target.form for target in dataset.layout.targets}
    others = [
        name for name in project.adapter.other_metrics if forms <= set(find_metric(name).forms)
    ]
    scores = grade(file, dataset.layout, dataset.sample, ids, truth, others)
    own = scores.pop(dataset.layout.metric)
    return Score(
        project.ground.basis.metric, own, scores, part, len(ids), project.ground.basis.demo
    )
