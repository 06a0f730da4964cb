"""What `auto` does next: a function of the proposals, the results so far and the time left.

Where one fold is enough to judge by, proposals race: each is probed on the first fold, and only
those that earn a weight in the blend there are finished.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kagglekit.training.auto.priority import priority
from kagglekit.training.auto.state import Move, Proposal, State
from kagglekit.training.auto.timing import cost, finishing, fits_in_time, full_run, probing

# Shares of all the time that the slots have.
_FOR_PROBES, _CHEAP, _LONG_PROBE, _LONG_RUN = 0.3, 0.03, 0.05, 0.25
_WORTH_FINISHING = 0.06  # A weight in the blend.
_WORTH_EXPLORING = 0.12  # A priority.
_RUNS_TO_BLEND = 4
_OVERRUN = 1.3


def next_move(state: State) -> Move | None:
    """First explore, then finish what earned a weight, then use up what is left."""
    folds = state.folds or _folds_to_cover(state)
    shortlist = _shortlist(state, folds, _WORTH_FINISHING)
    if cheap := [each for each in shortlist if cost(state, [each]) < _CHEAP * state.capacity]:
        return cheap[0]
    priorities = {each: priority(each, state) for each in state.waiting}
    waiting = sorted(priorities, key=lambda each: -priorities[each])
    if state.work.races and state.probing < max(_FOR_PROBES, 0.8 / folds) * state.capacity:
        for each in waiting:
            if priorities[each] >= _WORTH_EXPLORING and _may_probe(state, each, folds, shortlist):
                # If it must wait, no lesser one takes its place.
                return None if _should_wait(state, move := probing(state, each)) else move
    for move in shortlist or _leftovers(state, folds, waiting):
        if not _should_wait(state, move):
            return move
    return None if state.running or state.more_to_come else _last_resort(state)


def _should_wait(state: State, move: Move) -> bool:
    """A costly move waits for the other models' candidates, one of which may be worth more."""
    if not state.more_to_come:
        return False
    if move.folds:
        return cost(state, [move]) > _LONG_RUN * state.capacity
    return bool(state.running) and move.fits * move.seconds > _LONG_PROBE * state.capacity


def _may_probe(state: State, proposal: Proposal, folds: int, shortlist: list[Move]) -> bool:
    if proposal.is_proven:
        return False
    if not proposal.candidate:
        # A follow-up only refines, so it takes no one's place.
        return fits_in_time(
            state, [*shortlist, full_run(state, proposal, state.folds or state.work.fold_count)]
        )
    # If it wins there must be time to finish it, and if it loses, to finish the leaders.
    leaders = shortlist[: _RUNS_TO_BLEND - 1 if len(state.results) >= _RUNS_TO_BLEND else 1]
    outcomes = [full_run(state, proposal, folds)], [probing(state, proposal), *leaders]
    return all(fits_in_time(state, moves) for moves in outcomes)


def _leftovers(state: State, folds: int, waiting: Sequence[Proposal]) -> Iterator[Move]:
    """A good probe that nearly fits; then new proposals; then the probes that earned little."""
    # Most models can hurry a little, and the first probes were slowed by all that was loading.
    yield from _shortlist(
        replace(state, seconds_left=_OVERRUN * state.seconds_left), folds, _WORTH_FINISHING
    )
    for proposal in waiting:
        if fits_in_time(state, [move := full_run(state, proposal, folds)]):
            yield probing(state, proposal) if state.work.races and not proposal.is_proven else move
    yield from _shortlist(state, folds, _WORTH_FINISHING / 6)


def _last_resort(state: State) -> Move | None:
    """With no Run yet and none that fits, fewer folds or a fit cut short beat the baseline."""
    if state.folds or any(each.folds for each in state.results):
        return None
    work = state.work
    for result in state.probed[:1]:
        moves = [finishing(state, result, folds) for folds in range(work.fold_count, 0, -1)]
        return next((each for each in moves if fits_in_time(state, [each])), moves[-1])
    if not state.waiting:
        return None
    proposal = max(state.waiting, key=lambda each: priority(each, state))
    return full_run(state, proposal, min(2, work.fold_count) if work.races else work.fold_count)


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
    """The probed proposals that there is time to finish, and that weigh their share of it."""
    chosen: list[Move] = []
    worthy = [each for each in state.probed if each.weight >= least_weight and each.folds < folds]
    # After the leader, a quick one goes before a slow one that weighs little more.
    for result in worthy[:1] + sorted(worthy[1:], key=lambda each: each.seconds**0.5 / each.weight):
        move = finishing(state, result, folds)
        pays = result is worthy[0] or result.weight >= cost(state, [move]) / state.capacity
        if pays and fits_in_time(state, [*chosen, move]):
            chosen.append(move)
    return chosen
