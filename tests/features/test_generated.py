"""Generated families find what is there, nothing in noise, and predict as they trained."""

import numpy as np
import polars as pl
import pytest
from generated import competition, toy
from pipelines import Built, inner_folds

from kagglekit import Adapter, Tables
from kagglekit.features.generated.terms import Term, Terms, readings
from kagglekit.features.steps import FAMILIES

ROWS, TRAINING = 9_000, np.arange(8_000)
SEARCHED = [name for name in FAMILIES if name != "original"]


class Plain(Adapter):
    automatic_features = False


def table(seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "mass": rng.uniform(1, 50, ROWS),
            "volume": rng.uniform(1, 50, ROWS),
            "price": rng.uniform(0, 900, ROWS).round(2),
            "shop": rng.integers(0, 40, ROWS).astype(str),
            "item": rng.integers(0, 40, ROWS).astype(str),
        }
    ).with_columns(pl.col("price") + pl.col("shop").cast(int) * 37 % 500)


PLANTED = {
    "arithmetic": (
        ((pl.col("mass") - pl.col("volume")) / 4).sin(),
        {"mass - volume", "volume - mass"},
    ),
    "key-means": ((pl.col("price") * 100).round() % 10, {"price's digit of 0.01: mean by key"}),
    "frequencies": (pl.len().over("shop", "item"), {"item & shop: count"}),
    "groups": (
        (pl.col("price") - pl.col("price").mean().over("shop")).abs() > 225,
        {"price against its mean by shop", "price ranked by shop"},
    ),
}


@pytest.mark.parametrize("family", PLANTED)
def test_a_family_finds_what_was_planted_and_applies_it_from_its_saved_state(family):
    rows, (planted, expected) = table(), PLANTED[family]
    y = rows.select(planted.cast(pl.Float64)).to_series().to_numpy()
    y = y + np.random.default_rng(1).normal(0, y.std() / 2, ROWS)
    built = Built(rows, Plain(), own=[family])
    made, names = built.fit_to_target(TRAINING, y[TRAINING])
    assert names[0] in expected
    held_out = np.arange(len(TRAINING), ROWS)
    again = built.predicted(rows[held_out], held_out)
    assert again.number_names[-len(names) :] == names
    np.testing.assert_array_equal(again.numbers[:, -len(names) :], made[held_out])


@pytest.mark.parametrize("seed", range(3))
def test_with_shuffled_labels_no_family_finds_anything(seed):
    y = np.random.default_rng(seed).integers(0, 2 + seed, len(TRAINING))
    _, names = Built(table(seed), Plain(), own=SEARCHED).fit_to_target(TRAINING, y)
    assert names == ()


def test_a_run_names_the_families_that_found_nothing(tmp_path, one_core):
    rows = table().with_row_index("id").with_columns(y=PLANTED["arithmetic"][0])
    test = rows[len(TRAINING) :].drop("y")
    files = Tables(rows[TRAINING], test, test.select("id", y=0.0))
    made = competition(tmp_path, "regression", files, folds=2)
    run = made.train(toy("Ridge"), features=["arithmetic", "frequencies"])
    assert run.notes == ["Generated features that found no useful column: frequencies."]


def test_a_new_row_counts_itself_and_those_like_it():
    rows = table()
    y = rows.select(pl.len().over("shop", "item").cast(float)).to_series().to_numpy()
    built = Built(rows, Plain(), own=["frequencies"])
    built.fit_to_target(TRAINING, y[TRAINING])
    new = built.predicted(rows.head(50))
    assert list(new.numbers[:, new.number_names.index("item & shop: count")]) == list(y[:50] + 1)


@pytest.mark.parametrize("family", ["frequencies", "groups"])
def test_in_time_later_rows_do_not_describe_earlier_ones(family):
    """Their columns may summarise what has happened since, the earlier rows' labels included."""
    rows, (planted, expected) = table(), PLANTED[family]
    y = rows[TRAINING].select(planted.cast(pl.Float64)).to_series().to_numpy()
    inner, scored = inner_folds(len(TRAINING), ordered=True), slice(8_000, 8_500)
    later = pl.int_range(pl.len()) >= scored.stop
    changed = rows.with_columns(
        pl.when(later).then(pl.col("price", "item").reverse()).otherwise(pl.col("price", "item"))
    )
    found = []
    for each in (rows, changed):
        made, names = Built(each, Plain(), own=[family]).fit_to_target(TRAINING, y, inner)
        assert names[0] in expected
        found.append(made[scored, 0])
    np.testing.assert_array_equal(*found)
    assert family == "groups" or found[0].min() == 1


def test_neither_the_targets_unit_nor_a_taken_name_spoils_the_search():
    taken = PLANTED["arithmetic"][1]
    rows = table().with_columns(pl.col("item").alias(name) for name in taken)
    y = rows[TRAINING].select(PLANTED["arithmetic"][0]).to_series().to_numpy()
    built = Built(rows, Plain(), own=["arithmetic"])
    names, in_small_units = (built.fit_to_target(TRAINING, y * unit)[1] for unit in (1, 2**-20))
    assert names == in_small_units
    assert names
    assert not taken & set(names)


def test_digits_and_steps_are_as_written_below_zero_too():
    cents = np.arange(-2_000, 2_000)
    terms = Terms(Built(pl.DataFrame({"x": cents / 100}), Plain()).table)
    assert list(terms.values(Term("x", "digit", 0.01))) == list(abs(cents) % 10)
    assert list(terms.values(Term("x", "digit", 0.1))) == list(abs(cents) // 10 % 10)
    assert list(terms.values(Term("x", "rounded", 0.1))) == list(cents // 10)


def test_a_number_is_read_at_the_steps_and_digits_that_it_was_written_with():
    prices = np.random.default_rng(0).uniform(0, 900, 2_000).round(2).astype(np.float32)
    assert {(each.reading, each.unit) for each in readings("price", prices)} == {
        ("rounded", 10),
        ("rounded", 1),
        ("digit", 0.01),
        ("digit", 0.1),
    }
    assert not list(readings("rooms", prices % 7 // 1))
    assert str(Term("price", "rounded", 10)) == "price in steps of 10"
