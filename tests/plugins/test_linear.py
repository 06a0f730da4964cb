import numpy as np
import pytest
from kagglekit_sklearn import Linear

from kagglekit import Context, ModelError, Rows, Table, Task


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
    model = Linear()
    model.fit(rows_of(x, (x > 0).astype(int)), Context(Task("logloss", 2), deadline=0))
    assert model.estimator.C == 1
