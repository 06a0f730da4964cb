"""Telling a gain from noise, from the resampled scores that each Run stores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kagglekit.errors import DataError
from kagglekit.runs.run import Run

_Z = 1.96  # 95% intervals

TOO_GOOD = (
    "This score is too good to be true: the predictions have probably seen the labels of the "
    "rows that they predict."
)


@dataclass(frozen=True)
class Comparison:
    """The difference between two Runs' scores, with its 95% margin."""

    first: Run
    second: Run
    difference: float
    """The first's score minus the second's, on the folds that both cover."""
    margin: float
    folds: int

    @property
    def better(self) -> Run | None:
        """None where the difference is within noise."""
        if abs(self.difference) <= self.margin:
            return None
        return self.first if self.first.gain(self.difference) > 0 else self.second


def margin(run: Run) -> float:
    """Half the width of the score's interval."""
    return _Z * float(_resampled(run, run.covered).std())


def compare(first: Run, second: Run) -> Comparison:
    if first.problem.id != second.problem.id:
        raise DataError(
            f"{first.label} and {second.label} differ in data, target, weights, metric or folds, "
            "so their scores say nothing about each other. Train one again with the other's "
            "settings."
        )
    folds = min(first.covered, second.covered)
    difference = first.score_on(folds) - second.score_on(folds)
    spread = float((_resampled(first, folds) - _resampled(second, folds)).std())
    return Comparison(first, second, difference, _Z * spread, folds)


def ranked(runs: Sequence[Run]) -> list[Run]:
    """Best first. Runs that cover fewer folds are placed by the folds that they do cover."""
    if not runs:
        return []
    reference = max(runs, key=lambda run: (run.covered, run.gain(run.local_score)))
    return sorted(runs, key=lambda run: -run.gain(compare(run, reference).difference))


def too_good(run: Run, others: Sequence[Run]) -> bool:
    """Whether an import, or one that the Run needs, has probably seen the labels it predicts."""
    if run.leaks:
        return True
    if run.needs:
        return any(too_good(other, others) for other in others if other.id in run.needs)
    perfect = run.problem.perfect
    if run.kind != "import" or perfect is None:
        return False
    error, baseline_error = abs(run.local_score - perfect), abs(run.baseline - perfect)
    errors = [abs(other.local_score - perfect) for other in others if other.kind == "model"]
    # Nearly perfect, and better than every model trained here.
    if error < 0.01 * baseline_error and (not errors or error < min(errors)):
        return True
    # Or half the error of the best model trained here, if that one beats the baseline.
    useful = [each for each in errors if each < 0.98 * baseline_error]
    return bool(useful) and error + margin(run) < 0.5 * min(useful)


def distinct(runs: Sequence[Run]) -> list[Run]:
    """Without each Run whose out-of-fold or test predictions an earlier one has too."""
    kept: list[Run] = []
    for run in runs:
        if not any(run.predicts_like(other) for other in kept):
            kept.append(run)
    return kept


def superseded(runs: Sequence[Run]) -> set[str]:
    """The ids of the trials, and of the shorter searches, that a tuned Run stands for."""
    listed = {id for run in runs for id in run.stands_for}
    return {run.id for run in runs if run.id in listed and run.kind != "model"}


def contenders(runs: Sequence[Run]) -> list[Run]:
    """Those that `best` may name: none that is an update, superseded or too good to be true."""
    excluded = superseded(runs) | {run.id for run in runs if run.parent}
    return [run for run in runs if run.id not in excluded and not too_good(run, runs)]


def hedge(best: Run, others: Sequence[Run]) -> Run | None:
    """The second final pick: the Run that most raises the expected better score of the two."""

    def upside(other: Run) -> float:
        comparison = compare(other, best)
        gaps = _resampled(other, comparison.folds) - _resampled(best, comparison.folds)
        gains = best.gain(1) * (gaps - gaps.mean() + comparison.difference)
        return float(np.maximum(gains, 0).mean())

    return max((run for run in others if run.answers != best.answers), key=upside, default=None)


def _resampled(run: Run, folds: int) -> np.ndarray:
    sizes = run.fold_weights or run.fold_rows
    return _over_folds(np.array(run.resampled[:folds], dtype=float), sizes[:folds])


def _over_folds(scores: np.ndarray, rows: Sequence[float]) -> np.ndarray:
    """The mean by fold size, without scores that are undefined, as AUC is on one class."""
    weights = (np.isfinite(scores).T * np.array(rows)).T
    return (np.nan_to_num(scores) * weights).sum(axis=0) / np.maximum(weights.sum(axis=0), 1e-300)
