"""What `train` and `compare` return."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rich.console import RenderableType

from kagglekit.errors import ModelError
from kagglekit.results.views import Result, demo_lines, fact, run_lines
from kagglekit.runs.ranking import Comparison
from kagglekit.runs.run import Run
from kagglekit.wording import beside, number


@dataclass(frozen=True)
class Trained(Result):
    """The Runs of several models, and the failures of the rest."""

    runs: list[Run]
    failures: list[ModelError]

    def lines(self) -> Iterator[RenderableType]:
        for place, run in enumerate(self.runs):
            if place:
                yield ""
            yield from run_lines(run)

    def summary(self) -> list[dict[str, Any]]:
        return [run.summary() for run in self.runs]


@dataclass(frozen=True)
class Verdict(Comparison, Result):
    """Whether two Runs differ by more than noise."""

    def lines(self) -> Iterator[RenderableType]:
        yield from demo_lines(self.first.problem.demo)
        for label, run in (("A", self.first), ("B", self.second)):
            yield fact(label, f"{run.metric} {number(run.score_on(self.folds))}  {run.label}")
        difference, low, high = (
            beside(self.difference + side * self.margin, self.first.local_score)
            for side in (0, -1, 1)
        )
        yield fact("A - B", f"{difference}, with 95% from {low} to {high}")
        if self.folds < self.first.problem.fold_count:
            yield fact("", f"All on the {self.folds} folds that both cover.")
        verdict = f"{self.better.label} is better." if self.better else "That is within noise."
        yield fact("Verdict", verdict, "bold")

    def summary(self) -> dict[str, Any]:
        return {
            "a": self.first.id,
            "b": self.second.id,
            "metric": self.first.metric,
            "scores": [run.score_on(self.folds) for run in (self.first, self.second)],
            "difference": self.difference,
            "interval": [self.difference - self.margin, self.difference + self.margin],
            "folds": self.folds,
            "better": self.better and self.better.id,
            "demo": self.first.problem.demo,
        }
