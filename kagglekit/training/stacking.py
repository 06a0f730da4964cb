"""The predictions that `--stack` hands to a model."""

from collections.abc import Mapping, Sequence

import numpy as np

from kagglekit.errors import DataError
from kagglekit.runs.problem import Problem
from kagglekit.runs.recipe import Recipe
from kagglekit.runs.run import Run
from kagglekit.runs.store import Predictions, RunStore
from kagglekit.training.targets import blank


def stackable(problem: Problem, runs: Sequence[Run]) -> list[str]:
    """Their ids, each once, if their predictions are out of this Problem's folds."""
    for run in runs:
        if run.problem.id != problem.info.id:
            raise DataError(
                f"{run.label} was made with other data, target, weights, metric or folds, so a "
                f"model that stacks it could see its own labels. Run `train --like {run.label}`, "
                "and stack the new Run."
            )
    return list(dict.fromkeys(run.id for run in runs))


def stacked_predictions(
    problem: Problem, recipe: Recipe, target: int, added: Mapping[str, Predictions] | None = None
) -> dict[str, np.ndarray]:
    """For the training, extra and test rows, as `Frame.predictions`. NaN where a Run has none.

    `added` holds each Run's predictions of the training rows that updates have added since.
    """
    store, layout, found = RunStore(problem.home), problem.dataset.layout, {}
    for run in map(store.read, recipe.stack["runs"]):
        oof, test = (store.predictions(run, part)[target] for part in ("oof", "test"))
        later = [added[run.id][target]] if added else []
        whole = np.concatenate([oof, *later, blank(layout, target, recipe.extra_rows), test])
        found[run.id] = layout.metric.to_training(whole)
    return found
