"""The fits in a Run's folder, and the predictions that they add up to."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from kagglekit.data.layout import Layout
from kagglekit.execution.jobs import Fit
from kagglekit.runs.problem import Problem
from kagglekit.runs.recipe import Recipe
from kagglekit.runs.store import Predictions, had_the_time
from kagglekit.storage.records import DamagedError, intact
from kagglekit.training.targets import blank, from_training


def fit_folder(run_folder: Path, fold: int, target: int) -> Path:
    return run_folder / "fits" / f"{fold}-{target}"


def fold_state(run_folder: Path, fold: int, target: int) -> Path:
    """Where a fit's blocks that see the target keep their state."""
    return run_folder / "features" / f"fold-{fold}-{target}"


def predicting_folds(recipe: Recipe, fold_count: int) -> list[int]:
    """Those whose fits predict the test rows."""
    return [fold_count] if recipe.refit else list(range(recipe.folds))


def is_finished(folder: Path, seconds_allowed: float) -> bool:
    """Whether this fit is whole, and had about as much time as it would get now."""
    try:
        with intact(folder, ""):
            for name in ("scored.npy", "test.npy"):
                np.load(folder / name, mmap_mode="r")
            return had_the_time(Fit.read(folder).seconds_allowed, seconds_allowed)
    except DamagedError:
        return False


def out_of_fold(problem: Problem, run_folder: Path, covered: int, first: int = 0) -> Predictions:
    layout, folds = problem.dataset.layout, problem.folds
    oof = tuple(blank(layout, target, len(folds.fold)) for target in range(len(layout.targets)))
    for target, array in enumerate(oof):
        for fold in range(first, covered):
            values = np.load(fit_folder(run_folder, fold, target) / "scored.npy")
            array[folds.scored(fold)] = from_training(layout, target, values)
    return oof


def mean_of_fits(layout: Layout, target: int, predictions: Iterable[np.ndarray]) -> np.ndarray:
    """Taken on the scale that the models learnt."""
    remaining = iter(predictions)
    total, count = np.array(next(remaining)), 1
    for each in remaining:
        total += each
        count += 1
    total /= count
    return from_training(layout, target, total)


def insight_of_fits(
    fits: dict[tuple[int, int], Fit], column_names: Callable[[int, int], list[str]]
) -> dict[str, Any]:
    """For reports: each fit's curves, and each column's mean share of the importance."""
    shares: dict[str, float] = defaultdict(float)
    for pair, fit in fits.items():
        weights = np.nan_to_num(fit.importance).clip(0)
        for name, weight in zip(column_names(*pair), weights, strict=False):
            shares[name] += float(weight / (weights.sum() or 1) / len(fits))
    return {
        "importance": dict(sorted(shares.items(), key=lambda pair: -pair[1])),
        "fits": [
            {"fold": fold, "target": target, "curves": fit.curves}
            for (fold, target), fit in fits.items()
        ],
    }
