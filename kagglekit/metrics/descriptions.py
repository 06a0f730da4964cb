"""The metrics by the words that Kaggle describes them in."""

import re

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


def metric_from_description(text: str) -> str | None:
    """The metric that Kaggle's words mean exactly; None for any other, however similar."""
    words = re.sub(r"[^a-z0-9]", "", text.lower().replace("²", "2")).removesuffix("score")
    if found := re.fullmatch(r"(?:map|meanaverageprecision)(?:at)?([1-9][0-9]?)", words):
        return f"map@{found[1]}"
    return next((name for name, said in _DESCRIPTIONS.items() if re.fullmatch(said, words)), None)
