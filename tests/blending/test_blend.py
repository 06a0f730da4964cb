import json
import math
import time

import numpy as np
import pytest
from predictions import (
    CASES,
    layout_for,
    plain_folds,
    simulate,
    softmax,
    time_folds,
    with_other_labels,
)

from kagglekit import DataError
from kagglekit.blending.blend import METHODS, apply_blend, blend
from kagglekit.metrics.catalog import find_metric
from kagglekit.metrics.draws import RowData
from kagglekit.scoring.answers import score
from kagglekit.scoring.evaluation import evaluate, fold_answers
from kagglekit.validation.folds import Folds

KINDS = [
    ("logloss", 4),
    ("auc", 2),
    ("auc", 3),
    ("qwk", 5),
    ("rmsle", 0),
    ("mape", 0),
    ("medae", 0),
    ("spearman", 0),
]
BLENDS = [
    (method, *kind)
    for method in METHODS
    for kind in KINDS
    if method != "rank" or find_metric(kind[0]).ranks_only
]


def signed_score(layout, truth, predictions, folds):
    """The score and its resamples, signed so that higher is better."""
    found = evaluate(layout, truth, predictions, folds, folds.count)
    sign = 1 if layout.metric.higher_is_better else -1
    return sign * found.score, sign * found.resampled.mean(axis=0)


@pytest.mark.parametrize(("method", "metric", "classes"), BLENDS)
def test_a_folds_labels_never_change_its_predictions(method, metric, classes):
    layout, folds = layout_for(metric, classes), plain_folds(500)
    truth, members = simulate(layout, 500, noises=[0.5, 0.7, 1])
    rows = folds.scored(2)
    (before,) = blend(method, layout, truth, members, folds, 5).oof
    (after,) = blend(method, layout, with_other_labels(truth, rows), members, folds, 5).oof
    assert np.array_equal(before[rows], after[rows])
    assert np.array_equal(before, after) == (method in ("mean", "vote", "rank"))


@pytest.mark.parametrize(("method", "metric", "classes"), BLENDS)
def test_a_stored_blend_gives_a_row_the_same_alone_as_in_a_batch(method, metric, classes):
    layout = layout_for(metric, classes)
    truth, members = simulate(layout, 300, noises=[0.5, 0.7, 9])
    blended = blend(method, layout, truth, members, plain_folds(300), 5)
    fitted = json.loads(json.dumps(blended.fitted, allow_nan=False))
    _, fresh = simulate(layout, 50, noises=[0.5, 0.7, 9], seed=1)
    (batch,) = apply_blend(fitted, layout, fresh)
    alone = [
        (member[7:8],) if weight else None
        for (member,), weight in zip(fresh, blended.weights, strict=True)
    ]
    assert apply_blend(fitted, layout, alone)[0] == pytest.approx(batch[7:8], rel=1e-6)
    assert (batch.shape, batch.dtype) == (fresh[0][0].shape, fresh[0][0].dtype)
    if batch.ndim == 2:
        assert batch.min() > 0
        assert batch.sum(axis=1) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("method", ["hill-climb", "stack"])
@pytest.mark.parametrize(("metric", "classes"), CASES)
def test_fitted_weights_beat_every_member_and_the_mean(method, metric, classes):
    layout, folds = layout_for(metric, classes), plain_folds(4000)
    truth, members = simulate(layout, 4000, noises=[0.8, 0.8, 0.8, 6])
    blended = blend(method, layout, truth, members, folds, 5)
    rivals = [*members, blend("mean", layout, truth, members, folds, 5).oof]
    best = max(signed_score(layout, truth, rival, folds)[0] for rival in rivals)
    assert signed_score(layout, truth, blended.oof, folds)[0] > best
    assert abs(blended.weights[3]) < 0.1 < min(blended.weights[:3])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", ["hill-climb", "stack"])
@pytest.mark.parametrize(("metric", "classes"), [*KINDS, ("accuracy", 2), ("mcc", 2), ("map@3", 5)])
def test_with_shuffled_labels_no_blend_beats_the_prior(method, metric, classes, seed):
    layout, folds = layout_for(metric, classes), plain_folds(300)
    (truth,), members = simulate(layout, 300, noises=[1] * 20, seed=seed)
    truth = np.random.default_rng(seed).permutation(truth)
    if layout.targets[0].is_numeric:
        weight = find_metric(metric).training_weight(truth)
        prior = np.full(300, np.average(truth, weights=weight))
    else:
        prior = np.tile(np.bincount(truth, minlength=classes) / 300, (300, 1)).astype(np.float32)
    oof = blend(method, layout, [truth], [*members, (prior,)], folds, 5).oof
    (ours, again), (base, base_again) = (
        signed_score(layout, [truth], each, folds) for each in (oof, [prior])
    )
    assert ours - base <= 3 * (again - base_again).std() + 1e-9


def test_an_overconfident_and_biased_member_is_calibrated():
    layout, folds = layout_for("logloss", 4), plain_folds(20_000)
    truth, ((ideal,),) = simulate(layout, 20_000)
    skewed = softmax(2.5 * np.log(ideal) + [0, 1, 2, 0])
    oof = blend("hill-climb", layout, truth, [(skewed,)], folds, 5).oof
    assert score(layout, truth, [skewed]) > score(layout, truth, [ideal]) + 0.2
    assert score(layout, truth, oof) < score(layout, truth, [ideal]) + 0.003


def test_each_target_gets_its_own_weights():
    layout = layout_for("rmse", targets=2)
    truth, (good, bad) = simulate(layout, 1000, noises=[0, 3])
    members = [(good[0], bad[1]), (bad[0], good[1])]
    blended = blend("hill-climb", layout, truth, members, plain_folds(1000), 5)
    assert [np.argmax(part["weights"]) for part in blended.fitted["targets"]] == [0, 1]
    assert blended.weights == pytest.approx([0.5, 0.5], abs=0.02)


@pytest.mark.parametrize(("metric", "classes"), KINDS)
def test_one_covered_fold_is_scored_with_equal_weights(metric, classes, tmp_path):
    layout, folds = layout_for(metric, classes), plain_folds(2000)
    truth, members = simulate(layout, 2000, noises=[0.2, 1])
    for at, (member,) in enumerate(members):
        member[folds.fold > 0] = np.nan
        np.save(tmp_path / f"{at}.npy", member)
        members[at] = (np.load(tmp_path / f"{at}.npy", mmap_mode="r"),)
    climbed, mean = (
        blend(each, layout, truth, members, folds, 1) for each in ("hill-climb", "mean")
    )
    assert np.array_equal(climbed.oof[0], mean.oof[0], equal_nan=True)
    assert np.array_equal(np.isnan(climbed.oof[0]), np.isnan(members[0][0]))
    assert climbed.weights[0] > 0.6


@pytest.mark.parametrize("fault", ["noisy", "constant"])
@pytest.mark.parametrize(("metric", "classes"), KINDS)
def test_a_far_worse_member_spoils_no_fold_in_time(metric, classes, fault):
    layout, folds = layout_for(metric, classes), time_folds(3000)
    truth, (*good, (bad,)) = simulate(layout, 3000, noises=[0.5, 0.5, 9])
    if fault == "constant":
        bad[:] = good[0][0].mean(axis=0)
    spoilt, sound = (
        blend("hill-climb", layout, truth, each, folds, 4).oof for each in ([*good, (bad,)], good)
    )
    first = folds.scored(0)
    assert spoilt[0][first] == pytest.approx(sound[0][first])
    (ours, again), (theirs, _) = (
        signed_score(layout, truth, each, folds) for each in (spoilt, sound)
    )
    assert ours > theirs - again.std()


def test_of_two_members_a_wild_one_is_left_out_of_the_first_fold_but_a_trend_is_not_wild():
    layout, folds = layout_for("rmse"), time_folds(1000)
    trend = np.arange(1000.0)
    first, wild = folds.scored(0), 5 * trend
    for other, expected in ((wild, trend), (trend + 20, trend + 10)):
        (oof,) = blend("hill-climb", layout, [trend], [(trend,), (other,)], folds, 4).oof
        assert oof[first] == pytest.approx(expected[first])


def test_in_time_one_periods_bias_is_not_carried_into_the_next():
    layout, folds = layout_for("rmse"), time_folds(5000)
    signal, noise = np.random.default_rng(0).normal(size=(2, 5000))
    truth = signal + 0.1 * noise + np.where(folds.fold == 0, 1, 0)
    (oof,) = blend("hill-climb", layout, [truth], [(signal,)], folds, 4).oof
    assert oof[1000:] == pytest.approx(signal[1000:], abs=0.02)


@pytest.mark.parametrize(("metric", "classes"), [*KINDS, ("smape", 0), ("mae", 0)])
@pytest.mark.parametrize("noises", [[0.5], [0, 9], [0.8, 0.8, 0.9, 6]])
def test_cut_short_says_whether_the_deadline_changed_the_result(metric, classes, noises):
    layout, folds = layout_for(metric, classes), plain_folds(4000, 3)
    truth, members = simulate(layout, 4000, noises=noises)
    whole, late, roomy = (
        blend("hill-climb", layout, truth, members, folds, 3, deadline)
        for deadline in (math.inf, 0, time.monotonic() + 1e6)
    )
    assert not whole.cut_short
    assert not roomy.cut_short
    same = late.fitted == whole.fitted and np.array_equal(late.oof, whole.oof)
    assert late.cut_short != same
    assert not blend("mean", layout, truth, members, folds, 3, 0).cut_short


@pytest.mark.parametrize(("metric", "classes"), KINDS)
def test_weights_follow_the_rows_that_count(metric, classes):
    layout, folds = layout_for(metric, classes), plain_folds(2000)
    truth, ((good,), (bad,)) = simulate(layout, 2000, noises=[0, 3])
    heavy = np.arange(2000) < 500
    first, second = bad.copy(), good.copy()
    first[heavy], second[heavy] = good[heavy], bad[heavy]
    plain, weighted = (
        blend("hill-climb", layout, truth, [(first,), (second,)], folds, 5, data=RowData(weight))
        for weight in (None, np.where(heavy, 30.0, 1))
    )
    assert plain.weights[0] < 0.5 < weighted.weights[0]


@pytest.mark.parametrize("method", ["hill-climb", "stack"])
@pytest.mark.parametrize(("metric", "classes"), [("logloss", 4), ("rmse", 0), ("mae", 0)])
def test_perfect_repeated_and_constant_members_are_handled(method, metric, classes):
    layout, folds = layout_for(metric, classes), plain_folds(400)
    (truth,), _ = simulate(layout, 400)
    perfect = np.eye(classes, dtype=np.float32)[truth] if classes else truth
    constant = np.full_like(perfect, 0.25)
    members = [(perfect,), (perfect,), (constant,)]
    assert score(layout, [truth], blend(method, layout, [truth], members, folds, 5).oof) < 0.01
    assert np.isfinite(blend(method, layout, [0 * truth], [(constant,)] * 2, folds, 5).oof).all()


def test_a_passed_deadline_still_gives_a_good_blend():
    layout, folds = layout_for("logloss", 4), plain_folds(2000)
    truth, members = simulate(layout, 2000, noises=[0.8, 0.8, 6])
    late = blend("hill-climb", layout, truth, members, folds, 5, deadline=0)
    assert score(layout, truth, late.oof) < min(score(layout, truth, each) for each in members)


def applied(method, layout, members):
    members = [(np.array(member),) for member in members]
    rows = len(members[0][0])
    fitted = blend(method, layout, [np.zeros(rows, int)], members, plain_folds(rows), 1).fitted
    return apply_blend(fitted, layout, members)[0]


def test_the_majority_wins_a_vote_and_confidence_breaks_a_tie():
    layout = layout_for("accuracy", 2)
    assert applied("vote", layout, [[[0.49, 0.51]], [[0.49, 0.51]], [[1.0, 0]]]).argmax() == 1
    assert applied("vote", layout, [[[0.4, 0.6]], [[0.9, 0.1]]]).argmax() == 0
    assert applied("vote", layout_for("mae"), [[1.0], [2.0], [90.0]]) == 2


def test_rmsle_blends_logarithms():
    assert applied("mean", layout_for("rmsle"), [[-3.0], [99.0]]) == pytest.approx(9)


def test_ranks_ignore_each_members_scale():
    layout, folds = layout_for("auc", 2), plain_folds(3000)
    truth, (first, (second,)) = simulate(layout, 3000, noises=[1, 1])
    timid = softmax(np.log(second) / 50)
    (plain,), (scaled,) = (
        blend("rank", layout, truth, [first, (each,)], folds, 5).oof for each in (second, timid)
    )
    assert scaled == pytest.approx(plain, abs=0.003)
    assert plain[:, 1].std() > 0.2


def test_a_wrong_method_is_refused():
    with pytest.raises(DataError, match="such as auc"):
        applied("rank", layout_for("logloss", 2), [[[0.5, 0.5]]])
    with pytest.raises(DataError, match="Did you mean hill-climb"):
        applied("hillclimb", layout_for("rmse"), [[1.0]])


def test_a_member_that_confuses_two_classes_is_corrected_on_the_other_folds():
    layout, folds = layout_for("logloss", 4), plain_folds(6000)
    truth, ((ideal,),) = simulate(layout, 6000, rarity=0)
    members = [(ideal[:, [1, 0, 2, 3]],)]
    blended = blend("hill-climb", layout, truth, members, folds, 5)
    assert score(layout, truth, members[0]) > score(layout, truth, [ideal]) + 0.1
    for predictions in (blended.oof, apply_blend(blended.fitted, layout, members)):
        assert score(layout, truth, predictions) < score(layout, truth, [ideal]) + 0.02
    rows = folds.scored(4)
    (after,) = blend("hill-climb", layout, with_other_labels(truth, rows), members, folds, 5).oof
    assert np.array_equal(blended.oof[0][rows], after[rows])


@pytest.mark.parametrize(("rows", "weights"), [(2000, [1, 0]), (30_000, [2 / 3, -1 / 3])])
def test_a_weight_goes_below_zero_only_on_many_rows(rows, weights):
    signal, shared, noise = np.random.default_rng(0).normal(size=(3, rows))
    members = [(signal + 0.2 * shared,), (signal + 0.4 * shared,)]
    truth = [signal + 0.5 * noise]
    blended = blend("hill-climb", layout_for("rmse"), truth, members, plain_folds(rows), 5)
    assert blended.weights == pytest.approx(weights, abs=0.02)


@pytest.mark.parametrize(("metric", "classes"), [("logloss", 2), ("rmse", 0)])
def test_the_priors_fold_constants_do_not_give_unlike_folds_away(metric, classes):
    layout, folds = layout_for(metric, classes), plain_folds(100_000)
    truth = (np.random.default_rng(0).random(100_000) < 0.1 + 0.2 * folds.fold) * 1
    prior = np.array([truth[folds.training(fold)].mean() for fold in range(5)])[folds.fold]
    member = np.column_stack([1 - prior, prior]).astype(np.float32) if classes else prior
    oof = blend("stack", layout, [truth], [(member,)], folds, 5).oof
    assert evaluate(layout, [truth], oof, folds, 5).score > (0.69 if classes else 0.49)


@pytest.mark.parametrize(("metric", "classes"), [*KINDS, ("f1", 2), ("pinball@0.8", 0)])
def test_a_target_with_gaps_is_blended_and_scored_on_its_known_rows(metric, classes):
    layout, folds = layout_for(metric, classes), plain_folds(900)
    (truth,), members = simulate(layout, 900, noises=[0.5, 0.7, 1])
    kept = (np.arange(900) % 3 > 0) & (folds.fold != 4)
    gaps = np.where(kept, truth, -1 if classes else np.nan)
    fewer = [(member[kept],) for (member,) in members]
    rest = Folds(folds.fold[kept], folds.unit[kept], "the known rows")
    (ours,) = blend("hill-climb", layout, [gaps], members, folds, 5).oof
    (expected,) = blend("hill-climb", layout, [truth[kept]], fewer, rest, 4).oof
    assert np.isfinite(ours).all()
    assert ours[kept] == pytest.approx(expected, rel=1e-4)
    found = evaluate(layout, [gaps], [ours], folds, 5)
    assert found.score == pytest.approx(
        evaluate(layout, [truth[kept]], [ours[kept]], rest, 4).score
    )
    assert np.isfinite(found.resampled).all()
    answers = fold_answers(layout, [gaps], [ours], folds, 5)
    assert score(layout, [gaps], answers) == pytest.approx(found.score)
