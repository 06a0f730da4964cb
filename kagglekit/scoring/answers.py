"""From a Run's predictions to the answers that a file holds, and from answers to a score."""

from collections.abc import Iterator, Sequence

import numpy as np

from kagglekit.data.layout import Layout, Target, known
from kagglekit.errors import DataError
from kagglekit.metrics.catalog import find_metric
from kagglekit.metrics.draws import UNWEIGHTED, RowData
from kagglekit.metrics.formulas import mean_of_defined
from kagglekit.metrics.metric import Metric
from kagglekit.scoring.conversion import convert

Arrays = Sequence[np.ndarray]
"""One array for each target."""
Rule = dict[str, list[float]]
"""A decision rule, from one target's predictions to its answers. It has at most one key: class
`weights`, `cuts` between classes, a `line` (scale, shift and lowest value) or `zero_up_to`."""
Rules = list[Rule]
"""One for each target."""

# A miss at this floor costs 16.1 and not 34.5, and a hit loses at most 1e-7 for each class.
_FLOOR = 1e-7
# Indexed by a float32's exponent bits: the power of ten to multiply by before rounding, so that
# four or five significant digits remain.
_SCALES = np.array(
    [
        float(10 ** int(np.clip(np.ceil(3 - (bits - 127) * np.log10(2)), 0, 22)))
        for bits in range(256)
    ]
)
_CELLS_IN_CACHE = 65_536


class UndefinedScore(DataError):
    """The metric has no finite value on the rows that it was given."""


def is_rounded(target: Target, metric: Metric) -> bool:
    """Whether a target's answers have few enough digits for a float32 to hold them."""
    return target.form == "probabilities" and metric.name == "logloss"


def decide(layout: Layout, predictions: Arrays, rules: Rules) -> tuple[np.ndarray, ...]:
    """The answers, as the very numbers that reading the written file gives."""
    metric = layout.metric
    answers = []
    for target, given, rule in zip(layout.targets, predictions, rules, strict=True):
        first = decide_rows(target, given[:1], rule, metric)
        whole = np.empty((len(given), *first.shape[1:]), first.dtype)
        for part in chunks(len(given), given):
            whole[part] = decide_rows(target, given[part], rule, metric)
        answers.append(whole)
    return tuple(answers)


def chunks(rows: int, like: np.ndarray) -> Iterator[slice]:
    """Slices small enough that the work on each stays in the processor's cache."""
    step = max(_CELLS_IN_CACHE // int(np.prod(like.shape[1:])), 1)
    return (slice(start, start + step) for start in range(0, rows, step))


def decide_rows(target: Target, predictions: np.ndarray, rule: Rule, metric: Metric) -> np.ndarray:
    predictions = _corrected(target, predictions, rule)
    match target.form:
        case "probabilities" if is_rounded(target, metric):
            floored = np.clip(predictions, _FLOOR, 1, dtype=np.float32)
            scale = _SCALES.take(floored.view(np.int32) >> 23)
            return np.rint(floored * scale) / scale
        case "probabilities":
            return predictions.astype(np.float64)
        case "probability":
            # Near 1 a float32 ties rows that the other class's small probability still tells apart.
            negative, positive = predictions.astype(np.float64).T
            share = positive / (negative + positive)
            return share if metric.ranks_only else np.clip(share, _FLOOR, 1 - _FLOOR).round(10)
        case "label":
            return predictions.argmax(axis=1).astype(np.int32)
        case "ordinal":
            cuts = rule.get("cuts", np.arange(len(target.classes) - 1) + 0.5)
            return np.searchsorted(cuts, predictions).astype(np.int32)
        case "top-k":
            return np.argsort(-predictions, axis=1, kind="stable")[:, : metric.k].astype(np.int32)
        case "value":
            values = np.asarray(predictions, np.float64)
            return np.maximum(values, 0) if metric.logarithmic else values


def _corrected(target: Target, predictions: np.ndarray, rule: Rule) -> np.ndarray:
    if "line" in rule:
        scale, shift, lowest = rule["line"]
        return np.maximum(scale * predictions + shift, lowest)
    if "zero_up_to" in rule:
        return np.where(np.abs(predictions) <= rule["zero_up_to"][0], 0, predictions)
    if "weights" not in rule:
        return predictions
    if target.form != "probabilities":
        return predictions * np.array(rule["weights"])
    shares = np.maximum(predictions, _FLOOR) * np.array(rule["weights"])
    return shares / shares.sum(axis=1, keepdims=True)


def score(
    layout: Layout,
    truth: Arrays,
    answers: Arrays,
    metric: str | None = None,
    data: RowData = UNWEIGHTED,
) -> float:
    """The mean score of the targets, under the layout's metric or another beside it."""
    chosen = find_metric(metric) if metric else layout.metric
    scores = []
    for target, actual, given in zip(layout.targets, truth, answers, strict=True):
        own = data
        if len(rows := np.flatnonzero(known(actual))) < len(actual):
            actual, given, own = actual[rows], given[rows], data.take(rows)
        scores.append(chosen.score(*convert(target, actual, given, chosen), own))
    return mean_score(scores, chosen)


def mean_score(scores: Sequence[float], metric: Metric) -> float:
    """Targets without a score, such as one with no positive row under AUC, are left out."""
    mean = float(mean_of_defined(np.array(scores)))
    if not np.isfinite(mean):
        raise UndefinedScore(
            f"{metric.name} has no finite value on these rows, as happens when they all have the "
            "same target or a prediction is enormous. Check both, or choose another --metric."
        )
    return mean
