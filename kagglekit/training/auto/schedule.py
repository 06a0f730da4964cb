"""What `auto` does next: a function of the proposals, the results so far and the time left.

Where one fold is enough to judge by, proposals race: each is probed on the first fold, and only
those that earn a weight in the blend there are finished.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from kagglekit.runs.recipe import Recipe

# Shares of all the time that the slots have.
_FOR_PROBES, _TRIFLING, _WHILE_MORE_MAY_COME = 0.3, 0.03, 0.25
_WORTH_FINISHING = 0.06  # A weight in the blend.
_WORTH_EXPLORING = 0.12  # A priority.
_RUNS_TO_BLEND = 4
_SAFETY = 1.08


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
    """The folds that score enough rows to choose a blend's weights."""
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


def next_move(state: State) -> Move | None:
    """First explore, then finish what earned a weight, then use up what is left."""
    folds = state.folds or _folds_to_cover(state)
    shortlist = _shortlist(state, folds, _WORTH_FINISHING)
    if trifles := [each for each in shortlist if _cost(state, [each]) < _TRIFLING * state.capacity]:
        return trifles[0]
    priority = _Priority(state)
    waiting = sorted(state.waiting, key=priority, reverse=True)
    if state.work.races and state.probing < _FOR_PROBES * state.capacity:
        for proposal in (each for each in waiting if priority(each) >= _WORTH_EXPLORING):
            probe, whole = _probe(state, proposal), _whole(state, proposal, folds)
            # It may take the place of the leader, or of any other.
            plans = [[whole], [probe, *shortlist[:1]]]
            if not proposal.candidate:
                # A follow-up only refines, so it takes no one's place.
                plans = [
                    [*shortlist, _whole(state, proposal, state.folds or state.work.fold_count)]
                ]
            if not proposal.is_proven and all(_fit_in(state, plan) for plan in plans):
                return probe
    for move in shortlist or _leftovers(state, folds, waiting):
        if not state.more_to_come or _cost(state, [move]) < _WHILE_MORE_MAY_COME * state.capacity:
            return move
    return None if state.running or state.more_to_come else _last_resort(state)


def expected_seconds(proposal: Proposal, results: Sequence[Result]) -> float:
    """Of one fit on this machine, by how this model's plans, or else all plans, have held."""
    own = [each for each in results if each.proposal.model == proposal.model]
    known = [each for each in own or results if each.proposal.seconds]
    took = 0.1 + sum(each.seconds for each in known)
    planned = 0.1 + sum(each.proposal.seconds for each in known)
    return proposal.seconds * took / planned


def _leftovers(state: State, folds: int, waiting: Sequence[Proposal]) -> Iterator[Move]:
    """The proposals that there is time to finish, then the probes that earned little."""
    for proposal in waiting:
        if _fit_in(state, [whole := _whole(state, proposal, folds)]):
            yield _probe(state, proposal) if state.work.races and not proposal.is_proven else whole
    yield from _shortlist(state, folds, _WORTH_FINISHING / 6)


def _last_resort(state: State) -> Move | None:
    """With no Run yet and none that fits, fewer folds or a fit cut short beat the baseline."""
    if state.folds or any(each.folds for each in state.results):
        return None
    work = state.work
    for result in state.probed[:1]:
        moves = [_finishing(state, result, folds) for folds in range(work.fold_count, 0, -1)]
        return next((each for each in moves if _fit_in(state, [each])), moves[-1])
    if not state.waiting:
        return None
    proposal = max(state.waiting, key=_Priority(state))
    return _whole(state, proposal, min(2, work.fold_count) if work.races else work.fold_count)


def _folds_to_cover(state: State) -> int:
    """Several Runs on fewer folds blend to more than one Run on all."""
    work, leaders = state.work, state.probed[:_RUNS_TO_BLEND]
    if not work.races:
        return work.fold_count
    # Fewer folds than an earlier command's Runs cover would cut their blend short.
    fewest = max([work.fewest_folds, *(each.folds for each in state.results)])
    if not leaders:
        return fewest
    total = sum(each.weight for each in leaders) or 1
    typical = sum(each.weight * each.seconds for each in leaders) / total
    a_fold = work.targets * (_RUNS_TO_BLEND * typical + sum(state.setup))
    affordable = 1 + int((state.seconds_left * work.slots - state.backlog) / max(a_fold, 1e-3))
    return max(fewest, min(affordable, work.fold_count))


def _shortlist(state: State, folds: int, least_weight: float) -> list[Move]:
    """The probed proposals that there is time to finish."""
    chosen: list[Move] = []
    worthy = [each for each in state.probed if each.weight >= least_weight and each.folds < folds]
    # After the leader, a quick one goes before a slow one that weighs little more.
    for result in worthy[:1] + sorted(worthy[1:], key=lambda each: each.seconds**0.5 / each.weight):
        if _fit_in(state, [*chosen, move := _finishing(state, result, folds)]):
            chosen.append(move)
    return chosen


def _finishing(state: State, result: Result, folds: int) -> Move:
    """Its other folds get the time that the first had, or its weight would not hold for them."""
    folds_due = folds + result.proposal.recipe.refit - (not result.folds)
    return Move(
        result.proposal, folds, folds_due * state.work.targets, result.seconds, result.limit
    )


def _probe(state: State, proposal: Proposal) -> Move:
    return replace(_whole(state, proposal, 1), folds=0, fits=state.work.targets)


def _whole(state: State, proposal: Proposal, folds: int) -> Move:
    seconds, left = expected_seconds(proposal, state.results), state.seconds_left
    fits = (folds + proposal.recipe.refit) * state.work.targets
    # A wrong guess may overrun, but not so far as to starve all that follows.
    limit = max(4 * seconds, 0.2 * left / state.work.targets)
    if state.work.races:
        limit = min(limit, 0.45 * left * min(1, state.work.slots / state.work.targets))
    return Move(proposal, folds, fits, seconds, limit)


def _cost(state: State, moves: Sequence[Move]) -> float:
    """The seconds of their fits and of the features that they share, added up."""
    plain, generated = state.setup
    searched = [each for each in moves if each.proposal.generated]
    setup = plain * max((each.fits for each in moves), default=0)
    setup += generated * max((each.fits for each in searched), default=0)
    return setup + sum(each.fits * each.seconds for each in moves)


def _fit_in(state: State, moves: Sequence[Move]) -> bool:
    """At worst the other slots idle while the last fit runs."""
    slots = state.work.slots
    idle = (slots - 1) * max(each.seconds for each in moves)
    if sum(each.fits for each in moves) % slots == 0:
        idle /= 2
    return _SAFETY * (state.backlog + _cost(state, moves) + idle) / slots <= state.seconds_left


class _Priority:
    """A proposal's value, less where it eats much of the time left or its like has done badly."""

    def __init__(self, state: State) -> None:
        self._state = state
        tried = [each.proposal for each in state.results] + [
            each.proposal for each in state.running
        ]
        self._candidates = {each.candidate for each in tried} - {None}
        self._has_tried = {each.generated for each in tried}
        self._has_judged = {each.proposal.generated for each in state.results}
        self._generated = sum(each.weight for each in state.results if each.proposal.generated)

    def __call__(self, proposal: Proposal) -> float:
        state, priority = self._state, proposal.value
        move = _whole(state, proposal, state.folds or state.work.fewest_folds)
        priority /= 1 + 2 * move.fits * move.seconds / state.work.slots / state.seconds_left
        if own := [each for each in state.results if each.proposal.model == proposal.model]:
            priority *= _trust(2.5 * sum(each.weight for each in own))
        # Of a model's many candidates, each adds less than the first of another model.
        priority *= 0.9 ** (
            len(own) + sum(m.proposal.model == proposal.model for m in state.running)
        )
        if len(self._has_judged) == 2:
            priority *= _trust(
                1.5 * (self._generated if proposal.generated else 1 - self._generated)
            )
        if self._has_tried == {not proposal.generated}:
            priority *= 1.5
        if proposal.candidate in self._candidates:
            priority *= 0.45
        return priority


def _trust(share: float) -> float:
    return 0.3 + 0.7 * min(1.0, share)
