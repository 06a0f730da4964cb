"""What `submit` returns."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from rich.console import RenderableType

from kagglekit.results.views import Result, demo_lines, fact, run_lines
from kagglekit.runs.run import Run
from kagglekit.uploads.public import Rank
from kagglekit.wording import number


@dataclass(frozen=True)
class Submission(Result):
    """A checked submission file, with its scores so far."""

    file: Path
    rows: int
    metric: str
    demo: bool
    run: Run | None
    """None for a file that no stored Run wrote."""
    uploaded: bool = False
    public_score: float | None = None
    """From Kaggle, or from the public part of a practice competition's answers."""
    private_score: float | None = None
    """Kaggle tells it once a competition is over."""
    rank: Rank | None = None
    next_step: str = ""

    def lines(self) -> Iterator[RenderableType]:
        if self.run:
            yield from run_lines(self.run)
        else:
            yield from demo_lines(self.demo)
            yield fact("Local score", "none: no stored Run wrote this file")
        state = "checked, uploaded" if self.uploaded else "checked"
        yield fact("File", f"{self.file} ({self.rows:,} rows, {state})")
        if self.public_score is not None:
            yield fact("Public score", number(self.public_score), "bold green")
        if self.private_score is not None:
            yield fact("Private", number(self.private_score))
        if self.rank:
            yield fact("Public rank", f"{self.rank.place:,} of {self.rank.teams:,} teams")
        if self.next_step:
            yield fact("Next", self.next_step)

    def summary(self) -> dict[str, Any]:
        about = self.run.summary() if self.run else {"run": None, "local_score": None}
        return about | {
            "metric": self.metric,
            "demo": self.demo,
            "file": str(self.file),
            "rows": self.rows,
            "uploaded": self.uploaded,
            "public_score": self.public_score,
            "private_score": self.private_score,
            "rank": self.rank and asdict(self.rank),
        }
