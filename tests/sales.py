"""Generated forecasts."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
from generated import competition

from kagglekit import Tables

DAYS = pl.date_range(date(2021, 1, 4), date(2030, 1, 1), eager=True)
HOURS = pl.datetime_range(datetime(2021, 1, 4), datetime(2021, 6, 1), "1h", eager=True)
WEEKS = pl.date_range(date(2021, 1, 4), date(2030, 1, 1), timedelta(7), eager=True)
MONTHS = pl.date_range(date(2015, 1, 1), date(2030, 1, 1), "1mo", eager=True)


def long_form(values, times=DAYS):
    """`values` is series by steps. Each store has two items."""
    series, step = np.indices(values.shape).reshape(2, -1)
    rows = {
        "date": times[step],
        "store": series // 2 + 1,
        "item": np.array(["tea", "jam"])[series % 2],
    }
    table = pl.DataFrame(rows | {"y": values.ravel(), "step": step})
    return table.sort("date", "store", "item").with_row_index("id")


def weekly_pattern(seed=0, series=6, steps=200, times=DAYS):
    """A promotion is known in advance, and adds half."""
    random = np.random.default_rng(seed)
    level = random.uniform(20, 500, (series, 1)) * (1 + 0.3 * (np.arange(steps) % 7 > 4))
    table = long_form(level * random.lognormal(0, 0.03, level.shape), times)
    promotion = pl.Series("promotion", (random.random(len(table)) < 0.3).astype(int))
    return table.with_columns(promotion, y=pl.col("y") * (1 + 0.5 * promotion))


def cut(table, horizon=14, gap=0):
    """The host's files, and the truth for the test rows."""
    first = table["step"].max() + 1 - horizon
    train, test = table.filter(pl.col("step") < first - gap), table.filter(pl.col("step") >= first)
    files = Tables(train.drop("step"), test.drop("step", "y"), test.select("id", y=0.0))
    return files, test["y"].to_numpy()


def forecast(folder, table, horizon=14, gap=0, **settings):
    files, truth = cut(table, horizon, gap)
    return competition(folder, "regression", files, **{"quiet": True} | settings), truth
