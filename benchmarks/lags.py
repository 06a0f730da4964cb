"""Lags and window means on generated sales of M5's size, beside mlforecast."""

import argparse
import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
from m5 import DAYS, HORIZON, SERIES, STORES, store_sales
from measure import measure

from kagglekit import Past, Series
from kagglekit.contracts.series import MOST_DESCRIBED_ROWS
from kagglekit.data.series import Forecast, Steps
from kagglekit.resources import cores

PEER = Path(__file__).with_name("mlforecast_peer.py")
LAGS, WINDOWS = [28, 29, 35, 42, 364], [7, 28, 91, 364]


def placed(sales: pl.DataFrame) -> Series:
    steps = Steps.of(sales["date"])
    return Forecast("date", ("series",), steps, DAYS, 0, HORIZON).locate(sales, sales)


def lags(series: Series, sales: np.ndarray, rows: np.ndarray | slice) -> list[np.ndarray]:
    step = series.step[rows]
    past = Past(series.grid(sales), series.number[rows], step, step - HORIZON)
    return [*map(past.lag, LAGS), *map(past.mean, WINDOWS)]


@contextmanager
def timed(work: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    print(f"| {work} | {time.perf_counter() - started:.2f} s |")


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
    print(f"| Work on {len(sales):,} rows | Wall time |\n|---|---|")
    print(f"| mlforecast: the lags of every row | {theirs['seconds']:.2f} s |")
    with timed("kagglekit: finding each row's series and step"):
        places, values = placed(sales), sales["sales"].to_numpy()
    with timed("kagglekit: the lags of every row"):
        made = lags(places, values, slice(None))
    np.testing.assert_allclose(
        [np.nansum(each, dtype=float) for each in made], theirs["sums"], 1e-4
    )
    count = min(len(sales), MOST_DESCRIBED_ROWS)
    sample = np.sort(np.random.default_rng(0).choice(len(sales), count, replace=False))
    with timed("kagglekit: the lags of the rows that a fit uses"):
        lags(places, values, sample)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mlforecast", help="the Python of an environment that has it, and polars")
    parser.add_argument("--series", type=int, default=SERIES)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        main(arguments.series, arguments.mlforecast, Path(folder))
