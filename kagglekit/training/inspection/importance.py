"""Permutation importance: what the score loses when one column is shuffled among scored rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product

import numpy as np

from kagglekit.errors import DataError
from kagglekit.execution.machines import local_slots
from kagglekit.features.stack import stack_columns
from kagglekit.runs.contents import models_behind
from kagglekit.runs.problem import Problem
from kagglekit.runs.run import Run
from kagglekit.runs.store import Predictions, RunStore
from kagglekit.scoring.answers import decide, score
from kagglekit.training.prediction.predicting import from_members
from kagglekit.training.replay import Replay

# Rows times columns: how many predictions each model makes.
_PREDICTIONS = 600_000
_FEWEST_ROWS, _MOST_ROWS, _MOST_REPEATS = 2_000, 20_000, 5

_ByColumn = dict[str | None, Predictions]
"""Predictions with each column shuffled; under None, with none."""


@dataclass(frozen=True)
class Importance:
    """On a seeded sample of the scored rows, each predicted by the fit that left it out."""

    rows: int
    losses: dict[str, float]
    """By how much the score worsens, the largest first. Below 0, shuffling improved it."""


def permutation_importance(
    problem: Problem, run: Run, replay: Replay, progress: Callable[[float, str], None]
) -> Importance:
    if not (models := {model.id: model for model in _models(replay.store, run)}):
        raise DataError(f"{run.label} was imported, so it has no model whose columns to shuffle.")
    dataset = problem.dataset
    width = max(len(replay.data_of(model).names(0, 0)) for model in models.values())
    most = int(np.clip(_PREDICTIONS // max(width, 1), _FEWEST_ROWS, _MOST_ROWS))
    scored = problem.folds.covered(run.covered)
    sample = np.sort(np.random.default_rng(0).permutation(scored)[:most])
    # Few rows are each shuffled several times, to steady the result.
    rows = np.tile(sample, min(most // len(sample), _MOST_REPEATS))
    found: dict[str, _ByColumn] = {}

    def predictions(each: Run, column: str | None) -> Predictions:
        if each.id in found:
            return found[each.id].get(column) or found[each.id][None]
        if each.members:
            members = {id: predictions(replay.store.read(id), column) for id in each.members}
            return from_members(each, dataset.layout, members)
        return tuple(oof[rows] for oof in replay.store.predictions(each, "oof"))

    def columns_behind(runs: Iterable[Run]) -> list[str | None]:
        behind = (found[model.id] for each in runs for model in _models(replay.store, each))
        return list(dict.fromkeys(column for each in behind for column in each))

    for done, model in enumerate(models.values()):
        progress(done / len(models), model.label)
        stacked = list(map(replay.store.read, model.recipe.stack["runs"]))
        inputs = {
            column: [predictions(each, column) for each in stacked]
            for column in (None, *columns_behind(stacked))
        }
        found[model.id] = _shuffled(replay, model, rows, inputs)

    truth, data = [each[rows] for each in dataset.truth], dataset.row_data.take(rows)
    scores = {}
    for column in columns_behind([run]):
        answers = decide(dataset.layout, predictions(run, column), run.rules)
        scores[column] = score(dataset.layout, truth, answers, data=data)
    losses = {name: run.gain(scores[None] - each) + 0 for name, each in scores.items() if name}
    return Importance(len(sample), dict(sorted(losses.items(), key=lambda pair: -pair[1])))


def _models(store: RunStore, run: Run) -> Iterator[Run]:
    """The fitted Runs that it needs, each after those that it stacks."""
    for model, _ in models_behind(store, run):
        for id in model.recipe.stack["runs"]:
            yield from _models(store, store.read(id))
        yield model


def _shuffled(
    replay: Replay, model: Run, rows: np.ndarray, inputs: Mapping[str | None, list[Predictions]]
) -> _ByColumn:
    """One model's predictions of the rows, with each column shuffled in turn.

    Folds may differ in their columns, and shuffling one that a fit lacks changes nothing there.
    `inputs` are the predictions of the Runs that it stacks, by the column that was shuffled.
    """
    data = replay.data_of(model)
    metric = data.problem.dataset.layout.metric
    # A blend's member may have been made on other folds than the blend.
    fold_of = data.problem.folds.fold[rows]
    plain = tuple(oof[rows] for oof in replay.store.predictions(model, "oof"))
    fits = list(product(np.unique(fold_of).tolist(), range(len(plain))))

    def predict(fit: tuple[int, int]) -> dict[str, np.ndarray]:
        fold, target = fit
        here = fold_of == fold

        def stacked(column: str | None) -> dict[str, np.ndarray]:
            given = [metric.to_training(each[target][here]) for each in inputs[column]]
            return stack_columns(given, model.recipe.stack["margin"])

        before = stacked(None)
        shuffles: dict[str, dict[str, np.ndarray]] = {
            name: {} for name in data.names(fold, target) if name not in before
        }
        for column in filter(None, inputs):
            shuffles[column] = {name: each - before[name] for name, each in stacked(column).items()}
        copies = replay.shuffled(model, fold, target, rows[here], shuffles)
        # As changes, so that a column without effect loses exactly nothing.
        return dict(zip(shuffles, copies[1:] - copies[0], strict=True))

    found: _ByColumn = {None: plain}
    with ThreadPoolExecutor(local_slots(len(fits), data.size)) as pool:
        for (fold, target), changes in zip(fits, pool.map(predict, fits), strict=True):
            for name, change in changes.items():
                if name not in found:
                    found[name] = tuple(each.copy() for each in plain)
                found[name][target][fold_of == fold] += change
    return found
