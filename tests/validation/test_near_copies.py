import numpy as np
import polars as pl
import pytest

from kagglekit.validation.near_copies import copied_units

NUMBERS = pl.col(pl.Float64)


def measurements(seed, rows=1500, width=6):
    chance = np.random.default_rng(seed)
    numbers = {f"x{at}": chance.normal(size=rows) * 3.0**at for at in range(width)}
    return pl.DataFrame(numbers | {"town": chance.choice(["Old Town", "Bay", "Hill"], rows)})


def answers(seed, rows, levels, width):
    chance = np.random.default_rng(seed)
    weights = np.arange(1, levels + 1) / np.arange(1, levels + 1).sum()
    return pl.DataFrame({f"q{at}": chance.choice(levels, rows, p=weights) for at in range(width)})


def sources(known, new):
    return copied_units(known, np.arange(known.height), new)[:, 0]


def jittered(rows, scale):
    chance = np.random.default_rng(5)
    numbers = rows.select(NUMBERS)
    return rows.with_columns(x + chance.normal(0, scale * x.std(), len(x)) for x in numbers)


def with_gaps(rows):
    chance = np.random.default_rng(5)
    return pl.DataFrame([x.set(pl.Series(chance.random(len(x)) < 0.1), None) for x in rows])


DISGUISES = {
    "rounded": lambda rows: rows.with_columns(NUMBERS.round(4)),
    "whole": lambda rows: rows.with_columns(NUMBERS.round().cast(pl.Int64)),
    "three digits": lambda rows: rows.with_columns(NUMBERS.round_sig_figs(3)),
    "float32": lambda rows: rows.with_columns(NUMBERS.cast(pl.Float32).cast(pl.Float64)),
    "jitter": lambda rows: jittered(rows, 0.03),
    "missing columns": lambda rows: rows.with_columns(x0=None, x3=None, town=None),
    "missing cells": with_gaps,
    "letter case": lambda rows: rows.with_columns(pl.col("town").str.to_uppercase()),
    "other words": lambda rows: rows.with_columns(pl.col("town").str.head(1)),
}


@pytest.mark.parametrize("copies", [10, 1500])
@pytest.mark.parametrize("disguise", DISGUISES)
def test_copies_are_traced_to_their_rows_among_honest_ones(disguise, copies):
    known = measurements(0)
    found = sources(known, DISGUISES[disguise](pl.concat([known[:copies], measurements(1, 500)])))
    assert np.mean(found[:copies] == np.arange(copies)) >= 0.99
    assert np.mean(found[copies:] >= 0) < 0.06


def test_copies_are_found_in_a_table_that_repeats_its_own_rows():
    known = measurements(0)
    found = sources(pl.concat([known, known]), pl.concat([known[:20], measurements(1, 500)]))
    assert found[:20].tolist() == list(range(20))


@pytest.mark.parametrize(("levels", "width"), [(2, 2), (3, 3), (4, 4), (5, 5), (6, 6)])
def test_look_alikes_stay_while_a_copy_of_a_low_cardinality_table_is_caught(levels, width):
    known = answers(0, 2000, levels, width)
    for seed, rows in enumerate([50, 500, 2000, 6000], 1):
        assert (sources(known, answers(seed, rows, levels, width)) < 0).all()
    assert (sources(known, known.reverse()) >= 0).all()
    assert (sources(known, known.select(pl.all() + 1e-4)) >= 0).all()


@pytest.mark.parametrize(("levels", "width"), [(4, 4), (5, 5), (6, 6)])
def test_a_partial_copy_of_a_low_cardinality_table_is_caught(levels, width):
    known = answers(0, 2000, levels, width)
    assert (sources(known, known[:1000]) >= 0).all()
    assert (sources(known, pl.concat([known, answers(1, 2000, levels, width)]))[:2000] >= 0).all()


def test_other_shops_on_the_same_days_are_no_copies():
    def panel(shops):
        rows = [(shop, day, item) for shop in shops for day in range(60) for item in "xyz"]
        return pl.DataFrame(rows, ["shop", "day", "item"], orient="row")

    assert (sources(panel("abc"), panel("def")) < 0).all()
