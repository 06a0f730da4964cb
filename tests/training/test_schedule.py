"""What `auto` does next, replayed with no clock and no thread."""

import heapq
from dataclasses import replace
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from kagglekit.runs.recipe import Recipe
from kagglekit.training.auto.schedule import next_move
from kagglekit.training.auto.state import Move, Proposal, Result, State, Work
from kagglekit.training.auto.timing import expected_seconds


def proposal(model, value, seconds, **more):
    return Proposal(Recipe(), model, value, seconds, candidate=object(), **more)


def state(waiting, results=(), left=100, races=True, slots=2, **more):
    return State(Work(slots, 1, 5, 2 if races else 5, races, left), waiting, results, left, **more)


def replay(merits, budget, slots=2, slowness=1.0, races=True):
    """The folds that each proposal's Run ends with, and the time at which all has ended.

    A proposal's weight is its share of the merit so far. Fits take `slowness` times their plan.
    """
    now = state(list(merits), left=budget, races=races, slots=slots)
    clock, free, ends, results = 0.0, [0.0] * slots, [], {}
    while True:
        total = sum(merits[each] for each in results) or 1
        running = [move for *_, move in ends]
        finishing = {move.proposal for move in running}
        shown = [
            replace(each, weight=merits[key] / total, folds=5 if key in finishing else each.folds)
            for key, each in results.items()
        ]
        backlog = sum(max(0, each - clock) for each in free)
        left = max(budget - clock, 1e-3)
        now = replace(now, results=shown, running=running, backlog=backlog, seconds_left=left)
        if min(free) <= clock < budget and (move := next_move(now)):
            seconds = min(slowness * move.proposal.seconds, move.limit)
            for _ in range(move.fits):
                end = max(heapq.heappop(free), clock) + seconds
                heapq.heappush(free, end)
            ends.append((end, seconds, move))
            now = replace(
                now,
                waiting=[each for each in now.waiting if each is not move.proposal],
                folds=now.folds or move.folds or None,
                probing=now.probing + (0 if move.folds else seconds),
            )
        elif not ends:
            return {each: result.folds for each, result in results.items()}, clock
        else:
            clock = min([end for end, *_ in ends] + [each for each in free if each > clock])
            for end, seconds, move in [each for each in ends if each[0] <= clock]:
                ends.remove((end, seconds, move))
                results[move.proposal] = Result(move.proposal, move.folds, seconds, move.limit)


def test_value_goes_first_unless_it_eats_the_time_left():
    slow, quick = proposal("a", 1.0, 15), proposal("b", 0.6, 0.2)
    assert next_move(state([slow, quick], left=1000, races=False)).proposal is slow
    assert next_move(state([slow, quick], left=55, races=False)).proposal is quick


def test_a_model_that_did_badly_waits_and_one_that_was_slow_is_expected_to_be():
    poor, good = proposal("a", 1.0, 10), proposal("b", 0.5, 10)
    results = [Result(poor, 5, 100, 1e3, weight=0), Result(good, 5, 10, 1e3, weight=1)]
    assert next_move(state([poor, good], results, left=1e6)).proposal is good
    assert 90 < expected_seconds(poor, results) < 100
    assert expected_seconds(good, results) == 10
    assert 50 < expected_seconds(proposal("c", 1.0, 10), results) < 60


def test_a_long_run_waits_for_the_other_models_candidates():
    long = [proposal("a", 1.0, 50)]
    assert next_move(state(long, left=300, races=False, more_to_come=True)) is None
    assert next_move(state(long, left=300, races=False))


def test_a_costly_probe_waits_for_the_other_models_and_is_not_passed_over():
    first, cheap = proposal("a", 1.0, 1), proposal("a", 0.3, 1)
    running = [Move(first, 0, 1, 1, 9)]

    def chosen(best):
        move = next_move(state([cheap, best], running=running, setup=(1, 12), more_to_come=True))
        return move and move.proposal

    assert chosen(proposal("a", 1.0, 12)) is None
    assert chosen(searched := proposal("a", 1.0, 2, generated=True)) is searched


def test_generated_columns_are_tried_early_and_then_as_they_deserve():
    plain, other = proposal("a", 1.0, 1), proposal("a", 0.9, 1)
    searched, more = (proposal("a", value, 1, generated=True) for value in (0.8, 0.7))
    assert next_move(state([other, searched], [Result(plain, 5, 1, 9, 1)])).proposal is searched
    for weight, expected in ((0.9, more), (0.1, other)):
        results = [Result(plain, 5, 1, 9, 1 - weight), Result(searched, 5, 1, 9, weight)]
        assert next_move(state([other, more], results)).proposal is expected


def test_only_what_earns_a_weight_is_finished_though_it_was_valued_least():
    duds = [proposal(name, 1.0, 4) for name in "abcd"]
    gem = proposal("e", 0.5, 4)
    folds, _ = replay({**dict.fromkeys(duds, 0.001), gem: 1}, budget=60)
    assert folds[gem] >= 4
    assert sum(bool(folds[each]) for each in duds) < len(duds) - 1


def test_a_tight_budget_goes_to_several_runs_on_fewer_folds():
    merits = {proposal(name, 1.0, 10): 1 for name in "abcdef"}
    tight, ample = (replay(merits, budget)[0].values() for budget in (60, 600))
    assert sum(map(bool, tight)) >= 3
    assert max(tight) < 5
    assert [*ample] == [5] * 6


def test_four_slots_finish_over_three_times_the_fits_of_one():
    merits = {proposal("a", 0.5, 1): 1 for _ in range(100)}
    one, four = (sum(replay(merits, 60, slots, races=False)[0].values()) for slots in (1, 4))
    assert four > 3 * one > 0


@settings(max_examples=60)
@given(
    st.lists(st.tuples(*[st.floats(0.01, 1)] * 2, st.floats(0.1, 300)), min_size=1, max_size=8),
    st.floats(5, 600),
    st.floats(0.3, 3),
    st.integers(1, 4),
)
def test_on_a_machine_of_any_speed_a_run_ends_within_the_budget(offers, budget, slowness, slots):
    merits = {proposal("a", value, seconds): merit for value, merit, seconds in offers}
    # The replay's fits can't hurry, as real ones do before the deadline.
    with patch("kagglekit.training.auto.schedule._OVERRUN", 1):
        folds, ended = replay(merits, budget, slots, slowness)
    assert max(folds.values()) >= 1
    assert ended <= 1.001 * budget


def test_a_good_probe_is_finished_if_it_need_only_hurry_a_little():
    results = [Result(proposal("a", 1.0, 10), 0, 10, 40, weight=1)]
    assert next_move(state([], results, left=20, folds=5)).folds == 5
    assert next_move(state([], results, left=15, folds=5)) is None
