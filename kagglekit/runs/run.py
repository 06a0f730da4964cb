"""The record of a Run."""

from dataclasses import dataclass, field
from typing import Any, Literal

# A trial is one step of a search; the tuned Run stands for the whole search.
Kind = Literal["model", "trial", "tuned", "blend", "import"]


@dataclass(frozen=True)
class ProblemInfo:
    """What Runs are scored on."""

    id: str
    """Runs of one board share data, targets, metric and folds, so they rank and blend."""
    snapshot: str
    folds: str
    """With `snapshot`, the names under which the workspace keeps the folds and the data."""
    metric: str
    higher_is_better: bool
    perfect: float | None
    fold_count: int
    split: str
    demo: bool
    practice: bool | None
    """Whether the test rows were cut from labelled ones. None where it was not recorded."""


@dataclass(frozen=True, repr=False)
class Run:
    """Out-of-fold predictions, test predictions, fitted models, and what made them."""

    id: str
    kind: Kind
    model: str
    problem: ProblemInfo
    created: str
    seconds: float

    local_score: float
    baseline: float
    """The score of `prior` on the same folds."""
    other_scores: dict[str, float]
    fold_scores: list[float]
    """For the folds that it covers, which are always the first ones."""
    fold_rows: list[int]
    resampled: list[list[float]]
    """Each fold's score on resamples that all Runs of a board share."""
    rules: Any
    """Thresholds or cut points that turn predictions into the file's answers."""
    checksums: dict[str, int]

    params: dict[str, Any] = field(default_factory=dict)
    members: dict[str, float] = field(default_factory=dict)
    """For a blend or a tuned Run, the weight of each Run in its test predictions."""
    made_with: dict[str, Any] = field(default_factory=dict)
    """Seeds, code fingerprints or a blend's recipe: what `predict` needs to repeat it."""
    notes: list[str] = field(default_factory=list)
    name: str | None = None
    public_score: float | None = None

    @property
    def metric(self) -> str:
        return self.problem.metric

    @property
    def covered(self) -> int:
        return len(self.fold_scores)

    @property
    def label(self) -> str:
        return self.name or self.id

    @property
    def stands_for(self) -> list[str]:
        """The trials that a tuned Run replaces on the leaderboard, with its earlier selves."""
        return self.made_with.get("stands_for", [])

    def summary(self) -> dict[str, Any]:
        return {
            "run": self.id,
            "name": self.name,
            "kind": self.kind,
            "model": self.model,
            "metric": self.metric,
            "local_score": self.local_score,
            "fold_scores": self.fold_scores,
            "baseline": self.baseline,
            "other_scores": self.other_scores,
            "public_score": self.public_score,
            "seconds": self.seconds,
            "params": self.params,
            "members": self.members,
            "notes": self.notes,
            "demo": self.problem.demo,
        }

    def gain(self, difference: float) -> float:
        """A difference in score, signed so that more is better."""
        return difference if self.problem.higher_is_better else -difference

    def __repr__(self) -> str:
        demo = ", demo data" if self.problem.demo else ""
        return f"<Run {self.label}: {self.metric} {self.local_score:.5f}{demo}>"
