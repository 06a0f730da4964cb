"""What `update` returns."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from rich.console import RenderableType

from kagglekit.errors import listed
from kagglekit.results.views import Result, demo_lines, fact, facts, note_lines
from kagglekit.runs.ranking import margin
from kagglekit.runs.run import Run
from kagglekit.training.updates.drift import Shift
from kagglekit.wording import counted, first_of, with_margin

_SHIFTS_SHOWN = 5


@dataclass(frozen=True)
class Updated(Result):
    """A Run that has learnt from new rows, how its parent did on them, and how they differ."""

    run: Run
    parent: Run
    models: dict[str, str]
    """For each model in the parent, whether it `carried on` or was `refitted`."""
    shifts: list[Shift]

    @property
    def score(self) -> float:
        """The parent's, on the new rows."""
        return self.run.local_score

    @property
    def rows(self) -> int:
        return self.run.fold_rows[0]

    @property
    def margin(self) -> float:
        """Of `score`. A few rows can agree by chance, so it is at least the parent's, scaled up."""
        fewer = sum(self.parent.fold_rows) / self.rows
        return max(margin(self.run), margin(self.parent) * math.sqrt(fewer))

    @property
    def has_worsened(self) -> bool:
        """Whether that score is behind the parent's local score by more than noise."""
        loss = self.run.gain(self.parent.local_score - self.score)
        return loss > math.hypot(self.margin, margin(self.parent))

    @property
    def has_drifted(self) -> bool:
        return self.has_worsened or bool(self.shifts)

    def lines(self) -> Iterator[RenderableType]:
        run, parent = self.run, self.parent
        yield from demo_lines(run.problem.demo)
        yield fact("Run", f"{run.title}, from {parent.label}", "bold")
        before = f"{run.metric} {with_margin(self.score, self.margin)}"
        yield fact("Before", f"{before} on the {counted(self.rows, 'new row')}", "bold green")
        earlier = with_margin(parent.local_score, margin(parent))
        yield fact("Expected", f"{earlier}, as over {parent.problem.split}")
        drift = [shift.sentence for shift in self.shifts[:_SHIFTS_SHOWN]]
        if rest := first_of(len(drift), len(self.shifts), "largest shifts"):
            drift.append(rest.strip())
        if self.has_worsened:
            drift.insert(0, "The score is worse than expected, by more than noise.")
        yield from facts("Drift", drift or ["None found."], "yellow" if drift else "")
        for way in dict.fromkeys(self.models.values()):
            yield fact(
                way.capitalize(), listed(k for k, each in self.models.items() if each == way)
            )
        yield from note_lines(run.notes)

    def summary(self) -> dict[str, Any]:
        return {
            "run": self.run.id,
            "name": self.run.name,
            "parent": self.parent.id,
            "rows": self.rows,
            "metric": self.run.metric,
            "score_before_learning": self.score,
            "margin": self.margin,
            "expected_score": self.parent.local_score,
            "has_worsened": self.has_worsened,
            "has_drifted": self.has_drifted,
            "shifts": list(map(asdict, self.shifts)),
            "models": self.models,
            "notes": self.run.notes,
            "demo": self.run.problem.demo,
        }
