"""The metrics by name."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

from kagglekit.contracts.model import Objective
from kagglekit.errors import DataError, nearest
from kagglekit.metrics import formulas
from kagglekit.metrics.descriptions import metric_from_description
from kagglekit.metrics.metric import Form, Metric


def _score(
    name: str, forms: tuple[Form, ...], objective: Objective, *formula: Any, **traits: Any
) -> Metric:
    """Higher is better, and 1 is perfect."""
    return Metric(name, True, forms, objective, 1, *formula, **traits)


def _of_probabilities(name: str, *formula: Any) -> Metric:
    return Metric(name, False, ("probabilities", "probability"), "logloss", 0, *formula)


def _of_order(name: str, binary: formulas.Formula) -> Metric:
    formula = formulas.one_against_rest(binary)
    return _score(name, ("probability", "probabilities"), "logloss", formula, ranks_only=True)


def _of_counts(name: str, formula: formulas.CountFormula) -> Metric:
    return _score(name, ("label",), "logloss", formulas.from_counts(formula), of_counts=formula)


def _error(name: str, objective: Objective, *formula: Any, **traits: Any) -> Metric:
    return Metric(name, False, ("value",), objective, 0, *formula, **traits)


def _pinball(name: str, quantile: float) -> Metric:
    of_rows = partial(formulas.row_pinball, quantile)
    return _error(name, "absolute", formulas.mean_of_rows, of_rows, quantile=quantile)


_MAP = _score("map@K", ("top-k",), "logloss", formulas.mean_of_rows, formulas.row_precision)
_METRICS = {
    metric.name: metric
    for metric in (
        _of_probabilities("logloss", formulas.mean_of_rows, formulas.row_log_loss),
        _of_probabilities("balanced-logloss", formulas.mean_of_classes, formulas.row_log_loss),
        _of_probabilities("brier", formulas.mean_of_rows, formulas.row_brier),
        _of_order("auc", formulas.auc),
        _of_order("average-precision", formulas.average_precision),
        _score("gini", ("probability", "value"), "squared", formulas.gini, ranks_only=True),
        _score("accuracy", ("label",), "logloss", formulas.accuracy),
        _of_counts("f1", formulas.f1),
        _of_counts("f1-macro", formulas.f1_macro),
        # With one label a row, each miss is one false positive and one false negative.
        _score("f1-micro", ("label",), "logloss", formulas.accuracy),
        _of_counts("balanced-accuracy", formulas.balanced_accuracy),
        _of_counts("mcc", formulas.mcc),
        _score("qwk", ("ordinal",), "squared", formulas.qwk),
        _MAP,
        _error("rmse", "squared", formulas.rmse),
        _error("mse", "squared", formulas.mse),
        _error("rmsle", "squared", formulas.rmsle, logarithmic=True),
        _error("rmspe", "squared", formulas.rmspe, relative=True, skips_zeros=True),
        _error("mae", "absolute", formulas.mae),
        _error("medae", "absolute", formulas.medae),
        _error("mape", "absolute", formulas.mape, relative=True, skips_zeros=True),
        _error("smape", "absolute", formulas.mean_of_rows, formulas.row_smape, relative=True),
        _pinball("pinball@Q", 0.5),
        _score("r2", ("value",), "squared", formulas.r2),
        _score("pearson", ("value",), "squared", formulas.pearson),
        _score("spearman", ("value",), "squared", formulas.spearman, ranks_only=True),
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
    if found := re.fullmatch(r"pinball@0?(\.[0-9]*[1-9])0*", key):
        return _pinball(f"pinball@0{found[1]}", float(found[1]))
    if key.startswith("pinball@") or key == "pinball":
        raise DataError(f"{name!r} must name a quantile between 0 and 1, as in pinball@0.9.")
    if key not in _METRICS:
        meant = metric_from_description(name)
        advice = f"Did you mean {meant}?" if meant else nearest(key, METRIC_NAMES)
        raise DataError(f"There is no metric {name!r}. {advice} For your own, give file.py:name.")
    return _METRICS[key]
