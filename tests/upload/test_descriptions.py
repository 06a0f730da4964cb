import csv

import polars as pl
import pytest
from generated import run_json, tables
from stand_in import zipped

from kagglekit.metrics.catalog import find_metric
from kagglekit.metrics.descriptions import corrected_description, metric_from_description

NAMES = {
    "auc": [
        "Roc Auc Score",
        "Area Under Receiver Operating Characteristic Curve",
        "Mean Columnwise Area Under Receiver Operating Characteristic Curve",
    ],
    "accuracy": ["Categorization Accuracy", "Accuracy Score"],
    "average-precision": ["sklearn_average_precision_score"],
    "balanced-logloss": ["Balanced Log Loss"],
    "brier": ["Brier Score"],
    "f1-macro": ["Macro F-Score", "F-Score (Macro)"],
    "f1-micro": ["MicroF1"],
    "gini": ["Normalized Gini Index"],
    "logloss": ["Log Loss", "Multiclass Loss", "Multiclass Loss (Deprecated)"],
    "map@3": ["MAP@3", "MAP@{K}", "Mean Average Precision at K"],
    "mcc": ["Matthews correlation coefficient", "Matthews Corrcoef"],
    "medae": ["Median Absolute Error"],
    "mse": ["Mean Squared Error"],
    "pearson": ["PearsonCorrelationCoefficient"],
    "qwk": ["QuadraticWeightedKappa"],
    "r2": ["R2 Score", "R^2 score (coefficient of determination)"],
    "rmse": ["RootMeanSquaredError"],
    "rmsle": ["Root Mean Squared Logarithmic Error", "Mean Squared Log Error"],
    "rmspe": ["Root Mean Square Percentage Error"],
    "spearman": ["Mean Columnwise Spearmans r (rank correlation coefficient)"],
    None: [
        "",
        "Weighted Multiclass Loss",
        "Weighted Mean Absolute Error",
        "Gini Index",
        "Cohen Kappa Score",
        "Mean F-Score",
        "F-Score Beta (Micro)",
        "F1 Score",
        "MeanPearson",
        "YT8M_MAP@{K}",
        "Average Brier Bracket Score",
        "Area Under Precision Recall Curve",
    ],
}


@pytest.mark.parametrize("name", NAMES)
def test_only_exact_descriptions_name_a_metric(name):
    assert {metric_from_description(text, ["a b c"]) for text in NAMES[name]} == {name}
    assert name is None or find_metric(name).name == name


@pytest.mark.parametrize("cells", [[], ["a", "b"], [0.5]])
def test_k_is_not_guessed_where_the_sample_leaves_it_open(cells):
    assert metric_from_description("MAP@{K}", cells) is None


def test_every_playground_metric_that_we_have_resolves(real_data):
    rows = csv.DictReader((real_data / "metric-names.csv").read_text("utf-8").splitlines())
    unknown = set()
    for row in rows:
        name = metric_from_description(corrected_description(row["name"], row["slug"]), ["a b c"])
        if name:
            find_metric(name)
        elif "playground-series" in row["slug"]:
            unknown.add(row["name"])
    assert unknown == {"Adjusted Rand Index"}


@pytest.mark.parametrize(
    ("slug", "described", "metric"),
    [
        ("playground-series-s9e9", "Mean Squared Error", "rmse"),
        ("toy", "Mean Squared Error", "mse"),
        ("playground-series-s9e9", "MAP@{K}", "map@2"),
    ],
)
def test_a_download_trains_and_ranks_with_no_question(kaggle, empty, slug, described, metric):
    made = tables("multiclass" if metric == "map@2" else "regression")
    sample = made.sample.select("id", y=pl.lit("low mid" if metric == "map@2" else 0.5))
    files = {"train.csv": made.train, "test.csv": made.test, "sample_submission.csv": sample}
    kaggle.archive = zipped({name: table.write_csv() for name, table in files.items()})
    kaggle.slug, kaggle.competition["evaluationMetric"] = slug, described
    assert run_json("submit", slug, "--model", "prior")["metric"] == metric
    assert run_json("leaderboard", slug)[0]["rank"]["estimate"]
