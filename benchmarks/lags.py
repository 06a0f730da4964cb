"""Lags and window means for every row of generated sales of M5's size, beside mlforecast."""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from m5 import DAYS, HORIZON, SERIES, STORES, store_sales
from measure import measure

from kagglekit import Past
from kagglekit.data.series import Forecast, Steps
from kagglekit.resources import cores

PEER = Path(__file__).with_name("mlforecast_peer.py")
LAGS, WINDOWS = [28, 29, 35, 42, 364], [7, 28, 91, 364]


def ours(sales: pl.DataFrame) -> tuple[float, list[float]]:
    """The seconds from the long table to the columns, and each column's sum."""
    started = time.perf_counter()
    steps = Steps.of(sales["date"])
    series = Forecast("date", ("series",), steps, DAYS, 0, HORIZON).locate(sales, sales)
    grid = series.grid(sales["sales"].to_numpy())
    past = Past(grid, series.number, series.step, series.step - HORIZON)
    made = [*map(past.lag, LAGS), *map(past.mean, WINDOWS)]
    return time.perf_counter() - started, [np.nansum(each, dtype=float) for each in made]


def main(series: int, mlforecast: str, scratch: Path) -> None:
    items = series // STORES
    sales = pl.concat(
        store_sales(store, items).select(
            pl.col("date").cast(pl.Datetime),
            pl.col("sales").cast(pl.Float32),
            series=store * items + pl.col("item_id").rle_id(),
        )
        for store in range(STORES)
    )
    file, wanted = scratch / "sales.parquet", scratch / "wanted.json"
    sales.write_parquet(file)
    asked = {"lags": LAGS, "windows": WINDOWS, "horizon": HORIZON, "threads": cores()}
    wanted.write_text(json.dumps(asked), encoding="utf-8")
    theirs = json.loads(measure(mlforecast, PEER, file, wanted).stdout)
    seconds, sums = ours(sales)
    np.testing.assert_allclose(sums, theirs["sums"], rtol=1e-4)
    print(f"{len(sales):,} rows: kagglekit {seconds:.2f} s, mlforecast {theirs['seconds']:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mlforecast", help="the Python of an environment that has it, and polars")
    parser.add_argument("--series", type=int, default=SERIES)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        main(arguments.series, arguments.mlforecast, Path(folder))
