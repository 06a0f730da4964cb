import subprocess
import sys

import numpy as np
import pytest
from predictions import layout_for, plain_folds, simulate

from kagglekit import DataError
from kagglekit.metrics.catalog import METRIC_NAMES, find_metric
from kagglekit.metrics.descriptions import metric_from_description
from kagglekit.scoring.answers import score
from kagglekit.scoring.evaluation import evaluate


@pytest.mark.parametrize("name", [name.replace("K", "2") for name in METRIC_NAMES])
def test_right_answers_are_perfect_and_better_than_wrong_ones(name):
    metric, truth = find_metric(name), np.array([0, 1, 1, 0, 1])
    shape = {"probabilities": lambda each: np.eye(2)[each], "top-k": lambda each: each[:, None]}
    shaped = shape.get(metric.forms[0], np.array)
    right, wrong = metric.score(truth, shaped(truth)), metric.score(truth, shaped(1 - truth))
    assert right == pytest.approx(metric.perfect)
    assert (right > wrong) == metric.higher_is_better


@pytest.mark.parametrize(
    ("typed", "advice"),
    [("rmlse", "rmsle"), ("roc_auc", "Did you mean auc"), ("map@K", "map@3"), ("map@0", "map@3")],
)
def test_a_wrong_name_gets_the_nearest(typed, advice):
    with pytest.raises(DataError, match=advice):
        find_metric(typed)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Categorization Accuracy", "accuracy"),
        ("Accuracy Score", "accuracy"),
        ("Roc Auc Score", "auc"),
        ("Area Under Receiver Operating Characteristic Curve", "auc"),
        ("Mean Columnwise Area Under Receiver Operating Characteristic Curve", "auc"),
        ("Multiclass Loss", "logloss"),
        ("Log Loss", "logloss"),
        ("Root Mean Squared Logarithmic Error", "rmsle"),
        ("RootMeanSquaredError", "rmse"),
        ("QuadraticWeightedKappa", "qwk"),
        ("MAP@3", "map@3"),
        ("R2 Score", "r2"),
        ("Matthews correlation coefficient", "mcc"),
        ("Macro F-Score", "f1-macro"),
        ("Median Absolute Error", "medae"),
        *[
            (similar, None)
            for similar in (
                "",
                "MAP@{K}",
                "Mean Squared Error",
                "Mean Squared Log Error",
                "Weighted Multiclass Loss",
                "Balanced Log Loss",
                "Weighted Mean Absolute Error",
                "Root Mean Square Percentage Error",
                "Normalized Gini Index",
                "Cohen Kappa Score",
                "Mean F-Score",
                "F1 Score",
                "Area Under Precision Recall Curve",
            )
        ],
    ],
)
def test_only_exact_descriptions_name_a_metric(text, name):
    assert metric_from_description(text) == name


def test_rmsle_trains_on_logarithms_and_never_predicts_below_zero():
    rmsle, values = find_metric("rmsle"), np.array([0.0, 9, 1e9])
    assert rmsle.from_training(rmsle.to_training(values)) == pytest.approx(values)
    assert rmsle.from_training(np.array([-3.0])) == 0
    assert np.isfinite(rmsle.from_training(np.array([1e6], np.float32)))
    with pytest.raises(DataError, match=r"negative: -2\.0"):
        rmsle.to_training(np.array([1.0, -2]))


def test_mape_weighs_small_targets_up_but_not_without_limit():
    weight = find_metric("mape").training_weight(np.array([0.0, *[1, 10] * 50]))
    assert weight[0] == weight[1] == pytest.approx(10 * weight[2])
    assert weight.mean() == pytest.approx(1)
    assert find_metric("mae").training_weight(np.ones(3)) is None


def test_the_catalog_loads_no_heavy_library():
    code = "import sys, kagglekit.metrics.catalog; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "numpy" in loaded
    assert not {"polars", "pandas", "scipy", "sklearn"} & set(loaded)


def own_metric(folder, body, *lines):
    source = "\n".join(["def own(y_true, y_pred):", f"    return {body}", *lines])
    (folder / "metric.py").write_text(source, encoding="utf-8")
    return f"{folder / 'metric.py'}:own"


def test_a_users_metric_is_evaluated_like_ours(tmp_path):
    said = ["own.higher_is_better = False", "own.form = 'value'"]
    own = layout_for(own_metric(tmp_path, "abs(y_true - y_pred).mean()", *said))
    truth, (member,) = simulate(own, 100)
    theirs = evaluate(own, truth, member, plain_folds(100), 5)
    ours = evaluate(layout_for("mae"), truth, member, plain_folds(100), 5)
    assert theirs.score == pytest.approx(ours.score)
    assert theirs.resampled == pytest.approx(ours.resampled)

    truth, (member,) = simulate(own, 40_000)
    theirs, ours = (
        evaluate(layout, truth, member, plain_folds(40_000, 2), 2)
        for layout in (own, layout_for("mae"))
    )
    assert theirs.fold_scores == pytest.approx(ours.fold_scores)
    assert theirs.resampled.std(axis=1) == pytest.approx(ours.resampled.std(axis=1), rel=0.25)


@pytest.mark.parametrize(("labels", "seen"), [(("3", "8"), "8"), (("no", "yes"), "'yes'")])
def test_a_users_metric_sees_labels_and_not_class_numbers(tmp_path, labels, seen):
    said = ["own.higher_is_better = True", "own.form = 'label'"]
    name = own_metric(tmp_path, f"(y_true == {seen}).sum() + 10 * (y_pred == {seen}).sum()", *said)
    assert score(layout_for(name, labels), [np.array([0, 1, 1])], [np.array([0, 0, 1])]) == 12


@pytest.mark.parametrize("said", [[], ["own.form = 'value'"], ["own.higher_is_better = True"]])
def test_a_users_metric_must_state_its_direction_and_form(tmp_path, said):
    with pytest.raises(DataError, match=r"own\.higher_is_better = True"):
        find_metric(own_metric(tmp_path, "0", *said))


@pytest.mark.parametrize(("body", "cause"), [("1 / 0", "line 2"), ("y_true", "one number")])
def test_a_failing_metric_is_named(tmp_path, body, cause):
    name = own_metric(tmp_path, body, "own.higher_is_better = True", "own.form = 'value'")
    with pytest.raises(DataError, match=rf"metric\.py:own failed.*{cause}"):
        score(layout_for(name), [np.ones(3)], [np.ones(3)])
