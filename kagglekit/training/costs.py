"""Generous guesses at the time that a budget must keep back."""

from kagglekit.runs.problem import Problem


def seconds_a_pass(problem: Problem) -> float:
    """To go once over a Run's predictions."""
    dataset = problem.dataset
    width = sum(max(1, len(target.classes)) for target in dataset.layout.targets)
    return 0.02 * len(dataset.truth) + 2e-8 * width * (len(dataset.train) + len(dataset.test))


def seconds_to_finish(problem: Problem, runs: int) -> float:
    """To blend that many Runs, then write and check the file."""
    return 0.7 + seconds_a_pass(problem) * (6 + 2 * runs)
