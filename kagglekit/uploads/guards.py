"""Signs that a valid file would waste an upload. `--force` overrides them all."""

import math
from collections.abc import Iterator

import numpy as np

from kagglekit.data.dataset import Dataset
from kagglekit.data.layout import Target, known
from kagglekit.metrics.metric import Metric
from kagglekit.runs.ranking import contenders, margin
from kagglekit.runs.run import Run
from kagglekit.scoring.answers import Arrays, decide
from kagglekit.wording import number
from kagglekit.workspace.workspace import Workspace

_MOST_ROWS = 50_000
# Two sound models can disagree on a class that is rarer than this.
_LEAST_SHARE = 0.05


def doubts(
    workspace: Workspace, dataset: Dataset, run: Run | None, answers: Arrays
) -> Iterator[str]:
    if run and run.model != "prior" and _gain_over_baseline(run) < -1e-9 * abs(run.baseline):
        yield (
            f"The local score of {run.label}, {number(run.local_score)}, is worse than that of "
            f"`{run.baseline_model}`, {number(run.baseline)}, which ignores every feature."
        )
    # An import's local score says nothing about its test predictions, which were made elsewhere.
    if run is None or run.kind == "import":
        yield from _mistakes(workspace, dataset, run, answers)


def _mistakes(
    workspace: Workspace, dataset: Dataset, run: Run | None, answers: Arrays
) -> Iterator[str]:
    if len(answers[0]) > 1 and all((given == given[0]).all() for given in answers):
        yield "Every row has the same answer."
    rows = slice(None, None, math.ceil(len(answers[0]) / _MOST_ROWS))
    best = _best_other_run(workspace, run)
    if best:
        predictions = [each[rows] for each in workspace.store.predictions(best, "test")]
        trusted = decide(dataset.layout, predictions, best.rules)
    for place, (target, truth) in enumerate(
        zip(dataset.layout.targets, dataset.truth, strict=True)
    ):
        given, truth = answers[place][rows], truth[known(truth)]
        has_scale = target.form == "value" and _rewards_the_targets_scale(dataset.layout.metric)
        if has_scale and is_off_scale(given, truth, trusted[place] if best else None):
            yield (
                f"The answers for {target.name} average {given.mean():.4g}, and the training rows "
                f"{truth.mean():.4g}. Is a transform left to undo, such as log1p with expm1?"
            )
        if best and (correlation := negative_correlation(target, truth, given, trusted[place])):
            yield (
                f"The answers for {target.name} run against those of {best.label} (correlation "
                f"{correlation:.2f}). Are two classes or columns swapped, or is a sign flipped?"
            )


def _rewards_the_targets_scale(metric: Metric) -> bool:
    """Not a correlation, which ignores scale, nor a quantile that lies far from the mean."""
    is_far_quantile = metric.quantile is not None and not 0.25 <= metric.quantile <= 0.75
    return not (metric.ranks_only or metric.name == "pearson" or is_far_quantile)


def is_off_scale(given: np.ndarray, truth: np.ndarray, trusted: np.ndarray | None) -> bool:
    """Whether the answers look transformed. `trusted` are those of a good Run, if there is one.

    The limits are wide: sound answers vary far less than the target, and a skewed one's lie far
    from its median.
    """
    centre, mean = given.mean(), truth.mean()
    low, high = truth.min(), truth.max()
    if not low - (high - low) <= np.median(given) <= high + (high - low):
        return True
    below = np.quantile(given, 0.95) < np.quantile(truth, 0.25)
    if below and mean - centre > 0.4 * np.abs(truth - mean).mean():
        return True
    if trusted is None or low < 0:
        return False
    smaller, larger = sorted([centre, trusted.mean()])
    return bool(larger > 3 * smaller and larger - smaller > 0.25 * mean)


def negative_correlation(
    target: Target, truth: np.ndarray, given: np.ndarray, trusted: np.ndarray
) -> float | None:
    """The lowest correlation of a column with the same one of `trusted`, if plainly negative."""
    pairs = zip(_columns(target, truth, given), _columns(target, truth, trusted), strict=True)
    lowest = min((np.corrcoef(a, b)[0, 1] for a, b in pairs if np.ptp(a) and np.ptp(b)), default=0)
    return float(lowest) if lowest < -max(0.1, min(3 / len(given) ** 0.5, 0.5)) else None


def _columns(target: Target, truth: np.ndarray, answers: np.ndarray) -> list[np.ndarray]:
    if target.is_numeric or target.form == "probability":
        return [answers]
    common = np.flatnonzero(np.bincount(truth) >= _LEAST_SHARE * len(truth))
    if target.form == "probabilities":
        return [answers[:, each] for each in common]
    first = answers[:, 0] if target.form == "top-k" else answers
    return [(first == each).astype(float) for each in common]


def _best_other_run(workspace: Workspace, run: Run | None) -> Run | None:
    """The best other Run, if it has clearly learnt something."""
    if run and not ((today := workspace.info) and run.problem.id == today.id):
        return None
    others = [each for each in contenders(workspace.runs()) if each != run]
    return others[0] if others and _gain_over_baseline(others[0]) > margin(others[0]) else None


def _gain_over_baseline(run: Run) -> float:
    return run.gain(run.local_score - run.baseline)
