from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from related import opened

START = datetime(2024, 1, 1)
SHOPS, DAYS, HORIZON = 6, 60, 10
ROWS = pl.DataFrame(
    [(f"s{shop}", START + timedelta(day)) for day in range(DAYS) for shop in range(SHOPS)],
    schema=["shop_id", "visit_date"],
    orient="row",
)
TEST_START = START + timedelta(DAYS - HORIZON)


def origin(day):
    """The first day of the test period, or of the earlier period of its length."""
    return START + timedelta((day - START).days // HORIZON * HORIZON)


def events(count=3_000, seed=0):
    rng = np.random.default_rng(seed)
    hours = rng.integers(0, DAYS * 24, count)
    return pl.DataFrame(
        {
            "shop_id": [f"s{each}" for each in rng.integers(0, SHOPS, count)],
            "visit_time": [START + timedelta(hours=int(each)) for each in hours],
            "lead": rng.integers(1, 15 * 24, count),
            "guests": rng.integers(1, 9, count),
        }
    )


def in_time(sides, **settings):
    return opened(ROWS, sides, SHOPS * HORIZON, **settings)


def test_training_rows_see_bookings_only_up_to_an_origin_like_the_test_rows():
    bookings = events().with_columns(booked=pl.col("visit_time") - pl.duration(hours="lead"))
    bookings = bookings.filter(pl.col("booked") < TEST_START).drop("lead")
    found = in_time({"bookings": bookings})
    assert found.keys == {"bookings": [("shop_id", "shop_id"), ("visit_date", "visit_time")]}
    lag = TEST_START - bookings["booked"].max()
    assert found.joined["bookings.guests.sum"].fill_null(0).to_list() == [
        bookings.filter(
            pl.col("shop_id") == shop,
            pl.col("visit_time").dt.date() == day.date(),
            pl.col("booked") <= origin(day) - lag,
        )["guests"].sum()
        for shop, day in ROWS.rows()
    ]


def test_a_history_that_ends_with_train_is_seen_from_the_origin_even_two_steps_away():
    orders = events().filter(pl.col("visit_time") < TEST_START).drop("lead")
    orders = orders.with_row_index("order_id").rename({"visit_time": "ordered"})
    late = orders.select("order_id", returned=pl.col("ordered") + timedelta(4), refund="guests")
    late = late.filter(pl.col("returned") < TEST_START)
    before = in_time({"orders": orders, "returns": late}).joined
    cut = START + timedelta(30)
    changed = {
        "orders": orders.with_columns(guests=pl.col("guests") + (pl.col("ordered") >= cut)),
        "returns": late.with_columns(refund=pl.col("refund") + (pl.col("returned") >= cut)),
    }
    after = in_time(changed).joined
    blind = ROWS["visit_date"] < cut + timedelta(HORIZON)
    for name in ("orders.guests.sum", "orders.returns.refund.min.mean"):
        assert before[name].filter(blind).equals(after[name].filter(blind))
        assert (before[name] != after[name]).filter(~blind).all()


def test_events_that_go_on_are_seen_up_to_each_rows_own_time():
    rng, log = np.random.default_rng(1), events().drop("lead")
    rows = events(200, 1).select("shop_id", applied=pl.col("visit_time") + timedelta(minutes=1))
    rows = rows.with_columns(x=rng.random(200))
    assert opened(rows, {"log": log}).joined["log.rows"].to_list() == [
        log.filter(pl.col("shop_id") == shop, pl.col("visit_time") < time).height
        for shop, time, _ in rows.rows()
    ]
    everything = opened(rows, {"log": log}, joins={"log": {"time": False}}).joined
    assert everything["log.rows"].min() > 400


def test_a_date_of_signing_up_hides_no_events():
    rows = pl.DataFrame({"shop_id": [f"s{at % SHOPS}" for at in range(200)]})
    rows = rows.with_columns(joined=START - pl.duration(days=pl.int_range(200) % 17))
    assert opened(rows, {"log": events()}).joined["log.rows"].min() > 400


def test_times_may_be_numbers():
    rows = ROWS.select("shop_id", day=(pl.col("visit_date") - START).dt.total_days())
    log = events().select("shop_id", "guests", day=(pl.col("visit_time") - START).dt.total_days())
    log = log.filter(pl.col("day") < DAYS - HORIZON)
    assert opened(rows, {"log": log}, SHOPS * HORIZON).joined["log.rows"].to_list() == [
        log.filter(pl.col("shop_id") == shop, pl.col("day") < day // HORIZON * HORIZON).height
        for shop, day in rows.rows()
    ]


def test_tables_and_columns_for_training_rows_alone_are_left_out_and_named():
    tills = ROWS.with_columns(receipts=pl.int_range(pl.len()) % 7)
    known = pl.col("visit_date") < TEST_START
    weather = tills.select(
        "shop_id", "visit_date", rain="receipts", crowd=pl.when(known).then("receipts")
    )
    found = in_time({"tills": tills.filter(known), "weather": weather})
    assert found.joined.columns == ["rain"]
    assert "tills (it covers training rows alone)" in found.notes
    assert "not joined: crowd of weather" in found.notes


@pytest.mark.parametrize(
    ("metric", "tell"),
    [
        ("logloss", lambda y, noise: np.where(y, np.where(noise > 0, "B", "D"), "A")),
        ("logloss", lambda y, noise: y + noise / 20),
        ("logloss", lambda y, noise: pl.Series(np.where(y, noise, np.nan)).fill_nan(None)),
        ("rmse", lambda y, noise: np.exp(y + noise / 50)),
    ],
)
@pytest.mark.parametrize("share", [0.3, 0.03])
def test_a_table_that_gives_the_target_away_is_left_out_unless_stated(metric, tell, share):
    rng = np.random.default_rng(0)
    y = rng.normal(size=1_000) if metric == "rmse" else (rng.random(1_000) < share).astype(int)
    rows = {"id": [f"r{at}" for at in range(1_000)], "x": rng.random(1_000), "y": y}
    sides = {
        "greeks": {"id": rows["id"], "alpha": tell(y, rng.normal(size=1_000))},
        "fair": {"id": rows["id"], "hint": y + rng.normal(size=1_000) / 2},
    }
    found = opened(rows, sides, metric=metric)
    assert found.joined.columns == ["hint"]
    assert "greeks (alpha all but gives the target away)" in found.notes
    stated = opened(rows, sides, metric=metric, joins={"greeks": True})
    assert "alpha" in stated.joined and "though alpha all but gives" in stated.notes


def test_a_table_is_not_blamed_for_what_its_key_tells():
    shop = np.arange(400) % 20
    found = opened(
        {"shop_id": shop, "y": shop * 2.5}, {"shops": {"shop_id": range(20), "z": range(20)}}
    )
    assert "z" in found.joined


def test_the_rows_time_may_stand_in_a_calendar():
    rows = ROWS.select(
        "shop_id", d=pl.format("d_{}", (pl.col("visit_date") - START).dt.total_days())
    )
    calendar = pl.DataFrame({"d": rows["d"], "date": ROWS["visit_date"]}).unique(
        maintain_order=True
    )
    log = events().filter(pl.col("visit_time") < TEST_START)
    found = opened(rows, {"calendar": calendar, "log": log}, SHOPS * HORIZON)
    assert found.joined["log.rows"].equals(in_time({"log": log}).joined["log.rows"])
    assert found.joined["log.rows"][: SHOPS * HORIZON].max() == 0
