"""What `auto` tries next: a function of the candidates, the results so far and the time left."""

from collections.abc import Sequence
from dataclasses import dataclass

from kagglekit.runs.recipe import Recipe

# Two Runs at once, so that the last folds of one share the cores with the first of the next.
MOST_RUNNING = 2
# A longer Run waits until every model has offered its candidates.
_LONG_SECONDS = 60


@dataclass(frozen=True)
class Proposal:
    """A recipe that a model offers, with its value from 0 to 1 and its planned cost."""

    recipe: Recipe
    model: str
    value: float
    fit_seconds: float
    """Of all its fits, added up."""
    wall_share: float
    """The share of `fit_seconds` that passes on the clock, since fits run side by side."""
    overhead: float


@dataclass(frozen=True)
class Result:
    """What came of a proposal."""

    proposal: Proposal
    fit_seconds: float
    gain: float
    """Over the baseline."""


@dataclass(frozen=True)
class Launch:
    """A proposal to start, with the seconds that it should take and those that it may."""

    proposal: Proposal
    expected: float
    allowed: float


def next_launch(
    waiting: Sequence[Proposal],
    results: Sequence[Result],
    running: int,
    seconds_left: float,
    more_to_come: bool,
) -> Launch | None:
    """`seconds_left` counts from when the running Runs should end.

    `more_to_come` while some models have yet to offer their candidates.
    """
    if running >= (1 if more_to_come else MOST_RUNNING):
        return None
    timed = [(each, expected_seconds(each, results)) for each in waiting]
    limit = seconds_left
    none_fits = all(seconds > limit for _, seconds in timed)
    if none_fits and not running and not (more_to_come and results):
        # A model may still keep what it has at its deadline.
        limit = 2 * seconds_left if results else float("inf")
    if more_to_come:
        limit = min(limit, _LONG_SECONDS)
    if not (timed := [(each, seconds) for each, seconds in timed if seconds <= limit]):
        return None
    proposal, seconds = max(
        timed, key=lambda pair: _priority(pair[0], pair[1], results, seconds_left)
    )
    # A wrong guess may overrun, but not so far as to starve all that follows.
    allowed = min(seconds_left, max(4 * seconds, seconds_left / 2))
    return Launch(proposal, seconds, allowed - 0.05 * min(seconds_left, seconds))


def expected_seconds(proposal: Proposal, results: Sequence[Result]) -> float:
    """Wall time, going by how this model's plans, or else all plans, have held so far."""
    known = [each for each in results if each.proposal.model == proposal.model] or results
    took = 0.5 + sum(each.fit_seconds for each in known)
    planned = 0.5 + sum(each.proposal.fit_seconds for each in known)
    return proposal.fit_seconds * took / planned * proposal.wall_share + proposal.overhead


def _priority(
    proposal: Proposal, seconds: float, results: Sequence[Result], seconds_left: float
) -> float:
    """Its value, less where it eats much of the time left or its model has done badly."""
    priority = proposal.value / (1 + 2 * seconds / max(seconds_left, 1e-3))
    own = [each.gain for each in results if each.proposal.model == proposal.model]
    if own and (best := max(each.gain for each in results)) > 0:
        priority *= (max(*own, 0) / best) ** 4
    return priority
