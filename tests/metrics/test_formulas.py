import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from predictions import CASES, layout_for, simulate, softmax
from scipy import stats
from sklearn import metrics as reference

from kagglekit.metrics.catalog import find_metric
from kagglekit.metrics.draws import Draws, RowData
from kagglekit.scoring.answers import decide

seeds = st.integers(0, 2**32 - 1)
log_loss = find_metric("logloss").score


def test_log_loss_gives_kaggles_published_value():
    rows = [[0.5, 0.5], [0.1, 0.9], [0.01, 0.99], [0.9, 0.1], [0.75, 0.25], [0.001, 0.999]]
    truth = np.array([0, 0, 0, 1, 1, 1])
    assert log_loss(truth, np.array(rows)) == 1.881797068998267
    assert log_loss(truth, np.array(rows)[:, 1]) == pytest.approx(1.881797068998267, rel=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_sure_miss_costs_the_same_in_any_precision(dtype):
    sure = np.array([[1, 0]], dtype)
    assert log_loss(np.array([1]), sure) == pytest.approx(34.5388, abs=1e-4)
    assert log_loss(np.array([1]), sure[:, 1]) == pytest.approx(34.5388, abs=1e-4)
    assert 0 < log_loss(np.array([0]), sure) < 1e-14


def test_rows_are_rescaled_before_they_are_clipped():
    assert log_loss(np.array([0]), np.array([[0.2, 0.2]])) == pytest.approx(np.log(2))
    assert log_loss(np.array([0]), np.array([[1e-20, 3e-20]])) == pytest.approx(np.log(4))


@given(seeds, st.integers(2, 12))
def test_log_loss_ignores_each_rows_scale_and_the_order_of_classes(seed, classes):
    random = np.random.default_rng(seed)
    shares = softmax(random.normal(size=(30, classes))).astype(float)
    shares /= shares.sum(axis=1, keepdims=True)
    truth, order = random.integers(classes, size=30), random.permutation(classes)
    expected = reference.log_loss(truth, shares, labels=range(classes))
    assert log_loss(truth, shares * random.uniform(0.01, 9, (30, 1))) == pytest.approx(expected)
    assert log_loss(order.argsort()[truth], shares[:, order]) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore")
@given(seeds, st.integers(2, 5))
def test_label_metrics_agree_with_scikit_learn(seed, classes):
    truth, given = np.random.default_rng(seed).integers(classes, size=(2, 12))
    expected = {
        "accuracy": reference.accuracy_score(truth, given),
        "f1-macro": reference.f1_score(truth, given, average="macro"),
        "balanced-accuracy": reference.balanced_accuracy_score(truth, given),
        "f1-micro": reference.f1_score(truth, given, average="micro"),
        "mcc": reference.matthews_corrcoef(truth, given),
        "qwk": reference.cohen_kappa_score(
            truth, given, labels=list(range(classes)), weights="quadratic"
        ),
    }
    if classes == 2:
        expected["f1"] = reference.f1_score(truth, given)
    assert {name: find_metric(name).score(truth, given) for name in expected} == pytest.approx(
        expected
    )


@given(seeds, st.integers(2, 25))
def test_value_metrics_agree_with_scikit_learn(seed, rows):
    truth, given = np.random.default_rng(seed).lognormal(size=(2, rows))
    expected = {
        "rmse": reference.root_mean_squared_error(truth, given),
        "rmsle": reference.root_mean_squared_log_error(truth, given),
        "mae": reference.mean_absolute_error(truth, given),
        "medae": reference.median_absolute_error(truth, given),
        "mape": reference.mean_absolute_percentage_error(truth, given),
        "r2": reference.r2_score(truth, given),
        "mse": reference.mean_squared_error(truth, given),
        "rmspe": np.sqrt(np.mean((1 - given / truth) ** 2)),
        "pinball@0.9": reference.mean_pinball_loss(truth, given, alpha=0.9),
        "pearson": stats.pearsonr(truth, given).statistic,
    }
    assert {name: find_metric(name).score(truth, given) for name in expected} == pytest.approx(
        expected
    )


@given(seeds, st.integers(2, 40))
def test_auc_agrees_with_scikit_learn_with_ties(seed, levels):
    random = np.random.default_rng(seed)
    truth, given = np.arange(30) % 3, random.integers(levels, size=(30, 3)) / levels
    each = [reference.roc_auc_score(truth == k, given[:, k]) for k in range(3)]
    assert find_metric("auc").score((truth == 1) * 1, given[:, 1]) == pytest.approx(each[1])
    assert find_metric("auc").score(truth, given) == pytest.approx(np.mean(each))


def test_map_counts_a_class_once_at_its_first_place():
    answers = np.array([[0, 1, 2], [1, 0, 0], [1, 2, 0], [1, 2, 3], [1, -1, -1]])
    expected = (1 + 1 / 2 + 1 / 3) / 5
    assert find_metric("map@3").score(np.zeros(5, int), answers) == pytest.approx(expected)


def test_smape_is_a_percentage_and_forgives_two_zeros():
    truth, given = np.array([0.0, 100, 0, -1]), np.array([0.0, 300, 5, -1])
    assert find_metric("smape").score(truth, given) == pytest.approx((0 + 100 + 200 + 0) / 4)


@pytest.mark.parametrize("name", ["auc", "qwk", "r2", "pearson", "spearman", "gini"])
def test_a_constant_target_has_no_score(name):
    assert np.isnan(find_metric(name).score(np.ones(7, int), np.ones(7, int)))


@pytest.mark.parametrize(("name", "classes"), CASES)
def test_a_draw_scores_as_its_repeated_rows_would(name, classes):
    layout, metric, random = layout_for(name, classes), find_metric(name), np.random.default_rng(0)
    (truth,), (member,) = simulate(layout, 1200)
    (answers,) = decide(layout, member, [{}])
    draws = Draws(np.arange(1200) % 300, random.multinomial(300, [1 / 300] * 300, 5).astype(float))
    rows = [np.arange(1200).repeat(counts.astype(int)[draws.block]) for counts in draws.counts]
    expected = [metric.score(truth[each], answers[each]) for each in rows]
    # Ranks are not worked out again for a resample; those of AUC spread by about 0.013.
    near = pytest.approx(
        expected, abs={"auc": 2e-3, "gini": 0.01, "spearman": 0.01}.get(name, 1e-10)
    )
    assert metric.scores(truth, metric.condense(truth, answers), draws) == near


@given(seeds, st.integers(2, 40))
def test_metrics_of_order_agree_with_the_libraries_with_ties(seed, levels):
    truth, given = np.arange(60) % 4, np.random.default_rng(seed).integers(levels, size=60) / levels
    rare = (truth == 0) * 1
    for answers in (given, np.column_stack([1 - given, given])):
        assert find_metric("average-precision").score(rare, answers) == pytest.approx(
            reference.average_precision_score(rare, given)
        )
    assert find_metric("gini").score(rare, given) == pytest.approx(
        2 * reference.roc_auc_score(rare, given) - 1
    )
    assert find_metric("spearman").score(truth, given) == pytest.approx(
        stats.spearmanr(truth, given).statistic
    )


@given(seeds)
def test_gini_of_values_is_the_area_under_the_lorenz_curve(seed):
    truth, given = np.random.default_rng(seed).lognormal(size=(2, 30))

    def area(order):
        return (truth[np.argsort(-order)].cumsum() / truth.sum()).sum() - 31 / 2

    assert find_metric("gini").score(truth, given) == pytest.approx(area(given) / area(truth))


@given(seeds, st.integers(2, 5))
def test_brier_and_balanced_log_loss_agree_with_scikit_learn(seed, classes):
    truth = np.minimum(np.arange(30) % 7, classes - 1)
    shares = np.random.default_rng(seed).dirichlet(np.ones(classes), 30)
    balanced = reference.log_loss(truth, shares, sample_weight=1 / np.bincount(truth)[truth])
    brier = sum(reference.brier_score_loss(truth == k, shares[:, k]) for k in range(classes))
    for answers in (shares, shares[:, 1]) if classes == 2 else (shares,):
        assert find_metric("balanced-logloss").score(truth, answers) == pytest.approx(balanced)
        assert find_metric("brier").score(truth, answers) == pytest.approx(
            brier / 2 if classes == 2 else brier
        )


@pytest.mark.parametrize("name", ["pearson", "spearman", "gini"])
def test_constant_answers_have_no_correlation(name):
    assert find_metric(name).score(np.arange(7.0), np.full(7, 0.1)) == pytest.approx(0)


@pytest.mark.parametrize(("name", "classes"), CASES)
def test_a_weight_counts_as_that_many_rows_at_any_scale(name, classes):
    layout, metric = layout_for(name, classes), find_metric(name)
    (truth,), (member,) = simulate(layout, 300)
    (answers,) = decide(layout, member, [{}])
    weight = np.random.default_rng(0).integers(4, size=300)
    repeated = metric.score(truth.repeat(weight), answers.repeat(weight, axis=0))
    assert metric.score(truth, answers, RowData(weight / 70)) == pytest.approx(repeated)
