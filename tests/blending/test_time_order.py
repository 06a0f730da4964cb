"""In time, no label of a fold or after it may move that fold's answers or its blend."""

import numpy as np
import pytest
from predictions import CASES, layout_for, own_metric, simulate, time_folds

from kagglekit.blending.blend import blend
from kagglekit.metrics.draws import RowData
from kagglekit.scoring.evaluation import fold_answers

OWN = [
    ("np.mean(np.abs(y_true - y_pred) * (1 + 4 * (y_true > y_pred)))", "value", 0),
    ("np.mean((y_true - y_pred) ** 2 * (1 + 4 * y_true))", "probability", 2),
]


def check_no_later_label_is_read(layout, seed):
    random = np.random.default_rng(seed)
    folds = time_folds(600, gap=int(random.choice([0, 3])))
    (truth,), members = simulate(layout, 600, noises=[0.5, 0.7, 3], seed=seed)
    if layout.metric.name == "smape":
        truth[truth < 17] = 0
    method, covered = random.choice(["hill-climb", "stack"]), int(random.integers(3, 5))

    def outcome(truth, weight):
        data = RowData(weight if seed % 2 else None)
        oof = blend(method, layout, [truth], members, folds, covered, data=data).oof
        return oof[0], fold_answers(layout, [truth], oof, folds, covered, data)[0]

    weight = random.uniform(0.5, 2, 600)
    before = outcome(truth, weight)
    for fold in (0, int(random.integers(1, covered))):
        unknown = np.setdiff1d(np.arange(600), folds.training(fold))
        other, other_weight = truth.copy(), weight.copy()
        other[unknown] = random.choice([truth.min(), truth.max()], len(unknown))
        other_weight[unknown] = random.uniform(0, 9, len(unknown))
        rows = (folds.fold >= 0) & (folds.fold <= fold)
        for was, now in zip(before, outcome(other, other_weight), strict=True):
            assert np.array_equal(was[rows], now[rows])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("metric", "classes"), CASES)
def test_later_labels_change_no_earlier_fold(metric, classes, seed):
    check_no_later_label_is_read(layout_for(metric, classes), seed)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("body", "form", "classes"), OWN)
def test_nor_under_a_users_metric(tmp_path, body, form, classes, seed):
    check_no_later_label_is_read(layout_for(own_metric(tmp_path, body, form), classes), seed)
