"""Which decision rule a metric needs, fitted on labelled predictions or on labels alone."""

import numpy as np

from kagglekit.data.layout import Target
from kagglekit.metrics.draws import UNWEIGHTED, RowData
from kagglekit.metrics.metric import Metric
from kagglekit.scoring import thresholds
from kagglekit.scoring.answers import Rule
from kagglekit.scoring.correction import fit_correction


def needs_rule(metric: Metric) -> bool:
    if metric.custom or metric.quantile:
        return True
    return metric.of_counts is not None or metric.name in ("qwk", "smape", "balanced-logloss")


def fit_rule(
    target: Target,
    metric: Metric,
    predictions: np.ndarray,
    truth: np.ndarray,
    data: RowData = UNWEIGHTED,
    units: np.ndarray | None = None,
) -> Rule:
    """Rows that share one of the `units` are not independent evidence."""
    if not needs_rule(metric) or not len(truth):
        return {}
    if metric.custom or metric.quantile:
        units = np.arange(len(truth)) if units is None else units
        return fit_correction(target, metric, predictions, truth, data, units)
    weight = data.unit_weight(len(truth))
    rows = predictions, truth, weight
    if not weight.all():
        rows = _without_zeros(*rows)
    if metric.of_counts:
        return {"weights": thresholds.fit_weights(*rows, metric.of_counts)}
    if metric.name == "balanced-logloss":
        return {"weights": thresholds.fit_balance(*rows)}
    if metric.name == "qwk":
        return {"cuts": thresholds.fit_cuts(*rows, len(target.classes))}
    return {} if truth.all() else {"zero_up_to": [thresholds.fit_zero_threshold(*rows)]}


def rule_from_labels(
    target: Target, metric: Metric, predictions: np.ndarray, labels: np.ndarray, data: RowData
) -> Rule:
    """A rule for a fold that no other fold may inform, from its training rows' `labels`."""
    if metric.name == "balanced-logloss":
        rarity = thresholds.rarity_of(labels, data.unit_weight(len(labels)), len(target.classes))
        return {"weights": np.exp(rarity - rarity.max()).tolist()}
    if metric.name == "smape" and labels.any() and not labels.all():
        return {"zero_up_to": [float(np.abs(labels[labels != 0]).min() / 2)]}
    # Labels can be simulated from probabilities, but from a number only well enough for kappa's
    # cuts. They would also contradict the real columns that a metric with `rows` reads.
    if (target.is_numeric and metric.name != "qwk") or metric.takes_rows:
        return {}
    return fit_rule(target, metric, predictions, _simulated(predictions, labels))


def _simulated(predictions: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Labels drawn as if the predictions were right."""
    random = np.random.default_rng(0)
    if predictions.ndim == 1:
        unexplained = max(labels.var() - predictions.var(), 0) if len(labels) else 0
        return predictions + random.normal(0, unexplained**0.5, len(predictions))
    return (predictions.cumsum(axis=1)[:, :-1] < random.random((len(predictions), 1))).sum(axis=1)


def _without_zeros(
    predictions: np.ndarray, truth: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    kept = weight > 0
    return predictions[kept], truth[kept], weight[kept] * kept.mean()
