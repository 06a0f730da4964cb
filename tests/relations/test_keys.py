from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from related import opened

from kagglekit import Adapter, DataError

RNG = np.random.default_rng(0)
STORE = RNG.integers(1, 21, 400)
STORES = {"store": range(1, 21), "area": [100 * each + 7 for each in range(1, 21)]}
DAYS = [date(2024, 1, 1) + timedelta(int(day)) for day in RNG.integers(0, 30, 400)]
CALENDAR = [date(2024, 1, 1) + timedelta(day) for day in range(30)]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("store", "Store"), ("store", "store_id"), ("store_id", "id"), ("home_store", "store_nbr")],
)
def test_a_key_is_found_under_another_name(ours, theirs):
    found = opened({ours: STORE}, {"stores": pl.DataFrame(STORES).rename({"store": theirs})})
    assert found.keys == {"stores": [(ours, theirs)]}
    assert found.joined["area"].to_list() == list(100 * STORE + 7)


@pytest.mark.parametrize("spell", ["S-{:03}".format, lambda each: each**3 + 13])
def test_a_key_is_found_by_values_that_no_chance_would_give(spell):
    stores = STORES | {"store": list(map(spell, STORES["store"]))}
    found = opened({"outlet": list(map(spell, STORE))}, {"stores": stores})
    assert found.joined["area"].to_list() == list(100 * STORE + 7)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("{}", "{:04}"),
        ("{}", "{}.0"),
        ("{}", " {} "),
        ("ab{}", "AB{}"),
        ("{:03}", "{}"),
    ],
)
@pytest.mark.parametrize("stray", [[], ["total?", "n.n."]])
def test_keys_meet_however_they_are_typed(ours, theirs, stray):
    keys = [*map(theirs.format, STORES["store"])]
    stores = {"store": [*keys[:9], *stray, *keys[9:]], "area": STORES["area"].copy()}
    stores["area"][9:9] = [0] * len(stray)
    found = opened({"store": list(map(ours.format, STORE))}, {"stores": stores})
    assert found.joined["area"].to_list() == list(100 * STORE + 7)


def test_missing_keys_meet_nothing_and_repeated_rows_count_once():
    stores = pl.DataFrame(STORES)
    stores = pl.concat([stores, stores[3:9], pl.DataFrame({"store": [None], "area": [1]})])
    ours = [None if at % 9 == 0 else int(each) for at, each in enumerate(STORE)]
    found = opened(
        {"store": ours, "x": STORE % 2}, {"stores": stores.filter(pl.col("area") != 207)}
    )
    assert found.joined["area"].to_list() == [
        None if each in (None, 2) else 100 * each + 7 for each in ours
    ]
    assert "It covers 8" in found.notes


def test_a_key_with_rival_rows_is_summarised_and_multiplies_no_row():
    stores = pl.concat([pl.DataFrame(STORES), pl.DataFrame({"store": [1, 2], "area": [1, 1]})])
    found = opened({"store": STORE}, {"stores": stores})
    assert found.joined["stores.area.max"].to_list() == list(100 * STORE + 7)
    assert "summaries" in found.notes


@pytest.mark.parametrize(
    ("ours", "theirs", "values"),
    [
        ("rooms", "code", range(1, 21)),
        ("customer_id", "ticket_id", range(1, 21)),
        ("rating", "rating", [*range(1, 21)] * 3),
        ("store", "store", range(101, 121)),
    ],
)
def test_columns_that_meet_by_chance_or_not_at_all_are_not_joined(ours, theirs, values):
    side = {theirs: values, "z": np.linspace(0.1, 0.9, len(values))}
    found = opened({ours: STORE}, {"other": side})
    assert found.keys == {}
    assert "Not joined: other (" in found.notes and f"{ours} = {theirs}" in found.notes


def test_a_table_that_numbers_its_own_rows_is_not_joined_by_the_id():
    ids = RNG.permutation(400) + 1
    sides = {
        "stores": pl.DataFrame(STORES).rename({"store": "id"}),
        "notes": {"id": range(1, 31), "z": RNG.random(30)},
        "clicks": {"id": range(1, 1201), "user_id": np.tile(ids, 3), "z": RNG.random(1200)},
    }
    found = opened({"id": ids, "store_id": STORE}, sides)
    assert found.keys == {"stores": [("store_id", "id")], "clicks": [("id", "user_id")]}


def test_several_keys_and_a_date_against_a_timestamp():
    grid = pl.DataFrame({"store": range(1, 21)}).join(pl.DataFrame({"date": CALENDAR}), how="cross")
    prices = grid.with_columns(price=pl.col("store") + pl.col("date").dt.day() / 100)
    stamps = [datetime(day.year, day.month, day.day, 13, 5) for day in DAYS]
    sides = {
        "prices": prices,
        "days": {"calendar_date": CALENDAR, "week": [day.day // 7 for day in CALENDAR]},
        "economy": {"year": [2023, 2024], "gdp": [1.5, 2.5]},
    }
    found = opened({"store": STORE, "sold_at": stamps}, sides)
    assert found.joined.select("price", "week", "gdp").rows() == [
        (pytest.approx(store + day.day / 100), day.day // 7, 2.5)
        for store, day in zip(STORE, DAYS, strict=True)
    ]


def test_a_key_may_come_partly_from_another_table():
    sites = {"store": range(1, 21), "site_id": [each % 3 for each in range(1, 21)]}
    weather = pl.DataFrame({"site_id": range(3)}).join(
        pl.DataFrame({"date": CALENDAR}), how="cross"
    )
    weather = weather.with_columns(rain=100 * pl.col("site_id") + pl.col("date").dt.day())
    found = opened({"store": STORE, "date": DAYS}, {"sites": sites, "weather": weather})
    assert found.joined["rain"].to_list() == [
        100 * (store % 3) + day.day for store, day in zip(STORE, DAYS, strict=True)
    ]


def test_two_columns_look_up_the_same_table():
    rows = {"home_store": STORE, "away_store": STORE[::-1]}
    joined = opened(rows, {"stores": STORES}).joined
    assert joined["home_store.area"].to_list() == joined["away_store.area"].reverse().to_list()


def test_numbered_keys_are_summed_with_their_amounts_over_a_table_in_parts():
    part, amount = RNG.integers(0, 40, (3, 400)), RNG.integers(1, 4, (3, 400))
    rows = {f"part_id_{at + 1}": [f"P-{each}" for each in part[at]] for at in range(3)}
    rows |= {f"quantity_{at + 1}": amount[at] for at in range(3)}
    parts = pl.DataFrame({"part_id": [f"P-{each}" for each in range(40)], "weight": range(40)})
    sides = {"part_nuts": parts[:25].with_columns(pitch=1), "part_bolts": parts[25:]}
    found = opened(rows, sides)
    assert found.joined["part.weight.sum"].to_list() == list((part * amount).sum(axis=0))


def test_summaries_go_three_steps_and_each_table_hangs_from_its_parent():
    ids = [f"r{at}" for at in range(400)]
    loans = {"id": ids * 2, "loan_id": range(800), "month": RNG.integers(0, 9, 800)}
    bills = {
        "loan_id": [*range(800)] * 2,
        "bill_id": range(1600),
        "month": RNG.integers(0, 9, 1600),
    }
    paid = RNG.integers(1, 99, 3200)
    payments = {"bill_id": [*range(1600)] * 2, "paid": paid, "month": RNG.integers(0, 9, 3200)}
    found = opened({"x": STORE}, {"payments": payments, "bills": bills, "loans": loans})
    assert list(found.keys) == ["loans", "bills", "payments"]
    assert found.joined["loans.bills.payments.paid.max.max.max"].to_list() == list(
        paid.reshape(8, 400).max(axis=0)
    )


def test_twin_tables_each_describe_their_own_rows():
    rows = {"store": STORE}
    sides = {"train_stores": STORES, "test_stores": STORES | {"area": range(-20, 0)}}
    assert opened(rows, sides).joined["area"].to_list() == [
        *(100 * STORE[:300] + 7),
        *(STORE[300:] - 21),
    ]


def test_rows_about_one_thing_describe_each_other():
    rows = pl.DataFrame({"store": STORE, "quantity": RNG.integers(0, 99, 400)})
    joined = opened(rows, {"stores": STORES}).joined
    assert joined["store.quantity.max"].equals(rows.select(pl.max("quantity").over("store"))[:, 0])


def test_the_competition_file_overrules_the_adapter_which_overrules_the_search():
    class Shops(Adapter):
        joins = {"stores.csv": "rooms = store", "more": False}

    rows, sides = {"rooms": STORE, "store": STORE[::-1]}, {"stores": STORES, "more": STORES}
    found = opened(rows, sides, adapter=Shops())
    assert found.keys == {"stores": [("rooms", "store")]}
    assert "more (`joins` forbids it)" in found.notes and "more" in found.dataset.side_tables.scans
    changed = opened(
        rows, sides, adapter=Shops(), joins={"stores": False, "more": {"on": ["store"]}}
    )
    assert changed.keys == {"more": [("store", "store")]}
    assert changed.dataset.fingerprint == found.dataset.fingerprint


@pytest.mark.parametrize(
    ("joins", "message"),
    [
        ({"store": False}, "Did you mean stores"),
        ({"stores": "shop = store"}, "joined on shop, but neither"),
        ({"stores": "store = stor"}, "has no stor. Did you mean store"),
        ({"stores": "store = area"}, "no value of store"),
        ({"stores": {"key": "store"}}, "joins must be"),
        ({"stores": {"time": "when"}}, "when"),
    ],
)
def test_a_faulty_statement_is_named(joins, message):
    with pytest.raises(DataError, match=message):
        opened({"store": STORE}, {"stores": STORES}, joins=joins)


@pytest.mark.parametrize("seed", range(25))
def test_any_tables_leave_the_rows_whole_and_are_joined_or_named(seed):
    rng = np.random.default_rng(seed)

    def table(rows):
        kinds = {
            "store": lambda: rng.integers(0, 9, rows),
            "item_id": lambda: [f"i{each}" for each in rng.integers(0, 30, rows)],
            "date": lambda: [CALENDAR[each] for each in rng.integers(0, 30, rows)],
            "seen": lambda: [CALENDAR[each] for each in rng.integers(0, 30, rows)],
            "to_item_id": lambda: [f"i{each}" for each in rng.permutation(rows)],
            "price": lambda: rng.random(rows),
            "empty": lambda: pl.Series([None] * rows, dtype=pl.String),
            "rows": lambda: rng.choice(["a", "b"], rows),
        }
        made = pl.DataFrame({name: kinds[name]() for name in rng.permutation(list(kinds))[:4]})
        return made.with_columns(pl.when(pl.Series(rng.random(rows) > 0.1)).then(pl.nth(0)))

    rows = table(120).with_columns(x=rng.random(120))
    rows = rows.sort("date") if "date" in rows and seed % 2 else rows
    sides = {f"side_{name}": table(int(rng.choice([1, 6, 40, 300]))) for name in "abc"}
    found = opened(rows, sides)
    assert found.joined.width == 0 or found.joined.height == 120
    assert all(name in found.notes for name in sides)
    assert opened(rows, sides).joined.equals(found.joined)


def test_tables_that_hold_little_but_keys():
    sides = {"visits": {"store": STORE}, "copy": {"store": range(1, 21), "odd": [1, 0] * 10}}
    found = opened({"store": STORE, "odd": STORE % 2}, sides)
    assert found.joined["visits.rows"].to_list() == list(np.bincount(STORE)[STORE])
    assert "Not joined: copy (" in found.notes


def test_dates_stay_dates_though_one_part_of_a_table_has_none():
    names = [f"part{at}" for at in range(40)]
    sides = {
        "nuts": {"part_id": names[:20], "made": [f"2024-01-{at + 1:02}" for at in range(20)]},
        "bolts": {"part_id": names[20:], "made": [None] * 20, "mass": range(20)},
    }
    assert opened({"part_id": names * 8}, sides).joined["made"].dtype == pl.Datetime


@pytest.mark.parametrize(("file", "name"), [("contests", "contests"), ("train_log", "log")])
def test_columns_are_named_without_train_or_test_only_where_that_is_a_word(file, name):
    ids = [f"r{at}" for at in range(100)]
    found = opened({"id": ids, "x": [1, 2] * 50}, {file: {"id": ids * 2, "n": range(200)}})
    assert f"{name}.n.mean" in found.joined
