"""Generated daily sales shaped like M5's: mostly small counts, with prices and events."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

SERIES, DAYS, HORIZON, STORES = 30_000, 1_900, 28, 10
_FIRST_DAY = date(2011, 1, 29)


def store_sales(store: int, items: int) -> pl.DataFrame:
    """One store's items on each day of train and test, by item and then by day."""
    shared, own = np.random.default_rng(0), np.random.default_rng(store + 1)
    day, shape = np.arange(DAYS + HORIZON), (items, DAYS + HORIZON)
    event = shared.random(len(day)) < 0.08
    popularity, phase, list_price = shared.normal(size=(3, items, 1))
    discount = 0.2 * (own.random((items, len(day) // 7 + 1)) < 0.1)[:, day // 7]
    rate = np.exp(
        1.1 * popularity
        + own.normal(-0.6, 0.4, (items, 1))
        + own.normal(0, 0.015, shape).cumsum(axis=1)
        + 0.2 * np.sin(2 * np.pi * day / 365.25 + phase)
        + 0.3 * (day % 7 < 2)
        + 2 * discount
        - 0.15 * event
    )
    item, step = np.indices(shape).reshape(2, -1)
    names = pl.Series([f"FOODS_{number:04}" for number in range(items)])
    dates = pl.date_range(_FIRST_DAY, _FIRST_DAY + timedelta(len(day) - 1), eager=True)
    return pl.DataFrame(
        {
            "id": store * rate.size + np.arange(rate.size),
            "date": dates[step],
            "store_id": f"CA_{store}",
            "item_id": names[item],
            "sell_price": (np.exp(1.2 + list_price / 2) * (1 - discount)).round(2).ravel(),
            "event": event[step].astype(np.int8),
            "sales": own.poisson(rate * own.gamma(4, 1 / 4, shape)).ravel(),
        }
    )


def write_competition(folder: Path, answers: Path, series: int) -> None:
    folder.mkdir(parents=True)
    is_test, tests = pl.col("date") >= _FIRST_DAY + timedelta(DAYS), []
    with (folder / "train.csv").open("wb") as train:
        for store in range(STORES):
            rows = store_sales(store, series // STORES)
            rows.filter(~is_test).write_csv(train, include_header=not store)
            tests.append(rows.filter(is_test))
    test = pl.concat(tests)
    test.drop("sales").write_csv(folder / "test.csv")
    test.select("id", sales=0).write_csv(folder / "sample_submission.csv")
    test.select("id", "sales").write_csv(answers)
