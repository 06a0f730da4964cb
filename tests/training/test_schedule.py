"""What `auto` tries next, with no clock and no thread."""

from hypothesis import given
from hypothesis import strategies as st

from kagglekit.runs.recipe import Recipe
from kagglekit.training.schedule import Proposal, Result, expected_seconds, next_launch


def proposal(model, value, seconds):
    return Proposal(Recipe(), model, value, seconds, 1.0, 0.0)


def test_value_goes_first_unless_it_eats_the_time_left():
    slow, quick = proposal("a", 1.0, 50), proposal("b", 0.6, 1)
    assert next_launch([slow, quick], [], 0, 1000, False).proposal == slow
    assert next_launch([slow, quick], [], 0, 55, False).proposal == quick


def test_a_model_that_did_badly_waits_and_one_that_was_slow_is_expected_to_be():
    poor, good = proposal("a", 1.0, 10), proposal("b", 0.5, 10)
    results = [Result(poor, 100, gain=0.5), Result(good, 10, gain=1.0)]
    assert next_launch([poor, good], results, 0, 1e6, False).proposal == good
    assert 90 < expected_seconds(poor, results) < 100
    assert expected_seconds(good, results) == 10


def test_a_long_run_waits_for_the_other_models_candidates():
    long = [proposal("a", 1.0, 100)]
    assert next_launch(long, [], 0, 300, more_to_come=True) is None
    assert next_launch(long, [], 0, 300, more_to_come=False)


@given(st.lists(st.floats(0.01, 1e4), min_size=1), st.floats(0.01, 1e4))
def test_the_first_run_always_starts_and_never_gets_more_than_is_left(costs, left):
    launch = next_launch([proposal("a", 1.0, each) for each in costs], [], 0, left, False)
    assert 0 < launch.allowed <= left
