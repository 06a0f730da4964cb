"""AutoGluon-TimeSeries on one forecast, written as a submission. Run it with its own Python.

python benchmarks/autogluon_timeseries_peer.py FOLDER ROWS.csv FORECAST.json SECONDS OUT.csv
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from autogluon.timeseries import TimeSeriesDataFrame, TimeSeriesPredictor

METRICS = {"mae": "MAE", "rmspe": "MAPE", "rmsle": "RMSE", "smape": "SMAPE"}
PRETRAINED = ["Chronos", "Chronos2", "Toto", "Toto2"]


def read(file: Path, spec: dict) -> pd.DataFrame:
    """With the index that AutoGluon wants, and known columns as 0 or 1."""
    rows = pd.read_csv(file, dtype=str)
    first, *others = (rows[key] for key in spec["keys"])
    item = first.str.cat(others, sep="_") if others else first
    rows.index = pd.MultiIndex.from_arrays(
        [item, pd.to_datetime(rows[spec["time"]])], names=["item_id", "timestamp"]
    )
    for name in spec["known"]:
        rows[name] = (~rows[name].str.lower().isin(["0", "false"])).astype(float)
    return rows


def main(folder: Path, test_file: Path, spec: dict, seconds: float, out: Path) -> None:
    train, test, known = read(folder / spec["train"], spec), read(test_file, spec), spec["known"]
    is_logarithmic, target = spec["metric"] == "rmsle", train[spec["target"]].astype(float)
    train = train[known].assign(target=np.log1p(target) if is_logarithmic else target)
    past, asked = (each.index.get_level_values("timestamp") for each in (train, test))
    steps = pd.date_range(past.min(), asked.max(), freq=spec["frequency"])
    horizon = int((steps > past.max()).sum())

    # Every series must reach the origin, since its forecast starts where it ends.
    whole = pd.MultiIndex.from_product(
        [train.index.unique("item_id"), steps], names=test.index.names
    )
    rows = pd.concat([train, test[known]]).reindex(whole).fillna(dict.fromkeys(known, 0.0))
    has_begun = rows["target"].notna().groupby("item_id").cummax()
    is_past = whole.get_level_values("timestamp") <= past.max()
    history = TimeSeriesDataFrame(rows[has_begun & is_past])
    future = TimeSeriesDataFrame(rows.loc[~is_past, known]) if known else None
    with tempfile.TemporaryDirectory() as models:
        predictor = TimeSeriesPredictor(
            prediction_length=horizon,
            freq=spec["frequency"],
            known_covariates_names=known,
            eval_metric=METRICS[spec["metric"]],
            path=models,
            verbosity=0,
        )
        predictor.fit(
            history, presets="medium_quality", time_limit=seconds, excluded_model_types=PRETRAINED
        )
        found = predictor.predict(history, future)
    # A series that is new in the test set gets the median of all.
    answers = pd.Series(found["mean" if is_logarithmic else "0.5"]).reindex(test.index)
    answers = answers.fillna(train["target"].median()).clip(0).to_numpy()
    submission = pd.read_csv(next(folder.glob("*ubmission*.csv")), dtype=str)
    submission[submission.columns[1]] = np.expm1(answers) if is_logarithmic else answers
    submission.to_csv(out, index=False)


if __name__ == "__main__":
    folder, rows, spec, seconds, out = sys.argv[1:]
    main(Path(folder), Path(rows), json.loads(Path(spec).read_bytes()), float(seconds), Path(out))
