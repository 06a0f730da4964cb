from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from small_tables import with_inputs

from kagglekit import Adapter
from kagglekit.validation.plan import plan_folds, with_forecast

AT, STEP = pl.col("at"), pl.col("step")
YEAR, MONTH, QUARTER = AT.dt.year(), AT.dt.month(), AT.dt.quarter()
STEPS, FIRST_TEST = 60, 54


def spelled(spelling):
    return AT.dt.strftime(spelling)


# The length of a step, and the columns in which a host writes it.
SPELLINGS = [
    ("1mo", {"year": YEAR, "month": MONTH}),
    ("1mo", {"YrSold": YEAR, "MoSold": MONTH}),
    ("1mo", {"Year": YEAR, "Month": spelled("%B")}),
    ("1mo", {"fiscal_year": YEAR, "month_name": spelled("%b")}),
    ("1mo", {"year": YEAR, "sale_month": MONTH}),
    ("1mo", {"yr": YEAR - 2019, "mnth": MONTH}),
    ("1q", {"year": YEAR, "quarter": QUARTER}),
    ("1q", {"year": YEAR, "qtr": pl.format("Q{}", QUARTER)}),
    ("1w", {"year": AT.dt.iso_year(), "week_of_year": AT.dt.week()}),
    ("1d", {"year": YEAR, "month": MONTH, "day": AT.dt.day()}),
    ("1d", {"year": YEAR, "day_of_year": AT.dt.ordinal_day()}),
    ("1h", {"day": STEP // 24, "hour": STEP % 24}),
    ("1d", {"season": 2000 + STEP // 20, "round": STEP % 20}),
    *(("1mo", {"x": spelled(each)}) for each in ["%Y-%m", "%Y%m", "%Y/%m", "%m/%Y", "%YM%m"]),
    *(("1mo", {"x": spelled(each)}) for each in ["%b %Y", "%B %Y", "%b-%y", "%Y %b"]),
    *(("1w", {"x": spelled(each)}) for each in ["%G-W%V", "%GW%V", "%G%V", "%G-%V"]),
    ("1q", {"x": pl.format("{}Q{}", YEAR, QUARTER)}),
    ("1q", {"x": pl.format("Q{} {}", QUARTER, YEAR)}),
    ("1y", {"x": pl.format("{}/{}", YEAR, YEAR + 1)}),
    ("1y", {"x": YEAR}),
    ("1h", {"hour": spelled("%y%m%d%H")}),
    ("1h", {"x": spelled("%Y%m%d%H")}),
    ("1d", {"x": AT.dt.epoch("s")}),
    ("1d", {"x": AT.dt.epoch("ms")}),
    ("1d", {"x": pl.format("shop_{}", spelled("%F"))}),
    ("1d", {"d": pl.format("d_{}", STEP + 950)}),
    ("1d", {"variable": pl.format("d_{}", STEP + 950)}),
    ("1d", {"x": pl.format("Week {}", STEP)}),
    ("1d", {"date_block_num": STEP}),
    ("1d", {"Semana": STEP}),
]


def panel(every="1d", steps=STEPS, shops=4):
    rows = pl.DataFrame({"step": np.repeat(np.arange(steps), shops)})
    chance = np.random.default_rng(0)
    return rows.with_columns(
        at=pl.lit(datetime(2019, 11, 4)).dt.offset_by(pl.format(f"{{}}{every[1:]}", STEP)),
        shop=pl.int_range(pl.len()) % shops,
        price=chance.normal(size=rows.height),
    ).sample(fraction=1, shuffle=True, seed=0)


def planned(rows, columns, in_train, in_test, **settings):
    """The training rows' steps, the folds, and the settings."""
    train, test = rows.filter(in_train), rows.filter(in_test)
    shown = [each.select("shop", "price", **columns) for each in (train, test)]
    dataset, decided, _ = with_inputs(*shown, **settings)
    dataset = with_forecast(dataset, Adapter(), decided)
    return train["step"].to_numpy(), *plan_folds(dataset, Adapter(), decided)


def without_series(rows):
    """Each shop has two rows at each time, as transactions would."""
    return pl.concat([rows, rows])


def named(case):
    return "+".join(case) if isinstance(case, dict) else None


@pytest.mark.parametrize(("every", "columns"), SPELLINGS, ids=named)
@pytest.mark.parametrize("gap", [0, 3])
def test_time_is_found_however_it_is_written(every, columns, gap):
    cut = panel(every), columns, STEP + gap < FIRST_TEST, STEP >= FIRST_TEST
    steps, folds, settings = planned(*cut)
    assert (settings.split, settings.split_by) == ("time", "+".join(columns))
    assert (folds.unit.tolist(), folds.gap) == (steps.tolist(), gap)
    assert ("after a gap of" in folds.description) == bool(gap)
    assert planned(*cut, **settings.given())[1].fingerprint == folds.fingerprint


@pytest.mark.parametrize(("every", "columns"), SPELLINGS, ids=named)
def test_a_random_split_is_no_forecast(every, columns):
    for seed, share in enumerate([0.02, 0.3, 0.8]):
        in_test = pl.Series(np.random.default_rng(seed).random(4 * STEPS) < share)
        assert planned(panel(every), columns, ~in_test, in_test)[2].split == "plain"


@pytest.mark.parametrize("columns", [{"year": YEAR, "month": MONTH}, {"month": spelled("%Y%m")}])
def test_a_new_year_is_no_gap(columns):
    assert planned(panel("1mo", 18), columns, YEAR == 2020, YEAR == 2021)[1].gap == 0


@pytest.mark.parametrize(
    ("columns", "settings"),
    [
        ({"day": STEP}, {}),
        ({"id": spelled("%G-W%V")}, {}),
        ({"id": pl.format("d_{}", STEP)}, {}),
        ({"date": AT}, {"drop": ("date",)}),
    ],
)
def test_time_need_not_be_a_feature(columns, settings):
    steps, folds, _ = planned(panel("1w", shops=1), columns, STEP < 50, STEP >= 52, **settings)
    assert (folds.unit.tolist(), folds.ordered, folds.gap) == (steps.tolist(), True, 2)


def test_the_user_can_join_columns_for_groups_and_for_time():
    columns = {"date": AT.dt.date(), "slot": STEP % 24, "x": STEP % 3}
    cut = panel("1h"), columns, STEP < 50, STEP >= 50
    steps, folds, _ = planned(*cut, split="time", split_by="Date + slot")
    assert folds.unit.tolist() == steps.tolist()
    folds = planned(*cut, split_by="shop+x")[1]
    assert (folds.unit.max(), folds.description) == (11, "5 folds of whole groups of shop+x")


def test_month_names_follow_the_calendar():
    steps, folds, _ = planned(
        panel("1mo", 14), {"x": spelled("%B")}, STEP.is_between(2, 10), STEP > 10
    )
    assert folds.ordered and folds.unit.tolist() == (steps - 2).tolist()


def test_the_parts_of_another_date_are_not_mixed_in():
    other = pl.int_range(pl.len()) % 12 + 1
    columns = {"birth_year": other + 1950, "birth_month": other, "month": MONTH, "year": YEAR}
    assert planned(panel("1mo"), columns, STEP < 54, STEP >= 54)[2].split_by == "year+month"
    columns = {"year": YEAR, "birth_month": other}
    assert planned(panel("1mo"), columns, YEAR < 2024, YEAR == 2024)[2].split_by == "year"


@pytest.mark.parametrize("first_test", [30, 45, 49])
def test_a_test_set_may_overlap_the_last_training_days(first_test):
    _, folds, settings = planned(panel(), {"date": AT}, STEP < 50, STEP.ge(first_test))
    assert (settings.split_by, folds.ordered, folds.gap) == ("date", True, 0)


def test_series_may_end_at_different_times():
    past_end = STEP - 30 * pl.col("shop") - 8
    rows = panel(steps=110).filter(past_end < 6, past_end > -40)
    _, folds, _ = planned(rows, {"date": AT}, past_end < 0, past_end >= 0)
    assert folds.ordered and "for each shop" in folds.description


@pytest.mark.parametrize("rows", [1, 3, 8])
def test_a_small_test_set_is_enough(rows):
    assert planned(panel(steps=200 + rows, shops=1), {"x": AT}, STEP < 200, STEP >= 200)[1].ordered


@pytest.mark.parametrize(
    ("time", "sentinels"),
    [
        *((spelled("%F"), [day]) for day in ["9999-12-31", "2099-12-31", "1900-01-01"]),
        (spelled("%F"), ["1970-01-01", "9999-12-31"]),
        (spelled("%Y%m%d"), ["99991231"]),
        (AT.dt.epoch("s"), ["0"]),
        (STEP + 100, ["9999", "-1"]),
        (pl.format("{}Q{}", 2000 + STEP // 4, STEP % 4 + 1), ["unknown", "9999Q4"]),
    ],
)
def test_a_sentinel_is_an_unknown_time(time, sentinels):
    is_unknown = (pl.col("shop") == 0) & (STEP % 5 == 0)
    sentinel = (STEP % len(sentinels)).replace_strict(dict(enumerate(sentinels)))
    columns = {"date": pl.when(is_unknown).then(sentinel).otherwise(time.cast(pl.String))}
    rows = panel()
    steps, folds, _ = planned(rows, columns, STEP < 50, STEP >= 52)
    unknown = rows.filter(STEP < 50).select(is_unknown).to_series().to_numpy()
    assert (folds.ordered, folds.gap) == (True, 2)
    assert (folds.fold[unknown] == -1).all()
    assert (folds.unit[~unknown] == steps[~unknown] + unknown.sum()).all()


@pytest.mark.parametrize(("first_test", "gaps"), [(56, [0]), (63, [5, 6])])
def test_a_weekend_is_no_gap(first_test, gaps):
    rows = without_series(panel(steps=80).filter(AT.dt.weekday() < 6))
    assert planned(rows, {"date": AT}, STEP < 56, STEP.ge(first_test))[1].gap in gaps


@pytest.mark.parametrize(("first_test", "days"), [(56, 1), (63, 10)])
def test_series_without_weekends_are_rehearsed_as_far_ahead_as_the_test(first_test, days):
    rows = panel(steps=70).filter(AT.dt.weekday() < 6)
    steps, folds, _ = planned(rows, {"date": AT}, STEP < 56, STEP.ge(first_test))
    for fold in range(folds.count):
        assert (
            days <= steps[folds.scored(fold)].min() - steps[folds.training(fold)].max() <= days + 2
        )


@pytest.mark.parametrize("shaped", [pl.DataFrame, without_series])
def test_a_pause_that_train_has_too_is_no_gap(shaped):
    rows = shaped(panel(steps=130).filter(STEP % 30 < 20))
    assert planned(rows, {"date": AT}, STEP < 120, STEP >= 120)[1].gap == 0
    assert planned(rows, {"date": AT}, STEP < 100, STEP >= 103)[1].gap == 3


def test_a_sparse_test_set_leaves_no_gap():
    in_test = (STEP > 50) & (STEP % 4 == 1)
    assert planned(panel(steps=100), {"date": AT}, STEP < 50, in_test)[1].gap == 0


def test_the_gap_is_in_days_where_the_units_are():
    rows = panel(steps=150).with_columns(AT + pl.col("shop") * timedelta(hours=5))
    steps, folds, _ = planned(rows, {"date": AT}, STEP < 120, STEP >= 127)
    for fold in range(5):
        assert steps[folds.scored(fold)].min() - steps[folds.training(fold)].max() == 8


def test_a_long_gap_leaves_the_first_fold_half_its_rows():
    cut = {"date": AT}, STEP < 50, STEP >= 190
    _, folds, _ = planned(without_series(panel(steps=200)), *cut)
    assert 0.5 <= len(folds.training(0)) / (folds.fold == -1).sum() < 0.55
    assert "for the test set's 140" in folds.description
    steps, folds, _ = planned(panel(steps=200), *cut)
    assert 0.5 <= len(folds.training(0)) / len(steps) < 0.6
    assert "for the test set's 140 days" in folds.description


def test_ids_that_count_up_are_no_time():
    columns = {"customer": pl.format("C{}", STEP), "account_id": STEP * 1000 + 1_500_000_000}
    assert planned(panel(), columns, STEP < 50, STEP >= 50)[2].split == "grouped"
