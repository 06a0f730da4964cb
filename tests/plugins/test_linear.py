import numpy as np
import pytest
from kagglekit_sklearn import Linear

from kagglekit import Context, ModelError, Rows, Table, Task

BINARY = Task("logloss", 2)


def rows_of(x, target):
    table = Table(
        x[:, None].astype(np.float32), np.empty((len(x), 0), np.int32), (), ("plain",), ()
    )
    return Rows(table, target, None, np.arange(len(x)) % 10)


def predicted(rows, task, **params):
    model = Linear(**params)
    model.fit(rows, Context(task))
    return model.predict(rows.table)


def test_pieces_let_the_line_bend():
    x = np.linspace(-1, 1, 400)
    rows = rows_of(x, np.abs(x))
    straight, bent = (predicted(rows, Task("squared"), pieces=count) for count in (1, 4))
    assert np.abs(straight - rows.target).mean() > 0.2
    assert np.abs(bent - rows.target).mean() < 0.02


def test_hinge_gives_calibrated_probabilities():
    random = np.random.default_rng(0)
    x = random.normal(size=3_000)
    chance = 1 / (1 + np.exp(-2 * x))
    rows = rows_of(x, (random.random(3_000) < chance).astype(int))
    assert np.abs(predicted(rows, Task("logloss", 2), hinge=True)[:, 1] - chance).mean() < 0.04


@pytest.mark.parametrize("pieces", [0, 2.5, "many"])
def test_pieces_must_be_a_count(pieces):
    with pytest.raises(ModelError, match="pieces must be a whole number"):
        predicted(rows_of(np.arange(20), np.arange(20.0)), Task("squared"), pieces=pieces)


def test_with_no_time_to_search_the_penalty_is_a_middling_one():
    x = np.linspace(-1, 1, 400)
    rows, model = rows_of(x, (x > 0).astype(int)), Linear()
    model.fit(rows, Context(BINARY, deadline=0))
    np.testing.assert_array_equal(model.predict(rows.table), predicted(rows, BINARY, C=1))


@pytest.mark.filterwarnings("error::FutureWarning")
@pytest.mark.parametrize("strength", [0.05, 30])
def test_c_weighs_the_loss_against_the_penalty_on_any_scikit_learn(strength):
    x = np.linspace(-1, 1, 400)
    rows, model = rows_of(x, (x > 0.2).astype(int)), Linear(C=strength, scale="none", tol=1e-8)
    assert "C" in model.parameter_names(BINARY)
    model.fit(rows, Context(BINARY))
    # At the optimum, the slopes of the two terms cancel.
    pull = x @ (rows.target - model.predict(rows.table)[:, 1])
    assert model.estimator.coef_[0, 0] == pytest.approx(strength * pull, rel=0.01)


@pytest.mark.parametrize("params", [{"C": 0}, {"C": "high"}, {"C": 1, "alpha": 1}])
def test_a_penalty_that_makes_no_sense_is_refused(params):
    with pytest.raises(ModelError, match=r"\bC\b"):
        predicted(rows_of(np.arange(20), np.arange(20) % 2), BINARY, **params)
