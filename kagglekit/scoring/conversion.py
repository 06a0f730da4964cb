"""A target's answers in the form that a metric takes, where that is not their own."""

import numpy as np

from kagglekit.data.layout import Target
from kagglekit.errors import DataError
from kagglekit.metrics.metric import Metric

_ONE_CLASS = ("label", "ordinal")


def convert(
    target: Target, truth: np.ndarray, answers: np.ndarray, metric: Metric
) -> tuple[np.ndarray, np.ndarray]:
    form, wanted, classes = target.form, metric.forms[0], len(target.classes)
    if classes > 2 and (metric.name == "f1" or _takes_one_probability(metric)):
        raise DataError(
            f"{metric.name} scores two classes, but {target.name!r} has {classes}. "
            "Choose another metric, such as f1-macro."
        )
    if form in metric.forms or (form == "probability" and wanted == "value"):
        pass
    elif form in _ONE_CLASS and wanted == "value" and _labels(target).dtype.kind != "U":
        return _labels(target)[truth].astype(float), _labels(target)[answers].astype(float)
    elif form == "value" or wanted == "value":
        raise DataError(
            f"{metric.name} can't score {target.name!r}: one is about numbers and the other "
            "about classes. Choose another metric."
        )
    else:
        answers = _in_metric_form(target, answers, metric)
    if metric.custom and wanted in (*_ONE_CLASS, "top-k"):
        # A user's function knows the labels, and not the numbers that we gave them.
        return _labels(target)[truth], _labels(target)[answers]
    return truth, answers


def _takes_one_probability(metric: Metric) -> bool:
    return "probability" in metric.forms and "probabilities" not in metric.forms


def _in_metric_form(target: Target, answers: np.ndarray, metric: Metric) -> np.ndarray:
    wanted = metric.forms[0]
    if target.form == "probability":
        shares = np.column_stack([1 - answers, answers])
    elif target.form == "probabilities":
        shares = answers
    else:
        best = answers[:, 0] if target.form == "top-k" else answers
        if wanted in (*_ONE_CLASS, "top-k"):
            return best[:, None] if wanted == "top-k" else best
        shares = (best[:, None] == np.arange(len(target.classes))).astype(np.float64)
    if wanted in _ONE_CLASS:
        return shares.argmax(axis=1)
    if wanted == "top-k":
        return np.argsort(-shares, axis=1, kind="stable")[:, : metric.k]
    return shares if "probabilities" in metric.forms else shares[:, 1]


def _labels(target: Target) -> np.ndarray:
    """The classes, as numbers where they all are."""
    labels = np.array(target.classes)
    try:
        numbers = labels.astype(np.float64)
    except ValueError:
        return labels
    return numbers.astype(np.int64) if (numbers % 1 == 0).all() else numbers
