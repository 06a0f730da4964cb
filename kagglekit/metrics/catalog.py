"""The metrics by name, and by the words that Kaggle describes them in."""

import re
from dataclasses import replace

from kagglekit.errors import DataError, nearest
from kagglekit.metrics import formulas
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

# Each pattern must match a whole description, less its spaces and punctuation. "F-Score" and
# "Mean F1" are absent because Kaggle has used them for more than one average.
_COLUMNWISE = "(meancolumnwise)?"
_DESCRIPTIONS = {
    "logloss": f"({_COLUMNWISE}|multiclass|binary)log(arithmic)?loss|multiclassloss",
    "auc": f"{_COLUMNWISE}(auc|rocauc|aucroc|"
    "areaunder(the)?(roc|receiveroperatingcharacteristic)?curve)",
    "accuracy": "(categorization|classification)?accuracy",
    "f1": "binaryf1",
    "f1-macro": "macro(averaged)?f1?|f1?(score)?macro",
    "balanced-accuracy": "balancedaccuracy",
    "mcc": "mcc|matthews(correlation(coefficient)?|corrcoef)",
    "qwk": "qwk|quadratic(ally)?weighted(cohens?)?kappa",
    "rmse": f"{_COLUMNWISE}(rmse|rootmeansquared?error)",
    "rmsle": f"{_COLUMNWISE}(rmsle|rootmeansquared?log(arithmic)?error)",
    "mae": f"{_COLUMNWISE}(mae|meanabsoluteerror)",
    "medae": "medae|medianabsoluteerror",
    "mape": "mape|meanabsolutepercent(age)?error",
    "smape": "smape|symmetricmeanabsolutepercent(age)?error",
    "r2": "r2|rsquared|coefficientofdetermination",
}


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


def metric_from_description(text: str) -> str | None:
    """The metric that Kaggle's words mean exactly; None for any other, however similar."""
    words = re.sub(r"[^a-z0-9]", "", text.lower().replace("²", "2")).removesuffix("score")
    if found := re.fullmatch(r"(?:map|meanaverageprecision)(?:at)?([1-9][0-9]?)", words):
        return f"map@{found[1]}"
    return next((name for name, said in _DESCRIPTIONS.items() if re.fullmatch(said, words)), None)
