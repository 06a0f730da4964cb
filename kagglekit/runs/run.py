"""The record of a Run."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from kagglekit.runs.recipe import Recipe
from kagglekit.wording import number

# A trial is a model that only a search asked for; the tuned Run stands for the whole search.
Kind = Literal["model", "trial", "tuned", "blend", "import"]
BASELINES = ("prior", "last-value", "seasonal-naive")
"""Models that learn nothing from the features. All but the first are for forecasts."""


@dataclass(frozen=True)
class ProblemInfo:
    """What a Run records of its Problem."""

    id: str
    """Of the data, targets, metric, weights and folds. Only Runs that share it are compared."""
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
    weight: str | None = None
    """The column or function that weights the rows."""


@dataclass(frozen=True, repr=False)
class Run:
    """A recipe, with its out-of-fold and test predictions and all that was fitted."""

    id: str
    kind: Kind
    model: str
    recipe: Recipe
    problem: ProblemInfo
    created: str
    seconds: float

    running_scores: list[float]
    """The score of the first one, two, ... folds together, up to all that it covers."""
    baseline: float
    """The score of `baseline_model` on the same folds."""
    other_scores: dict[str, float]
    fold_scores: list[float]
    fold_rows: list[int]
    resampled: list[list[float]]
    """Each fold's score on resamples that all Runs of a Problem share."""
    rules: Any
    """Thresholds or cut points that turn predictions into the file's answers."""

    fold_weights: list[float] = field(default_factory=list)
    """The total weight of each fold's rows, where they have weights."""
    baseline_model: str = "prior"
    answers: str = ""
    """A fingerprint that Runs with the same submission file share."""
    checksums: dict[str, int] = field(default_factory=dict)
    seconds_allowed: float | None = None
    """For a Run made under a deadline, the least time that any of its fits had."""
    fit_seconds: float = 0.0
    members: dict[str, float] = field(default_factory=dict)
    """For a blend or a tuned Run, the weight of each Run in its test predictions."""
    combination: Any = None
    """How a blend combines the members of its recipe."""
    stands_for: list[str] = field(default_factory=list)
    """For a tuned Run: its trials, and the tuned Runs from earlier in the same search."""
    notes: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    """Those of its notes that bear on the honesty of any Run that is made from it."""
    leaks: bool = False
    """Whether its predictions are known to have seen labels that the split forbids."""
    parent: str | None = None
    """The Run that it is an update of. Its local score is that Run's on the `new_rows`."""
    new_rows: str = ""
    """Their file, if they came from one."""
    fitted_on: ProblemInfo | None = None
    """For an update that kept its parent's fits: the Problem that those were first made on."""
    name: str | None = None
    public_score: float | None = None

    @property
    def local_score(self) -> float:
        return self.running_scores[-1]

    @property
    def params(self) -> dict[str, Any]:
        return self.recipe.params

    @property
    def metric(self) -> str:
        return self.problem.metric

    @property
    def covered(self) -> int:
        return len(self.fold_scores)

    @property
    def needs(self) -> list[str]:
        """The ids of the Runs that it needs in order to predict."""
        return list(self.members or self.recipe.stack["runs"])

    @property
    def as_fitted(self) -> "Run":
        """With the Problem that its saved state refers to."""
        return replace(self, problem=self.fitted_on) if self.fitted_on else self

    @property
    def label(self) -> str:
        return self.name or self.id

    @property
    def title(self) -> str:
        return f"{self.name} ({self.id})" if self.name else self.id

    def score_on(self, folds: int) -> float:
        """On the first folds alone."""
        return self.running_scores[folds - 1]

    def gain(self, difference: float) -> float:
        """A difference in score, signed so that more is better."""
        return difference if self.problem.higher_is_better else -difference

    def checksums_of(self, part: str) -> list[int]:
        return [checksum for name, checksum in self.checksums.items() if name.startswith(part)]

    def predicts_like(self, other: "Run") -> bool:
        return any(self.checksums_of(part) == other.checksums_of(part) for part in ("oof", "test"))

    def summary(self) -> dict[str, Any]:
        return {
            "run": self.id,
            "name": self.name,
            "kind": self.kind,
            "model": self.model,
            "metric": self.metric,
            "weight": self.problem.weight,
            "local_score": self.local_score,
            "fold_scores": self.fold_scores,
            "baseline": self.baseline,
            "baseline_model": self.baseline_model,
            "other_scores": self.other_scores,
            "public_score": self.public_score,
            "seconds": self.seconds,
            "params": self.params,
            "members": self.members,
            "notes": self.notes,
            "demo": self.problem.demo,
        }

    def __repr__(self) -> str:
        demo = ", demo data" if self.problem.demo else ""
        return f"<Run {self.label}: {self.metric} {number(self.local_score)}{demo}>"
