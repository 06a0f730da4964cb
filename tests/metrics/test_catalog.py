import subprocess
import sys

import numpy as np
import pytest

from kagglekit import DataError
from kagglekit.metrics.catalog import METRIC_NAMES, find_metric


@pytest.mark.parametrize(
    "name", [name.replace("K", "2").replace("Q", "0.9") for name in METRIC_NAMES]
)
def test_right_answers_are_perfect_and_better_than_wrong_ones(name):
    metric, truth = find_metric(name), np.array([0, 1, 1, 0, 1])
    shape = {"probabilities": lambda each: np.eye(2)[each], "top-k": lambda each: each[:, None]}
    shaped = shape.get(metric.forms[0], np.array)
    right, wrong = metric.score(truth, shaped(truth)), metric.score(truth, shaped(1 - truth))
    assert right == pytest.approx(metric.perfect)
    assert (right > wrong) == metric.higher_is_better


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("rmlse", "rmsle"),
        ("roc_auc", "Did you mean auc"),
        ("map@K", "map@3"),
        ("map@0", "map@3"),
        *[
            (typed, "pinball@0.9")
            for typed in ("pinball", "pinball@Q", "pinball@90", "pinball@0.0")
        ],
    ],
)
def test_a_wrong_name_gets_the_nearest(typed, advice):
    with pytest.raises(DataError, match=advice):
        find_metric(typed)


def test_rmsle_trains_on_logarithms_and_never_predicts_below_zero():
    rmsle, values = find_metric("rmsle"), np.array([0.0, 9, 1e9])
    assert rmsle.from_training(rmsle.to_training(values)) == pytest.approx(values)
    assert rmsle.from_training(np.array([-3.0])) == 0
    assert np.isfinite(rmsle.from_training(np.array([1e6], np.float32)))


def test_under_rmsle_a_few_negative_values_count_as_zero_and_many_are_refused():
    rmsle, values = find_metric("rmsle"), np.array([-2.0, *[0] * 20])
    assert not rmsle.to_training(values).any()
    assert rmsle.score(values, 0 * values) == 0
    assert "1 value(s) of y are negative: -2.0" in rmsle.check_values("y", values)[0]
    assert rmsle.check_values("y", values[1:]) == []
    with pytest.raises(DataError, match=r"negative: -2\.0"):
        rmsle.check_values("y", values[:3])


def test_a_quantile_has_one_name_however_it_is_typed():
    assert {find_metric(each).name for each in ("pinball@.9", "Pinball@0.90")} == {"pinball@0.9"}


def test_mape_weighs_small_targets_up_but_not_without_limit():
    weight = find_metric("mape").training_weight(np.array([1e-9, *[1, 10] * 50]))
    assert weight[0] == weight[1] == pytest.approx(10 * weight[2])
    assert weight.mean() == pytest.approx(1)
    assert find_metric("mae").training_weight(np.ones(3)) is None


def test_the_catalog_loads_no_heavy_library():
    code = "import sys, kagglekit.metrics.catalog; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "numpy" in loaded
    assert not {"polars", "pandas", "scipy", "sklearn"} & set(loaded)


@pytest.mark.parametrize(("name", "power"), [("mape", 1), ("rmspe", 2)])
def test_a_zero_has_no_percentage_error(name, power):
    metric, truth = find_metric(name), np.array([0.0, 1, 1, 10])
    assert metric.score(truth, truth * 1.1 + [5, 0, 0, 0]) == pytest.approx(0.1)
    weight = metric.training_weight(truth)
    assert weight / weight[3] == pytest.approx([0, 10**power, 10**power, 1])
    assert "y is 0 in 1 row" in metric.check_values("y", truth)[0]
