from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from kagglekit.data.summaries import Summary, choose_summaries, order_column, summarise


def purchases(rows=3_000, seed=0):
    rng = np.random.default_rng(seed)
    start = datetime(2020, 1, 1)
    return pl.DataFrame(
        {
            "card": rng.integers(0, 200, rows),
            "at": [start + timedelta(hours=int(hour)) for hour in rng.permutation(rows)],
            "amount": rng.normal(size=rows).round(2),
            "shop": rng.choice(["a", "b", "c"], rows, p=[0.6, 0.3, 0.1]),
        }
    )


def by_card(table):
    order = order_column(values := table.drop("card"))
    return summarise(table.lazy(), ["card"], choose_summaries(values, order), order)


def test_summaries_equal_those_worked_out_for_each_key():
    table = purchases()
    found = by_card(table)
    assert found["card"].to_list() == sorted(set(table["card"]))
    recent = table["at"].max() - timedelta(days=10)
    for row in found.head(20).iter_rows(named=True):
        own = table.filter(card=row["card"]).sort("at")
        assert row["rows"] == own.height
        assert row["rows.last_10"] == (own["at"] >= recent).sum()
        for how in ("min", "max", "mean", "sum", "std"):
            assert row[f"amount.{how}"] == pytest.approx(getattr(own["amount"], how)(), abs=1e-5)
        assert (row["amount.first"], row["amount.last"]) == (own[0, "amount"], own[-1, "amount"])
        assert row["shop.last"] == own[-1, "shop"]
        assert row["shop.commonest"] == own["shop"].mode().min()
        assert row["shop.distinct"] == own["shop"].n_unique()
        assert row["shop=b"] == (own["shop"] == "b").sum()
        assert row["shop=a.share"] == pytest.approx((own["shop"] == "a").mean())


def test_a_table_too_large_for_memory_gives_the_same_in_parts(monkeypatch):
    table = purchases().with_columns(pl.col("at").dt.truncate("1mo"))
    whole = by_card(table)
    monkeypatch.setattr("kagglekit.data.summaries._CELLS_AT_ONCE", 1_000)
    assert by_card(table).equals(whole)
    assert summarise(table.lazy().head(0), ["card"], [Summary("std", "amount")]).shape == (0, 2)


def test_missing_keys_and_values_and_weights():
    table = pl.LazyFrame(
        {
            "tube": ["a", "a", "a", "b", None],
            "part": ["nut", None, None, None, "nut"],
            "mass": [1.0, 2.0, None, None, 9.0],
            "amount": [3, 1, 1, 1, 1],
        }
    )
    wanted = [Summary("sum", "mass"), Summary("commonest", "part"), Summary("count", "part", "nut")]
    found = summarise(table, ["tube"], wanted, weight="amount")
    assert found.rows() == [("a", 5.0, "nut", 3.0), ("b", 0.0, None, 0.0)]
