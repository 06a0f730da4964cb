"""The metrics by the words that Kaggle describes them in."""

import re
from collections.abc import Iterable

# Each pattern must match a whole description, less its spaces and punctuation. "F-Score", "Mean F1"
# and "Cohen Kappa" are absent because they leave the average or the weights open.
_COLUMNWISE = "(meancolumnwise)?"
_DESCRIPTIONS = {
    "logloss": f"({_COLUMNWISE}|multiclass|binary)log(arithmic)?loss|multiclassloss(deprecated)?",
    "balanced-logloss": "balancedlog(arithmic)?loss",
    "brier": "brier(scoreloss)?",
    "auc": f"{_COLUMNWISE}(auc|rocauc|aucroc|"
    "areaunder(the)?(roc|receiveroperatingcharacteristic)?curve)",
    "gini": "normalizedgini(index|coefficient)?",
    "average-precision": "(sklearn)?averageprecision",
    "accuracy": "(categorization|classification)?accuracy",
    "f1": "binaryf1",
    "f1-macro": "macro(averaged)?f1?|f1?(score)?macro",
    "f1-micro": "micro(averaged)?f1?|f1?(score)?micro",
    "balanced-accuracy": "balancedaccuracy",
    "mcc": "mcc|matthews(correlation(coefficient)?|corrcoef)",
    "qwk": "qwk|quadratic(ally)?weighted(cohens?)?kappa",
    "mse": "mse|meansquared?error",
    "rmse": f"{_COLUMNWISE}(rmse|rootmeansquared?error)",
    # Kaggle's "Mean Squared Log Error" is scored with the root taken.
    "rmsle": f"{_COLUMNWISE}(rmsle|(root)?meansquared?log(arithmic)?error)",
    "rmspe": "rmspe|rootmeansquared?percent(age)?error",
    "mae": f"{_COLUMNWISE}(mae|meanabsoluteerror)",
    "medae": "medae|medianabsoluteerror",
    "mape": "mape|meanabsolutepercent(age)?error",
    "smape": "smape|symmetricmeanabsolutepercent(age)?error",
    "r2": "r2|rsquared|(r2score)?coefficientofdetermination",
    "pearson": "pearsons?r?(correlation(coefficient)?)?",
    "spearman": f"{_COLUMNWISE}spearmans?r?((rank)?correlation(coefficient)?)?",
}


def metric_from_description(text: str, sample_cells: Iterable[object] = ()) -> str | None:
    """The metric that Kaggle's words mean exactly; None for any other, however similar.

    "MAP@{K}" leaves K open: it is the number of classes in a cell of the sample's predictions.
    """
    words = re.sub(r"[^a-z0-9]", "", text.lower().replace("²", "2")).removesuffix("score")
    if found := re.fullmatch(r"(?:map|meanaverageprecision)(?:at)?([1-9][0-9]?|k)", words):
        if found[1] != "k":
            return f"map@{found[1]}"
        k = max((len(str(cell).split()) for cell in sample_cells), default=0)
        # A sample with one class in each row says nothing of how many are allowed.
        return f"map@{k}" if k > 1 else None
    return next((name for name, said in _DESCRIPTIONS.items() if re.fullmatch(said, words)), None)


def corrected_description(text: str, slug: str | None) -> str:
    """Playground episodes take the root of what Kaggle's API calls "Mean Squared Error"."""
    if "playground-series" in (slug or "") and metric_from_description(text) == "mse":
        return "Root Mean Squared Error"
    return text
