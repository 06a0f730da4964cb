import json
from dataclasses import asdict, replace

import numpy as np
import polars as pl
import pytest
from predictions import layout_for, own_metric, plain_folds, simulate

from kagglekit import DataError
from kagglekit.metrics.catalog import find_metric
from kagglekit.metrics.custom import declared_metric
from kagglekit.metrics.draws import RowData
from kagglekit.metrics.metric import Declaration
from kagglekit.scoring.answers import decide, score
from kagglekit.scoring.evaluation import evaluate

MAE = "abs(y_true - y_pred).mean()"
BALANCED = "np.mean([-np.log(y_pred[y_true == k, k]).mean() for k in range(y_pred.shape[1])])"


def test_a_users_metric_is_evaluated_like_ours(tmp_path):
    own = layout_for(own_metric(tmp_path, MAE))
    truth, (member,) = simulate(own, 400)
    theirs = evaluate(own, truth, member, plain_folds(400), 1)
    ours = evaluate(layout_for("mae"), truth, member, plain_folds(400), 1)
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
    name = own_metric(
        tmp_path, f"(y_true == {seen}).sum() + 10 * (y_pred == {seen}).sum()", "label"
    )
    assert score(layout_for(name, labels), [np.array([0, 1, 1])], [np.array([0, 0, 1])]) == 12


@pytest.mark.parametrize(("form", "higher"), [("number", True), ("value", None)])
def test_a_users_metric_must_state_its_direction_and_form(tmp_path, form, higher):
    with pytest.raises(DataError, match=r"own\.higher_is_better = True"):
        find_metric(own_metric(tmp_path, "0", form, higher_is_better=higher))


@pytest.mark.parametrize("form", ["value", "probability", "probabilities", "label", "top-k"])
@pytest.mark.parametrize(
    ("takes", "body", "cause"),
    [
        ("y_true", "0", r"takes \(y_true\)"),
        ("y_true, y_pred, groups", "0", "groups"),
        ("*, y_true, y_pred", "0", r"Write it as own\(y_true, y_pred\)"),
        ("y_true, y_pred", "nmp.mean(y_true)", "NameError.*line 3"),
        ("y_true, y_pred", "y_true.values", "AttributeError"),
        ("y_true, y_pred", "y_true", "returned ndarray.*one number"),
        ("y_true, y_pred", "None", "returned NoneType"),
    ],
)
def test_a_broken_metric_fails_as_it_is_loaded(tmp_path, form, takes, body, cause):
    with pytest.raises(DataError, match=rf"metric\.py:own .*{cause}"):
        find_metric(own_metric(tmp_path, body, form, takes))


def test_a_metric_that_knows_only_the_real_classes_loads_and_is_named_when_it_fails(tmp_path):
    name = own_metric(tmp_path, "sum({'a': 1, 'b': 5}[each] for each in y_pred)", "label")
    both = [np.array([0, 1])]
    assert score(layout_for(name, ("a", "b")), both, both) == 6
    with pytest.raises(DataError, match=r"metric\.py:own failed with KeyError"):
        score(layout_for(name, ("a", "c")), both, both)


def test_a_declared_metric_is_loaded_once_and_only_for_a_score(tmp_path):
    layout, loads = layout_for(own_metric(tmp_path, BALANCED, "probabilities"), 3), []
    truth, (member,) = simulate(layout, 500, rarity=1)
    found = evaluate(layout, truth, member, plain_folds(500), 5)
    said = Declaration(**json.loads(json.dumps(asdict(layout.metric.declaration))))
    metric = declared_metric("m.py:own", said, lambda: loads.append(1) or layout.metric)
    declared = replace(layout, metric=metric)
    answers = decide(declared, member, found.rules)
    assert not loads
    assert score(declared, truth, answers) == score(layout, truth, answers)
    assert evaluate(declared, truth, member, plain_folds(500), 5).score == found.score
    assert loads == [1]
    assert find_metric("auc").declaration is None


@pytest.mark.parametrize("takes", ["rows, weights", "weights=None, *, rows=None"])
def test_a_metric_gets_the_rows_and_weights_that_it_asks_for(tmp_path, takes):
    body = "np.average(abs(y_true - rows.y) + y_true, weights=weights)"
    layout = layout_for(own_metric(tmp_path, body, takes=f"y_true, y_pred, {takes}"))
    (truth,), (member,) = simulate(layout, 200)
    for weight in (None, np.arange(200.0)):
        data = RowData(weight, pl.DataFrame({"y": truth}))
        found = evaluate(layout, [truth], member, plain_folds(200), 5, data)
        assert found.score == pytest.approx(np.average(truth, weights=weight))


def test_a_parameter_with_a_default_of_its_own_keeps_it(tmp_path):
    metric = find_metric(own_metric(tmp_path, "weights[1]", takes="y_true, y_pred, weights=(1, 7)"))
    assert metric.score(np.ones(3), np.ones(3), RowData(np.ones(3))) == 7


@pytest.mark.parametrize(
    ("body", "form", "ours", "classes"),
    [
        (BALANCED, "probabilities", "balanced-logloss", 3),
        (
            "-np.mean([(y_pred[y_true == k] == k).mean() for k in set(y_true)])",
            "label",
            "balanced-accuracy",
            2,
        ),
        ("np.mean((y_true - y_pred) * (0.9 - (y_true < y_pred)))", "value", "pinball@0.9", 0),
    ],
)
def test_a_correction_does_as_well_as_the_built_in_rule(tmp_path, body, form, ours, classes):
    own, folds = layout_for(own_metric(tmp_path, body, form), classes), plain_folds(3000)
    truth, (member,) = simulate(own, 3000, rarity=2)
    found = evaluate(own, truth, member, folds, 5)
    built_in = evaluate(layout_for(ours, classes), truth, member, folds, 5)
    assert abs(found.score) == pytest.approx(built_in.score, rel=0.03)
    assert found.score < score(own, truth, decide(own, member, [{}])) - 0.05


def test_a_correction_that_only_fits_noise_is_seldom_kept(tmp_path):
    layout = layout_for(own_metric(tmp_path, "np.mean((y_true - y_pred) ** 2)"))
    samples = np.random.default_rng(0).normal(size=(20, 2, 200))
    found = [
        evaluate(layout, [mean + noise], [mean], plain_folds(200), 1) for mean, noise in samples
    ]
    assert sum(each.rules != [{}] for each in found) <= 5
