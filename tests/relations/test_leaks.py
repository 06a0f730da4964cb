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


@pytest.mark.parametrize("placeholder", [0, -1, -999.0, pl.int_range(pl.len()) % 2 - 1])
def test_a_placeholder_for_all_test_rows_is_no_value_but_a_quiet_season_is(placeholder):
    known, count = pl.col("visit_date") < TEST_START, pl.int_range(pl.len()) % 7
    weather = ROWS.with_columns(
        crowd=pl.when(known).then(count).otherwise(placeholder),
        snow=pl.when(pl.col("visit_date") < START + timedelta(15)).then(count).otherwise(0),
        season=pl.when(known).then(count).otherwise(8),
    )
    found = in_time({"weather": weather})
    assert found.joined.columns == ["snow", "season"]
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


@pytest.mark.parametrize("stray", [START + timedelta(DAYS - 1), datetime(9999, 12, 31)])
def test_a_stray_late_event_does_not_move_the_origin(stray):
    log = events().filter(pl.col("visit_time") < TEST_START)
    with_stray = pl.concat([log, log.head(1).with_columns(visit_time=stray)])
    assert (
        in_time({"log": with_stray})
        .joined["log.rows"]
        .equals(in_time({"log": log}).joined["log.rows"])
    )


def test_a_placeholder_among_the_test_rows_times_does_not_blind_the_training_rows():
    log = events().filter(pl.col("visit_time") < TEST_START)
    rows = pl.concat([ROWS, ROWS.tail(1).with_columns(visit_date=datetime(9999, 12, 31))])
    found = opened(rows, {"log": log}, SHOPS * HORIZON + 1)
    assert found.joined["log.rows"][:-1].equals(in_time({"log": log}).joined["log.rows"])


@pytest.mark.parametrize(
    "spelled",
    [
        {"year": pl.col("date").dt.year(), "month": pl.col("date").dt.month()},
        {"year": pl.col("date").dt.year(), "month": pl.col("date").dt.strftime("%b")},
        {"period": pl.col("date").dt.strftime("%Y%m")},
        {"period": pl.col("date").dt.strftime("%YM%m")},
    ],
)
def test_events_are_hidden_however_the_rows_time_is_written(spelled):
    months = pl.datetime_range(START, datetime(2025, 12, 1), "1mo", eager=True).to_frame("date")
    rows = months.join(ROWS[["shop_id"]].head(SHOPS), how="cross", maintain_order="left_right")
    log = events().select("shop_id", paid=START + (pl.col("visit_time") - START) * 12)
    log = log.filter(pl.col("paid") < datetime(2025, 10, 1))
    found = opened(rows.select("shop_id", **spelled), {"log": log}, 3 * SHOPS).joined["log.rows"]
    assert found.equals(opened(rows, {"log": log}, 3 * SHOPS).joined["log.rows"])
    for (date, shop), seen in zip(rows.rows(), found, strict=True):
        paid = log.filter(shop_id=shop)["paid"]
        assert (paid < date - timedelta(100)).sum() <= seen <= (paid < date).sum()


def test_an_events_number_may_be_named_after_the_rows_time():
    rows = ROWS.select("shop_id", day=(pl.col("visit_date") - START).dt.total_days())
    log = events().select("shop_id", paid_day=(pl.col("visit_time") - START).dt.total_days())
    log = log.filter(pl.col("paid_day") < DAYS - HORIZON)
    found = opened(rows, {"log": log}, SHOPS * HORIZON).joined["log.rows"]
    assert found[: SHOPS * HORIZON].max() == 0 < found[SHOPS * HORIZON :].min()
    rates = log.rename({"paid_day": "sales_per_day"})
    assert opened(rows, {"log": rates}, SHOPS * HORIZON).joined["log.rows"].min() > 300


def test_one_row_for_each_key_tells_nothing_of_a_rows_future():
    shops = ROWS[["shop_id"]].head(SHOPS)
    day = TEST_START - pl.duration(days=pl.int_range(pl.len()) + 3)
    some = pl.int_range(pl.len()) % 2 == 0
    facts = shops.with_columns(
        founded=START - pl.duration(days=pl.int_range(pl.len())),
        last_sale=day,
        fined=pl.when(some).then(day),
        fine=pl.when(some).then(pl.int_range(pl.len())),
    )
    found = in_time({"shops": facts})
    assert found.joined.columns == ["founded"]
    assert "not joined: last_sale, fined, fine of shops" in found.notes
    assert "last_sale" in in_time({"shops": facts}, joins={"shops": {"time": False}}).joined

    seen = in_time({"fines": facts.filter(some).select("shop_id", "fined", "fine")}).joined
    assert seen["fines.rows"][: -SHOPS * HORIZON].max() == 0
    assert seen["fines.rows"][-SHOPS:].to_list() == [1, 0] * 3


@pytest.mark.parametrize("metric", ["rmse", "auc"])
def test_a_table_that_is_made_from_the_training_labels_is_left_out(metric):
    rng = np.random.default_rng(0)
    client, level = rng.integers(0, 150, 800), rng.random(150)
    y = (
        level[client] + rng.normal(size=800)
        if metric == "rmse"
        else rng.random(800) < level[client]
    )
    rows = pl.DataFrame({"client_id": client, "x": rng.random(800), "y": y * 1})
    history = rows[:600].select("client_id", paid="y")
    sides = {
        "history": history,
        "rates": history.group_by("client_id").agg(rate=pl.mean("paid").round(3)),
        "clients": {"client_id": range(150), "level": level},
    }
    found = opened(rows, sides, metric=metric)
    assert set(found.keys) == {"clients"}
    assert found.notes.count("is worked out from the training labels") == 2
