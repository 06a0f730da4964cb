"""What a user should know about a Run that has just been trained."""

from collections.abc import Iterator, Mapping

import numpy as np

from kagglekit.contracts.table import MARGIN, STACKED
from kagglekit.data.layout import known
from kagglekit.errors import listed
from kagglekit.execution.jobs import Fit
from kagglekit.runs.problem import Problem
from kagglekit.runs.store import RunStore
from kagglekit.training.data import TrainingData

CUT_SHORT = "The budget may have cut its training short."


def run_notes(data: TrainingData, fits: Mapping[tuple[int, int], Fit]) -> list[str]:
    """`fits` are by fold and target."""
    problem, notes = data.problem, []
    if absent := _absent_classes(problem, {fold for fold, _ in fits}):
        notes.append(f"Too rare to be in every fold's training rows: {listed(sorted(absent))}.")
    if empty := data.empty_families(list(fits)):
        notes.append(f"Generated features that found no useful column: {listed(empty)}.")
    if data.recipe.stack["runs"]:
        notes += _on_the_stack(problem, data, list(fits))
    if any(fit.cut_short for fit in fits.values()):
        notes.append(CUT_SHORT)
    return notes


def _absent_classes(problem: Problem, folds: set[int]) -> set[str]:
    dataset, absent = problem.dataset, set()
    for target, truth in zip(dataset.layout.targets, dataset.truth, strict=True):
        for fold in () if target.is_numeric else folds:
            seen = truth[problem.folds.training(fold)]
            counts = np.bincount(seen[known(seen)], minlength=len(target.classes))
            absent |= {target.classes[number] for number in np.flatnonzero(counts == 0)}
    return absent


def _on_the_stack(
    problem: Problem, data: TrainingData, fits: list[tuple[int, int]]
) -> Iterator[str]:
    store, folds = RunStore(problem.home), problem.folds
    covered = min(store.read(id).covered for id in data.recipe.stack["runs"])
    if data.recipe.extra_rows or covered < folds.count or (folds.fold < 0).any():
        yield "It learnt only from the rows that the stacked Runs had predicted."
    stacks = (any(name.startswith((STACKED, MARGIN)) for name in data.names(*at)) for at in fits)
    if without := len(fits) - sum(stacks):
        yield f"{without} of its {len(fits)} fits had too few such rows, and did without the stack."
