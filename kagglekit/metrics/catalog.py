"""The metrics by name."""

import re
from dataclasses import replace

from kagglekit.errors import DataError, nearest
from kagglekit.metrics import formulas
from kagglekit.metrics.descriptions import metric_from_description
from kagglekit.metrics.metric import Metric as Metric


def _counted(name: str, formula: formulas.CountFormula) -> Metric:
    return Metric(
        name, True, ("label",), "logloss", 1, formulas.counted(formula), of_counts=formula
    )


_MAP = Metric(
    "map@K", True, ("top-k",), "logloss", 1, formulas.mean_of_rows, formulas.row_precision
)
_METRICS = {
    metric.name: metric
    for metric in (
        Metric(
            "logloss",
            False,
            ("probabilities", "probability"),
            "logloss",
            0,
            formulas.mean_of_rows,
            formulas.row_log_loss,
        ),
        Metric(
            "auc",
            True,
            ("probability", "probabilities"),
            "logloss",
            1,
            formulas.auc,
            ranks_only=True,
        ),
        Metric("accuracy", True, ("label",), "logloss", 1, formulas.accuracy),
        _counted("f1", formulas.f1),
        _counted("f1-macro", formulas.f1_macro),
        _counted("balanced-accuracy", formulas.balanced_accuracy),
        _counted("mcc", formulas.mcc),
        Metric("qwk", True, ("ordinal",), "squared", 1, formulas.qwk),
        _MAP,
        Metric("rmse", False, ("value",), "squared", 0, formulas.rmse),
        Metric("rmsle", False, ("value",), "squared", 0, formulas.rmsle, logarithmic=True),
        Metric("mae", False, ("value",), "absolute", 0, formulas.mae),
        Metric("medae", False, ("value",), "absolute", 0, formulas.medae),
        Metric("mape", False, ("value",), "absolute", 0, formulas.mape, relative=True),
        Metric("smape", False, ("value",), "absolute", 0, formulas.smape, relative=True),
        Metric("r2", True, ("value",), "squared", 1, formulas.r2),
    )
}
METRIC_NAMES = tuple(_METRICS)


def find_metric(name: str) -> Metric:
    """The metric of that name, or the user's function that `file.py:name` refers to."""
    if ":" in name:
        from kagglekit.metrics.custom import load_metric

        return load_metric(name)
    key = name.strip().lower()
    if found := re.fullmatch(r"map@([1-9][0-9]{0,3})", key):
        return replace(_MAP, name=key, k=int(found[1]))
    if key.startswith("map@") or key == "map":
        raise DataError(f"{name!r} must say how many classes a row names, as in map@3.")
    if key not in _METRICS:
        meant = metric_from_description(name)
        advice = f"Did you mean {meant}?" if meant else nearest(key, METRIC_NAMES)
        raise DataError(f"There is no metric {name!r}. {advice} For your own, give file.py:name.")
    return _METRICS[key]
