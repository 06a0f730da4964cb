"""What is particular to `mlp`. The checks that all models share are in test_conformance.py."""

import time
from dataclasses import replace

import numpy as np
import pytest

from kagglekit import Context, ModelError, Shape, Task
from kagglekit.testing.samples import TASKS, easy_rows

pytest.importorskip("keras")

from kagglekit_mlp import Mlp
from kagglekit_mlp.encoder import Encoder
from kagglekit_mlp.network import network
from kagglekit_mlp.schedule import FEWEST_STEPS, Schedule
from kagglekit_mlp.settings import settings_for

CLASSES = TASKS["multiclass"]


def fitted(rows, task=CLASSES, context=(), **params):
    model = Mlp(**{"members": 1} | params)
    model.fit(rows, Context(task, **dict(context)))
    return model


def with_table(rows, **columns):
    return replace(rows, table=replace(rows.table, **columns))


def test_a_fit_neither_feels_nor_changes_another_that_shares_its_network():
    rows = easy_rows(CLASSES)
    first = fitted(rows)
    before = first.predict(rows.table)
    other = fitted(easy_rows(CLASSES, seed=1), context={"seed": 1})
    assert other.architecture == first.architecture
    np.testing.assert_array_equal(first.predict(rows.table), before)
    np.testing.assert_array_equal(fitted(rows).predict(rows.table), before)


def test_learns_from_text_alone_and_takes_empty_texts(tmp_path):
    def text_only(seed):
        rows = easy_rows(CLASSES, seed=seed)
        numbers, categories = rows.table.numbers[:, :0], rows.table.categories[:, :0]
        none = {"cardinalities": (), "number_roles": (), "category_roles": ()}
        return with_table(rows, numbers=numbers, categories=categories, **none)

    fitted(text_only(0), text=True).save(tmp_path)
    model, new = Mlp().load(tmp_path), text_only(1)
    assert np.mean(model.predict(new.table).argmax(axis=1) == new.target) > 0.9
    blank = new.table.sparse * 0
    blank.eliminate_zeros()
    assert model.predict(replace(new.table, sparse=blank)).shape == (len(new), 4)


@pytest.mark.parametrize(("objective", "centre"), [("absolute", 1e6), ("squared", 1.2e6)])
def test_regression_aims_at_the_median_or_the_mean(objective, centre):
    task = Task(objective)
    rows = replace(easy_rows(task), target=np.where(np.arange(240) % 5, 1e6, 2e6))
    predicted = fitted(rows, task).predict(easy_rows(task, seed=1).table)
    assert np.median(predicted) == pytest.approx(centre, rel=0.07)


def test_extreme_numbers_give_finite_predictions():
    rows, new = easy_rows(CLASSES), easy_rows(CLASSES, seed=1).table
    rows.table.numbers[0], new.numbers[0], new.numbers[1] = 3e38, -3e38, 3e38
    assert np.isfinite(fitted(rows).predict(new)).all()


def test_stops_before_it_learns_noise():
    rows, new = easy_rows(CLASSES), easy_rows(CLASSES, seed=2)
    noise = replace(rows, table=easy_rows(CLASSES, seed=1).table)

    def loss(early_stopping):
        found = fitted(noise, early_stopping=early_stopping, epochs=60).predict(new.table)
        return -np.log(found[np.arange(len(new)), new.target]).mean()

    assert loss(True) < 1.5 < loss(False)


def test_a_fit_short_of_time_still_learns():
    model = fitted(easy_rows(CLASSES), context={"deadline": time.monotonic()}, epochs=10_000)
    new = easy_rows(CLASSES, seed=1)
    assert len(model.curves()["training"]) <= FEWEST_STEPS
    assert np.mean(model.predict(new.table).argmax(axis=1) == new.target) > 0.9


def followed(steps, deadline, pace=0.01, tracing=2.0, steps_to_predict=100):
    """A schedule's rates on a clock that only its steps move, and the time at its end."""
    rates = []

    def clock():
        return tracing + pace * len(rates) if rates else 0.0

    schedule = Schedule(steps, deadline, steps_to_predict, clock)
    while not schedule.finished:
        rates.append(schedule.advance())
    return np.array(rates), clock() + pace * steps_to_predict


@pytest.mark.parametrize("deadline", [4.4, 5, 12, 40, np.inf])
def test_a_shortened_schedule_rises_and_falls_all_the_way_in_its_time(deadline):
    rates, end = followed(3000, deadline)
    assert FEWEST_STEPS <= len(rates) <= 3000
    assert max(rates[0], rates[-1]) < 0.05 and rates.max() > 0.95
    assert rates.mean() == pytest.approx(0.5, abs=0.02)
    assert end == pytest.approx(min(deadline, 33), abs=0.15)


def test_a_fit_with_no_time_for_a_whole_schedule_is_refused():
    with pytest.raises(ModelError, match=r"takes 2.4 s a fit.*leaves 0.4 s. Raise --budget"):
        followed(3000, deadline=2.5)


def test_members_differ_and_each_learns():
    rows = easy_rows(CLASSES)
    model = fitted(rows, members=3, text=True)
    batch = model.encoder.batch(
        [rows.table] * 3, model.encoder.codes(rows.table), np.tile(np.arange(len(rows)), (3, 1))
    )
    each = network(model.architecture, model.device).predict_on_batch(batch).reshape(3, -1, 4)
    assert np.mean(each.argmax(axis=2) == rows.target, axis=1).min() > 0.9
    assert not np.allclose(each[0], each[1], atol=0.01)


def test_learns_what_exact_values_say_and_their_size_does_not():
    task, effects = Task("squared"), np.random.default_rng(0).normal(size=60)
    rows = easy_rows(task, count=1200)
    rows.table.numbers[:, 0] = np.arange(1200) % 60
    rows = replace(rows, target=effects[np.arange(1200) % 60])
    model = fitted(rows, task, numbers_as_categories=True, embedding_penalty=1, periodic=0)
    assert np.corrcoef(model.predict(rows.table), rows.target)[0, 1] > 0.9
    rows.table.numbers[:4, 0] = -1, 0.5, 1e9, np.nan
    assert len(set(model.encoder.codes(rows.table)[:4, -1])) == 1


def test_an_update_follows_a_drift_and_keeps_what_still_holds(tmp_path):
    task = Task("squared")
    fitted(easy_rows(task), task).save(tmp_path)

    def errors(drift, count):
        model, new = Mlp().load(tmp_path), easy_rows(task, count=count, seed=1)
        later = easy_rows(task, seed=2)
        before = np.mean((model.predict(later.table) - later.target - drift) ** 2)
        model.partial_fit(replace(new, target=new.target + drift), Context(task))
        return np.mean((model.predict(later.table) - later.target - drift) ** 2) / before

    assert errors(easy_rows(task).target.std(), 240) < 0.7
    assert errors(0, 240) < 1.05
    assert errors(0, 1) < 1.05


@pytest.mark.parametrize("task", [TASKS["binary"], CLASSES, Task("logloss", 40), Task("squared")])
@pytest.mark.parametrize("rows", [500, 30_000, 130_000, 2_000_000])
def test_candidates_are_valid_and_span_cheap_to_dear(task, rows):
    shape = Shape(task, rows, rows // 2, 15, (3, 20_000), sparse_columns=100)
    costs = [Mlp(**each.params).plan(shape).seconds for each in Mlp().candidates(shape)]
    assert max(costs) > 3 * min(costs)


def test_offers_nothing_for_a_forecast():
    shape = Shape(CLASSES, 100, 100, 3, ())
    assert Mlp().candidates(shape)
    assert not Mlp().candidates(replace(shape, timeline=object()))


def test_importance_finds_the_columns_that_matter():
    weights = fitted(easy_rows(CLASSES)).importance()
    assert min(weights[:2]) > weights[2]
    assert weights[5] == 0


def test_rare_codes_share_one_embedding_for_each_column():
    table = easy_rows(CLASSES, count=8).table
    table.categories[:] = np.array([[1, 1, 1, 2, 2, 2, 3, 4], [1, 1, 1, 1, 1, 1, 1, 2]]).T
    settings = settings_for(Shape(CLASSES, 8, 0, 3, ()), {"min_count": 3})
    codes = Encoder.fit(table, settings).codes(table)
    assert codes.T.tolist() == [[2, 2, 2, 3, 3, 3, 0, 0], [4, 4, 4, 4, 4, 4, 4, 1]]


@pytest.mark.parametrize(
    "params",
    [
        {"epochs": 0},
        {"width": 1.5},
        {"dropout": 1},
        {"text": "yes"},
        {"weight_decay": -1},
        {"activation": "tan"},
    ],
)
def test_refuses_a_bad_value_before_any_work(params):
    with pytest.raises(ModelError, match=f"{next(iter(params))} must be"):
        Mlp(**params).plan(Shape(CLASSES, 100, 100, 3, ()))


def test_refuses_a_gpu_that_is_not_there():
    if pytest.importorskip("tensorflow").config.list_physical_devices("GPU"):
        pytest.skip("this machine has a GPU")
    with pytest.raises(ModelError, match="no GPU"):
        fitted(easy_rows(CLASSES), context={"device": "gpu"})


def test_the_curve_owes_nothing_to_earlier_batches_or_fits():
    rows = easy_rows(CLASSES)
    first = fitted(rows, epochs=3).curves()["training"]
    fitted(rows, epochs=30)
    np.testing.assert_array_equal(fitted(rows, epochs=3).curves()["training"], first)
