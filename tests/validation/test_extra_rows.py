from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from small_tables import table, with_inputs

from kagglekit import Adapter, DataError
from kagglekit.data.conform import conform_labelled
from kagglekit.validation.extra_rows import place_extra_rows
from kagglekit.validation.plan import plan_folds

START = date(2020, 1, 6)
ROUNDED = pl.col("a", "b", "c").round(3)


def visits(seed, rows=400, days=range(0, 200, 2), patients=range(40)):
    chance = np.random.default_rng(seed)
    return pl.DataFrame(
        {name: chance.normal(size=rows) for name in "abc"}
        | {
            "patient": [f"P{each}_{seed}" for each in chance.choice(patients, rows)],
            "ward": chance.choice(patients, rows),
            "day": [START + timedelta(int(each)) for each in np.resize(days, rows)],
        }
    )


TRAIN, TEST = visits(0), visits(1, 100).with_columns(pl.col("patient").str.replace("_1", "_0"))


def placed(extra, test=TEST, adapter=None, sealed=False, train=TRAIN, **settings):
    adapter = adapter or Adapter()
    dataset, decided, _ = with_inputs(train, test, **settings)
    folds, decided = plan_folds(dataset, adapter, decided)
    cells, rows, _ = conform_labelled(dataset, table(extra).with_columns(y=pl.lit("1")))
    return folds, place_extra_rows(dataset, folds, adapter, decided, cells, rows, sealed)


class Wards(Adapter):
    def groups(self, rows):
        return rows["ward"].fill_null(0).rank("dense")


class Quiet(Adapter):
    pass


def test_copies_go_near_copies_take_their_rows_unit_and_others_get_new_ones():
    extra = pl.concat([TRAIN[:5], TRAIN[5:50].with_columns(ROUNDED), visits(2, 30, range(900))])
    folds, placement = placed(extra)
    assert placement.keep.tolist() == [False] * 5 + [True] * 75
    assert placement.unit.dtype == np.int32
    assert placement.unit[:45].tolist() == folds.unit[5:50].tolist()
    assert len(set(placement.unit[45:]) - set(folds.unit)) == 30
    assert placement.notes[0] == "5 extra rows left out for repeating a training row."


def test_a_file_of_copies_is_refused():
    with pytest.raises(DataError, match="Every extra row repeats"):
        placed(TRAIN.drop("a"))


def test_a_near_copy_of_several_rows_is_left_out():
    train = pl.concat([TRAIN, TRAIN[:3]])
    assert placed(TRAIN[:6].with_columns(ROUNDED), train=train)[1].unit.tolist() == [3, 4, 5]


@pytest.mark.parametrize("sealed", [False, True])
def test_copies_of_test_rows_go_only_where_the_answers_are_sealed(sealed):
    extra = pl.concat([TEST.with_columns(ROUNDED), visits(2, 30)])
    assert placed(extra, sealed=sealed)[1].keep.tolist() == [not sealed] * 100 + [True] * 30


def test_look_alikes_in_low_cardinality_data_stay():
    def coarse(rows):
        return rows.select(pl.col("a", "b", "c").round())

    placement = placed(coarse(visits(2)), coarse(TEST), train=coarse(TRAIN), sealed=True)[1]
    assert placement.keep.all() and placement.unit.min() == TRAIN.height and not placement.notes


@pytest.mark.parametrize(
    ("key", "given"),
    [
        (pl.col("ward"), {"split_by": "ward"}),
        (pl.col("ward"), {"split_by": "Ward", "drop": ("ward",)}),
        (pl.col("ward"), {"split_by": "ward", "test": TEST.drop("ward")}),
        (pl.col("ward"), {"adapter": Wards()}),
        (pl.col("ward"), {"adapter": Quiet(), "test": TEST.with_columns(pl.col("ward") + 99)}),
        (pl.col("patient").str.head(-2), {"split_by": "patient:prefix"}),
        (pl.col("day").dt.truncate("1w"), {"split_by": "day:week"}),
    ],
)
def test_a_row_takes_its_groups_unit_and_a_new_group_stays_whole(key, given):
    extra = visits(2, days=range(-51, 300, 2), patients=range(-10, 60))
    folds, placement = placed(extra, **given)
    keys = pl.concat([TRAIN, extra.filter(placement.keep)]).select(key).to_series()
    units = np.append(folds.unit, placement.unit)
    assert len(set(zip(keys, units, strict=True))) == len(set(keys)) == len(set(units))
    assert placement.keep.mean() > 0.97


@pytest.mark.parametrize(
    "given", [{"split_by": "ward"}, {"split_by": "ward", "drop": ("ward",)}, {"adapter": Wards()}]
)
def test_a_file_without_the_folds_column_is_refused(given):
    with pytest.raises(DataError, match=r"folds go by ward.*Add that column"):
        placed(visits(2).drop("ward"), **given)


def test_a_near_copy_in_another_group_is_left_out():
    extra = TRAIN[:20].with_columns(ROUNDED, ward=pl.col("ward").shift(1, fill_value=77))
    folds, placement = placed(extra, split_by="ward", drop=("ward",))
    assert placement.unit.tolist() == folds.unit[:20][placement.keep].tolist()
    assert placement.keep.tolist() == [True, *(extra["ward"] == TRAIN["ward"][:20])[1:]]


@pytest.mark.parametrize("given", [{}, {"adapter": Quiet()}])
def test_in_time_a_row_takes_the_unit_of_its_time_rounded_up(given):
    extra = visits(2, 7, days=[-9, 0, 1, 2, 198, 199, 0])
    extra[6, "day"] = None
    folds, placement = placed(extra, visits(1, days=range(200, 240, 2)), **given)
    assert folds.ordered and placement.unit.tolist() == [-1, 0, 1, 1, 99, 100, 100]


def test_time_may_stand_in_several_columns():
    def monthly(rows):
        day = pl.col("day")
        return rows.with_columns(year=day.dt.year(), month=day.dt.strftime("%b")).drop("day")

    train, test = (monthly(visits(0, days=range(*days))) for days in [(0, 360), (400, 500)])
    extra = monthly(visits(2, 4, days=[-30, 0, 70, 380]))
    assert placed(extra, test, train=train)[1].unit.tolist() == [-1, 0, 2, 12]
    with pytest.raises(DataError, match="folds go by month"):
        placed(extra.drop("month"), test, train=train)


def test_a_sentinel_date_reaches_only_the_final_fit():
    extra = visits(2, 3).with_columns(day=pl.Series(["1900-01-01", "2020-01-08", "2020-01-10"]))
    assert placed(extra, split="time", split_by="day")[1].unit.tolist() == [100, 1, 2]


def test_in_time_a_near_copy_is_never_earlier_than_its_row():
    extra = TRAIN[[10, 90]].with_columns(ROUNDED, day=START + timedelta(100))
    placement = placed(extra, split="time", split_by="day", drop=("day",))[1]
    assert (placement.keep.tolist(), placement.unit.tolist()) == ([True, False], [50])


@pytest.mark.parametrize("given", [{}, {"split_by": "ward"}])
def test_repeats_change_nothing_for_the_other_rows(given):
    fresh = visits(2, patients=range(80))
    with_repeats = placed(pl.concat([TRAIN, fresh]), **given)[1]
    assert with_repeats.unit.tolist() == placed(fresh, **given)[1].unit.tolist()


@pytest.mark.parametrize("given", [{}, {"split_by": "ward"}, {"split": "time", "split_by": "day"}])
def test_the_order_of_the_rows_changes_nothing(given):
    extra = pl.concat([TRAIN[:9], TRAIN[9:99].with_columns(ROUNDED), visits(2, patients=range(80))])
    forward, backward = placed(extra, **given)[1], placed(extra.reverse(), **given)[1]
    assert forward.keep.tolist() == backward.keep[::-1].tolist()
    assert forward.unit.tolist() == backward.unit[::-1].tolist()
