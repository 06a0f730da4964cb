import json
import tracemalloc

import numpy as np
import pytest
from predictions import (
    CASES,
    fit_rules,
    layout_for,
    plain_folds,
    simulate,
    softmax,
    with_other_labels,
)

from kagglekit import DataError
from kagglekit.metrics.draws import RowData
from kagglekit.scoring.answers import decide, score
from kagglekit.scoring.evaluation import evaluate, fold_answers
from kagglekit.validation.folds import Folds

RULED = [("f1", 2), ("mcc", 2), ("f1-macro", 3), ("balanced-accuracy", 3), ("qwk", 5)]


@pytest.mark.parametrize("covered", [1, 3, 5])
@pytest.mark.parametrize(("metric", "classes"), CASES)
def test_the_local_score_is_the_score_of_the_covered_folds_answers(metric, classes, covered):
    layout, folds = layout_for(metric, classes), plain_folds(400)
    folds.fold[:10] = -1
    (truth,), ((given,),) = simulate(layout, 400)
    valid = (folds.fold >= 0) & (folds.fold < covered)
    given[~valid] = np.nan
    found = evaluate(layout, [truth], [given], folds, covered)
    (answers,) = fold_answers(layout, [truth], [given], folds, covered)
    assert found.score == pytest.approx(score(layout, [truth[valid]], [answers[valid]]))
    for fold in range(covered):
        rows = folds.scored(fold)
        assert found.fold_scores[fold] == pytest.approx(
            score(layout, [truth[rows]], [answers[rows]])
        )
        assert found.fold_rows[fold] == len(rows)
        rows = valid & (folds.fold <= fold)
        assert found.running_scores[fold] == pytest.approx(
            score(layout, [truth[rows]], [answers[rows]])
        )
    assert found.running_scores[-1] == found.score
    assert found.resampled.shape == (covered, 100)
    assert np.isfinite(found.resampled).all()
    assert json.loads(json.dumps(found.rules)) == fit_rules(layout, [given[valid]], [truth[valid]])


@pytest.mark.parametrize("covered", [1, 5])
@pytest.mark.parametrize(("metric", "classes"), RULED)
def test_a_folds_labels_never_change_its_answers(metric, classes, covered):
    layout, folds = layout_for(metric, classes), plain_folds(1000)
    truth, (given,) = simulate(layout, 1000)
    rows = folds.scored(0)
    (before,) = fold_answers(layout, truth, given, folds, covered)
    (after,) = fold_answers(layout, with_other_labels(truth, rows), given, folds, covered)
    assert np.array_equal(before[rows], after[rows])
    assert np.array_equal(before, after) == (covered == 1)


@pytest.mark.parametrize("covered", [1, 5])
@pytest.mark.parametrize(("metric", "classes"), RULED)
def test_rules_beat_the_plain_answer_where_classes_are_rare(metric, classes, covered):
    layout, folds = layout_for(metric, classes), plain_folds(20_000)
    (truth,), ((given,),) = simulate(layout, 20_000, rarity=4 if classes == 2 else 2)
    rows = folds.fold < covered
    plain = score(layout, [truth[rows]], decide(layout, [given[rows]], [{}]))
    assert evaluate(layout, [truth], [given], folds, covered).score > plain + 0.01


@pytest.mark.parametrize(("metric", "classes"), RULED)
def test_rules_from_a_few_hundred_rows_do_nearly_as_well_as_from_many(metric, classes):
    layout = layout_for(metric, classes)
    (truth,), ((given,),) = simulate(layout, 20_000, rarity=1)

    def scored(rows):
        rules = fit_rules(layout, [given[rows]], [truth[rows]])
        return score(layout, [truth], decide(layout, [given], rules))

    few = np.mean([scored(slice(start, start + 300)) for start in range(0, 6000, 300)])
    assert few > scored(slice(None)) - 0.012


@pytest.mark.parametrize(("metric", "classes"), RULED)
def test_rules_keep_perfect_predictions_perfect_and_survive_constant_ones(metric, classes):
    layout, folds = layout_for(metric, classes), plain_folds(600, group=7)
    truth = np.arange(600) % classes
    sure = truth.astype(float) if metric == "qwk" else np.eye(classes, dtype=np.float32)[truth]
    assert evaluate(layout, [truth], [sure], folds, 5).score == pytest.approx(1)
    constant = np.full_like(sure, 1 / classes)
    assert evaluate(layout, [truth], [constant], folds, 5).score < 0.7


def test_resamples_are_shared_so_that_a_constant_gap_has_no_spread():
    layout, folds = layout_for("mae"), plain_folds(9000)
    errors = np.random.default_rng(0).random(9000)
    near, far = (evaluate(layout, [0 * errors], [errors + gap], folds, 5) for gap in (0, 1))
    assert far.resampled - near.resampled == pytest.approx(1)
    assert near.resampled.std(axis=1).mean() == pytest.approx(errors.std() / 1800**0.5, rel=0.1)
    assert np.array_equal(
        evaluate(layout, [0 * errors], [errors], folds, 2).resampled, near.resampled[:2]
    )


def test_resamples_keep_units_whole():
    layout = layout_for("mae")
    errors = np.random.default_rng(0).random(200).repeat(25)
    grouped = plain_folds(5000, group=25)
    loose = Folds(grouped.fold, np.arange(5000), "rows")
    wide, narrow = (
        evaluate(layout, [0 * errors], [errors], folds, 5).resampled.std(axis=1).mean()
        for folds in (grouped, loose)
    )
    assert wide / narrow == pytest.approx(5, rel=0.15)


def test_a_fold_or_target_with_one_class_does_not_stop_auc():
    layout, folds = layout_for("auc", 2, targets=2), plain_folds(20)
    given = softmax(np.arange(20.0)[:, None] * [0, -0.1])
    truth = [(np.arange(20) == 1) * 1, np.zeros(20, int)]
    found = evaluate(layout, truth, [given, given], folds, 5)
    assert found.score == pytest.approx(18 / 19)
    assert found.fold_scores == pytest.approx([18 / 19, 1, 18 / 19, 18 / 19, 18 / 19])
    assert np.isfinite(found.resampled).all()
    with pytest.raises(DataError, match="same target"):
        evaluate(layout, [truth[1]] * 2, [given, given], folds, 5)


def test_evaluating_never_copies_the_whole_matrix():
    layout, folds = layout_for("logloss", 39), plain_folds(100_000)
    given = np.full((100_000, 39), 1 / 39, np.float32)
    tracemalloc.start()
    found = evaluate(layout, [np.zeros(100_000, np.int32)], [given], folds, 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.score == pytest.approx(np.log(39))
    assert peak < given.nbytes


@pytest.mark.parametrize("classes", [2, 4])
def test_log_loss_answers_hold_no_zero_and_lose_nothing_to_rounding(classes):
    layout = layout_for("logloss", classes)
    (sure,) = decide(layout, [np.eye(classes, dtype=np.float32)], [{}])
    assert sure.min() > 0
    assert classes > 2 or sure.max() < 1
    (truth,), ((given,),) = simulate(layout, 2000)
    unrounded = -np.log(given[np.arange(2000), truth], dtype=float).mean()
    assert score(layout, [truth], decide(layout, [given], [{}])) == pytest.approx(
        unrounded, abs=1e-5
    )


def test_auc_answers_keep_the_order_of_extreme_probabilities():
    given = softmax(np.linspace(-30, 30, 2000)[:, None] * [0, 1])
    (answers,) = decide(layout_for("auc", 2), [given], [{}])
    assert (np.diff(answers) > 0).all()


def test_another_metric_scores_the_same_answers():
    truth, shares = [np.array([0, 1, 1, 1])], [np.array([0.2, 0.4, 0.6, 0.8])]
    binary, grades = layout_for("auc", 2), layout_for("qwk", ("3", "8"))
    assert score(binary, truth, shares, "logloss") == pytest.approx(
        -np.log([0.8, 0.4, 0.6, 0.8]).mean()
    )
    assert score(binary, truth, shares, "accuracy") == 0.75
    assert score(binary, truth, shares, "map@2") == 0.875
    assert score(binary, truth, shares, "mae") == pytest.approx(0.35)
    assert score(grades, truth, [np.array([0, 0, 1, 1])], "mae") == 1.25
    assert score(grades, truth, [np.array([0, 0, 1, 1])], "auc") == pytest.approx(5 / 6)
    with pytest.raises(DataError, match="can't score"):
        score(layout_for("rmse"), shares, shares, "auc")
    with pytest.raises(DataError, match="f1-macro"):
        score(layout_for("accuracy", 3), truth, truth, "f1")


@pytest.mark.filterwarnings("ignore:overflow")
def test_a_target_with_an_infinite_error_is_not_left_out_of_the_mean():
    with pytest.raises(DataError, match="enormous"):
        score(layout_for("rmse", targets=2), [np.ones(2)] * 2, [np.ones(2), np.full(2, 1e200)])


@pytest.mark.parametrize("covered", [1, 5])
@pytest.mark.parametrize("classes", [2, 3])
def test_balanced_log_loss_divides_by_the_class_shares_only_once(classes, covered):
    layout, folds = layout_for("balanced-logloss", classes), plain_folds(5000)
    (truth,), ((given,),) = simulate(layout, 5000, rarity=2)
    balanced = softmax(np.log(given / np.bincount(truth)))
    rows = folds.fold < covered
    best = score(layout, [truth[rows]], decide(layout, [balanced[rows]], [{}]))
    for predictions in (given, balanced) if covered > 1 else (given,):
        found = evaluate(layout, [truth], [predictions], folds, covered)
        assert found.score == pytest.approx(best, abs=0.015)


@pytest.mark.parametrize("covered", [1, 5])
def test_under_smape_a_prediction_near_zero_is_zero(covered):
    layout, folds, random = layout_for("smape"), plain_folds(500), np.random.default_rng(0)
    truth = random.uniform(30, 70, 500) * (random.random(500) < 0.5)
    assert evaluate(layout, [truth], [truth + random.normal(size=500)], folds, covered).score < 2
    assert evaluate(layout, [truth + 1], [truth + 1.1], folds, covered).rules == [{}]


def test_a_median_is_moved_to_the_quantile_and_a_quantile_is_left_alone():
    layout, folds = layout_for("pinball@0.9"), plain_folds(4000)
    median, noise = np.random.default_rng(0).normal(size=(2, 4000))
    moved, left = (
        evaluate(layout, [median + noise], [each], folds, 5) for each in (median, median + 1.2816)
    )
    assert left.rules == [{}]
    assert moved.score == pytest.approx(left.score, rel=0.02)


@pytest.mark.parametrize(("metric", "classes"), [*RULED, ("balanced-logloss", 2)])
def test_rules_heed_weights_as_they_would_repeated_rows(metric, classes):
    layout, folds = layout_for(metric, classes), plain_folds(6000)
    (truth,), ((given,),) = simulate(layout, 6000)
    # The rows that count are underpredicted for the last class.
    heavy = np.arange(6000) < 3000
    given[heavy] = (
        given[heavy] - 1
        if given.ndim == 1
        else softmax(np.log(given[heavy]) - 2 * np.arange(classes))
    )
    data = RowData(np.where(heavy, 50.0, np.arange(6000) % 2))
    weighted, plain = (
        score(layout, [truth], decide(layout, [given], found.rules), data=data)
        for found in (
            evaluate(layout, [truth], [given], folds, 5, each) for each in (data, RowData())
        )
    )
    assert (weighted > plain) == layout.metric.higher_is_better
    found = evaluate(layout, [truth], [given], folds, 5, data)
    answers = fold_answers(layout, [truth], [given], folds, 5, data)
    assert found.score == pytest.approx(score(layout, [truth], answers, data=data))


def test_intervals_are_weighted():
    layout, folds = layout_for("mae"), plain_folds(1000)
    errors, data = np.arange(1000.0) % 2, RowData(np.arange(1000.0) % 2)
    assert evaluate(layout, [0 * errors], [errors], folds, 5, data).resampled == pytest.approx(1)
