"""What `validate` and `score` return."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rich.console import RenderableType

from kagglekit.progress import plain
from kagglekit.results.views import Result, demo_lines, fact, weighted_by
from kagglekit.submission.faults import Fault
from kagglekit.submission.grading import Usage
from kagglekit.wording import number


@dataclass(frozen=True)
class Validation(Result):
    """A submission file's faults."""

    rows: int
    faults: list[Fault]
    demo: bool

    @property
    def valid(self) -> bool:
        return not self.faults

    def lines(self) -> Iterator[RenderableType]:
        yield from demo_lines(self.demo)
        if self.valid:
            yield plain(f"The file is valid: {self.rows:,} rows.", "green")
        else:
            yield plain("The file is not fit to send. Mend this, then check it again:", "red")
            yield from (plain(f"  {fault.message}") for fault in self.faults)

    def summary(self) -> dict[str, Any]:
        faults = [{"kind": fault.kind, "message": fault.message} for fault in self.faults]
        return {"valid": self.valid, "rows": self.rows, "faults": faults, "demo": self.demo}


@dataclass(frozen=True)
class Score(Result):
    """A file's score against answers."""

    metric: str
    score: float
    other_scores: dict[str, float]
    part: Usage
    rows: int
    demo: bool
    weight: str | None = None

    def lines(self) -> Iterator[RenderableType]:
        yield from demo_lines(self.demo)
        rows = f"{self.rows:,} rows" + ("" if self.part == "all" else f" of the {self.part} part")
        rows += weighted_by(self.weight)
        yield fact("Score", f"{self.metric} {number(self.score)} on {rows}", "bold green")
        for metric, other in self.other_scores.items():
            yield fact("", f"{metric} {number(other)}")

    def summary(self) -> dict[str, Any]:
        return vars(self).copy()
