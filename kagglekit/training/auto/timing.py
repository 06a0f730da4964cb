"""The seconds that moves take, going by this machine's speed so far."""

from collections.abc import Sequence
from dataclasses import replace

from kagglekit.training.auto.state import Move, Proposal, Result, State

_SAFETY = 1.08


def expected_seconds(proposal: Proposal, results: Sequence[Result]) -> float:
    """Of one fit on this machine, by how this model's plans, or else all plans, have held."""
    own = [each for each in results if each.proposal.model == proposal.model]
    known = [each for each in own or results if each.proposal.seconds]
    took = 0.1 + sum(each.seconds for each in known)
    planned = 0.1 + sum(each.proposal.seconds for each in known)
    return proposal.seconds * took / planned


def finishing(state: State, result: Result, folds: int) -> Move:
    """Its other folds get the time that the first had, or its weight would not hold for them."""
    probed = 0 if result.folds else 1
    folds_due = folds + result.proposal.recipe.refit - probed
    return Move(
        result.proposal, folds, folds_due * state.work.targets, result.seconds, result.limit
    )


def probing(state: State, proposal: Proposal) -> Move:
    return replace(full_run(state, proposal, 1), folds=0, fits=state.work.targets)


def full_run(state: State, proposal: Proposal, folds: int) -> Move:
    seconds, left = expected_seconds(proposal, state.results), state.seconds_left
    fits = (folds + proposal.recipe.refit) * state.work.targets
    # A wrong guess may overrun, but not so far as to starve all that follows.
    limit = max(4 * seconds, 0.2 * left / state.work.targets)
    if state.work.races:
        limit = min(limit, 0.45 * left * min(1, state.work.slots / state.work.targets))
    return Move(proposal, folds, fits, seconds, limit)


def cost(state: State, moves: Sequence[Move]) -> float:
    """The seconds of their fits and of the features that they share, added up."""
    plain, generated = state.setup
    searched = [each for each in moves if each.proposal.generated]
    setup = plain * max((each.fits for each in moves), default=0)
    setup += generated * max((each.fits for each in searched), default=0)
    return setup + sum(each.fits * each.seconds for each in moves)


def fits_in_time(state: State, moves: Sequence[Move]) -> bool:
    """At worst the other slots idle while the last fit runs."""
    slots = state.work.slots
    idle = (slots - 1) * max(each.seconds for each in moves)
    if sum(each.fits for each in moves) % slots == 0:
        idle /= 2
    return _SAFETY * (state.backlog + cost(state, moves) + idle) / slots <= state.seconds_left
