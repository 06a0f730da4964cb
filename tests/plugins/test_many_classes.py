"""Discriminant analysis, kernel ridge and calibrated forests."""

from dataclasses import replace

import numpy as np
import pytest
from kagglekit_sklearn import ExtraTrees, KernelRidge, Lda, Linear
from kagglekit_sklearn.discriminant import Discriminant
from kagglekit_sklearn.kernel_machine import KernelRegressor

from kagglekit import Context, ModelError, Rows, Shape, Table, Task
from kagglekit.models.inner import shape_of

TASK = Task("logloss", 40)


def species(seed):
    """Ten rows of each class, whose differences are small beside noise that columns share."""
    fixed, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    means, shared = fixed.normal(size=(40, 30)), 2 * fixed.normal(size=(5, 30))
    target = np.arange(400, dtype=np.int32) % 40
    x = means[target] + rng.normal(size=(400, 5)) @ shared + 0.7 * rng.normal(size=(400, 30))
    table = Table(x.astype(np.float32), np.zeros((400, 0), np.int32), (), ("plain",) * 30, ())
    return Rows(table, target, None, np.arange(400) // 40)


def probabilities(model, table):
    model.fit(species(0), Context(TASK))
    return model.predict(table)


@pytest.mark.parametrize(("kind", "loss"), [(Lda, 0.3), (KernelRidge, 1.8)])
def test_many_classes_of_few_rows_get_sure_and_honest_probabilities(kind, loss):
    model, new = kind(), species(1)
    found = probabilities(model, new.table)
    assert -np.log(found[np.arange(400), new.target]).mean() < loss
    is_right = found.argmax(axis=1) == new.target
    assert found.max(axis=1).mean() == pytest.approx(is_right.mean(), abs=0.08)
    far = replace(new.table, numbers=np.full((1, 30), 3e38, np.float32)).take(slice(1))
    assert model.predict(far).max() < 0.5


def test_auto_is_offered_them_first_there():
    shape = shape_of(species(0), TASK)
    for model in (Lda(), KernelRidge(), Linear()):
        assert max(each.value for each in model.candidates(shape)) >= 0.8
    for model in (Lda(), KernelRidge()):
        assert not model.candidates(Shape(Task("logloss", 3), 700_000, 10, 20, ()))


def test_calibrated_votes_lose_less():
    new = species(1)
    raw, calibrated = (
        probabilities(ExtraTrees(n_estimators=20, calibrate=each), new.table)[
            range(400), new.target
        ]
        for each in (False, True)
    )
    assert np.log(calibrated + 1e-3).mean() > np.log(raw + 1e-3).mean() + 0.2


def test_a_weight_counts_as_repeated_rows_in_a_discriminant():
    rows, times = species(0), 1 + np.arange(400) % 3
    x, y = rows.table.numbers, rows.target
    weighted = Discriminant().fit(x, y, times.astype(float))
    repeated = Discriminant().fit(x.repeat(times, axis=0), y.repeat(times))
    np.testing.assert_allclose(weighted.decision_function(x), repeated.decision_function(x), 1e-5)


def kernel_error(columns, **params):
    x = np.random.default_rng(0).normal(size=(1200, columns)).astype(np.float32)
    y = np.sin(2 * x[:, 0]) + x[:, 1] ** 2
    found = KernelRegressor(alpha=0.01, random_state=0, **params).fit(x[:800], y[:800])
    return np.mean((found.predict(x[800:]) - y[800:]) ** 2) / y.var()


def test_a_learnt_distance_sees_past_columns_of_noise():
    assert kernel_error(15, rounds=2) < 0.5 * kernel_error(15, rounds=0)


def test_rows_cut_into_parts_are_predicted_in_their_order():
    assert kernel_error(2, leaf_rows=150) < 0.05


@pytest.mark.parametrize(
    ("kind", "params"),
    [
        (KernelRidge, {"alpha": 0}),
        (KernelRidge, {"rounds": 0.5}),
        (KernelRidge, {"leaf_rows": 1}),
        (Lda, {"shrinkage": "auto"}),
        (Linear, {"hinge": "no"}),
        (ExtraTrees, {"calibrate": "yes"}),
    ],
)
def test_a_bad_value_is_refused_before_any_work(kind, params):
    with pytest.raises(ModelError, match=f"{next(iter(params))} must be"):
        kind(**params).plan(shape_of(species(0), TASK))
