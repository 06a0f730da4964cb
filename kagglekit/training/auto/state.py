"""What `auto`'s schedule goes by, and the moves that it can make."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from kagglekit.runs.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Proposal:
    """A recipe to try, with its value from 0 to 1 and the planned seconds of one fit."""

    recipe: Recipe
    model: str
    value: float
    seconds: float
    generated: bool = False
    """Whether it has generated columns."""
    candidate: object = None
    """Equal for proposals that differ only in their columns. A follow-up has none."""
    longer: tuple["Proposal", ...] = ()
    """Ever slower and better fits of the same kind."""
    gains_from_seeds: bool = False
    is_proven: bool = False
    """Whether it only repeats a good Run with other seeds, and so needs no probe."""


@dataclass(frozen=True)
class Result:
    """What came of a proposal."""

    proposal: Proposal
    folds: int
    """Those that its Run covers; 0 after a probe."""
    seconds: float
    """Of one fit."""
    limit: float
    """The seconds that each fit was allowed."""
    weight: float = 0.0
    """In the blend of all results."""


@dataclass(frozen=True)
class Move:
    """Train a proposal on that many folds, or on none to probe it."""

    proposal: Proposal
    folds: int
    fits: int
    seconds: float
    limit: float


@dataclass(frozen=True)
class Work:
    """What stays the same for a whole command."""

    slots: int
    targets: int
    fold_count: int
    fewest_folds: int
    """What Runs cover under a tight budget."""
    races: bool
    budget: float


@dataclass(frozen=True)
class State:
    """All that the next move depends on."""

    work: Work
    waiting: Sequence[Proposal]
    results: Sequence[Result]
    """One that is being finished counts as covering all folds."""
    seconds_left: float
    running: Sequence[Move] = ()
    backlog: float = 0.0
    """The seconds of the fits that are under way or queued, added up."""
    probing: float = 0.0
    """The seconds of all probes so far."""
    setup: tuple[float, float] = (0.0, 0.0)
    """The seconds that a fold's features have yet to take: the plain, and the generated on top."""
    folds: int | None = None
    """Those that Runs cover, once the first has started."""
    more_to_come: bool = False
    """Whether some models have yet to offer their candidates."""

    @property
    def capacity(self) -> float:
        return self.work.budget * self.work.slots

    @cached_property
    def probed(self) -> list[Result]:
        """Those that are still to be finished, the weightiest first."""
        needed = self.folds or self.work.fold_count
        return sorted(
            (each for each in self.results if each.folds < needed), key=lambda r: -r.weight
        )
