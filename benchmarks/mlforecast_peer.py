"""mlforecast's lags and window means. Run it with its own Python.

python benchmarks/mlforecast_peer.py SALES.parquet WANTED.json
"""

import json
import sys
import time
from pathlib import Path

import polars as pl
from mlforecast import MLForecast
from mlforecast.lag_transforms import RollingMean

sales, wanted = pl.read_parquet(sys.argv[1]), json.loads(Path(sys.argv[2]).read_bytes())
started = time.perf_counter()
means = {wanted["horizon"]: [RollingMean(window, min_samples=1) for window in wanted["windows"]]}
forecast = MLForecast([], "1d", wanted["lags"], means, num_threads=wanted["threads"])
made = forecast.preprocess(sales, "series", "date", "sales", static_features=[], dropna=False)
seconds = time.perf_counter() - started
sums = [each.cast(pl.Float64).fill_nan(None).sum() for each in made.drop(sales.columns)]
print(json.dumps({"seconds": seconds, "sums": sums}))
