"""Which proposal is the most promising."""

from kagglekit.training.auto.state import Proposal, State
from kagglekit.training.auto.timing import full_run


def priority(proposal: Proposal, state: State) -> float:
    """Its value, less where it eats much of the time left or its like has earned little weight."""
    move = full_run(state, proposal, state.folds or state.work.fewest_folds)
    share_of_time = move.fits * move.seconds / state.work.slots / state.seconds_left
    value = proposal.value / (1 + 2 * share_of_time)
    tried = {each.proposal for each in state.results} | {each.proposal for each in state.running}
    # A model's further candidates add ever less, which matters most where few Runs fit in.
    share_of_budget = move.fits * move.seconds / state.capacity
    value *= max(0.4, 0.95 - 1.5 * share_of_budget) ** sum(
        each.model == proposal.model for each in tried
    )
    if proposal.candidate and any(each.candidate == proposal.candidate for each in tried):
        value *= 0.45
    if {each.generated for each in tried} == {not proposal.generated}:
        value *= 1.5
    if own := [each.weight for each in state.results if each.proposal.model == proposal.model]:
        value *= _trust(2.5 * sum(own))
    alike = [each.weight for each in state.results if each.proposal.generated == proposal.generated]
    if 0 < len(alike) < len(state.results):
        value *= _trust(1.5 * sum(alike))
    return value


def _trust(weight: float) -> float:
    return 0.3 + 0.7 * min(1.0, weight)
