"""Cut holdouts with known answers from real competitions' training files.

    python benchmarks/holdouts.py DATA OUT [NAME ...]

DATA holds `sf-crime/` and `kaggle/NAME.zip` as Kaggle serves them. Each holdout becomes the folder
`OUT/NAME`, in the real files' shape, and its answers `OUT/NAME-answers.csv`.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from kagglekit.io.discovery import find_tables
from kagglekit.io.headers import matched

SF_CRIME = "sf-crime"
ELEVEN = {
    "titanic": "accuracy",
    "house-prices-advanced-regression-techniques": "rmsle",
    "spaceship-titanic": "accuracy",
    "bike-sharing-demand": "rmsle",
    "amazon-employee-access-challenge": "auc",
    "spooky-author-identification": "logloss",
    "otto-group-product-classification-challenge": "logloss",
    "playground-series-s3e26": "logloss",
    "playground-series-s3e5": "qwk",
    "playground-series-s3e13": "map@3",
    "playground-series-s4e3": "auc",
}
METRICS = ELEVEN | {
    "playground-series-s4e1": "auc",
    "playground-series-s4e4": "rmsle",
    "playground-series-s4e6": "accuracy",
    "prudential-life-insurance-assessment": "qwk",
    "mercedes-benz-greener-manufacturing": "r2",
    "nlp-getting-started": "f1",
    SF_CRIME: "logloss",
}


@dataclass(frozen=True)
class Holdout:
    name: str
    folder: Path
    answers: Path
    metric: str


def holdout(name: str, data: Path, out: Path) -> Holdout:
    """sf-crime holds out each week whose number % 5 is 2, and the others each such row."""
    made = Holdout(name, out / name, out / f"{name}-answers.csv", METRICS[name])
    if made.answers.exists():
        return made
    tables = find_tables(data / name if name == SF_CRIME else data / "kaggle" / f"{name}.zip")
    position = pl.int_range(pl.len())
    if name == SF_CRIME:
        position = pl.col("Dates").str.to_datetime().dt.truncate("1w").rank("dense") - 1
    train, held = tables.train.filter(position % 5 != 2), tables.train.filter(position % 5 == 2)
    sample_id = tables.sample.columns[0]
    [test_id] = matched(tables.test.columns, [sample_id])
    if test_id not in held.columns:
        held = held.with_row_index(test_id)
    made.folder.mkdir(parents=True, exist_ok=True)
    ids = held.select(pl.col(test_id).alias(sample_id))
    train.write_csv(made.folder / "train.csv")
    held.select(tables.test.columns).write_csv(made.folder / "test.csv")
    sample = ids.join(tables.sample.drop(sample_id).head(1), how="cross", maintain_order="left")
    sample.write_csv(made.folder / "sampleSubmission.csv")
    ids.hstack(held.drop(tables.test.columns)).write_csv(made.answers)
    return made


if __name__ == "__main__":
    for each in sys.argv[3:] or METRICS:
        print(holdout(each, Path(sys.argv[1]), Path(sys.argv[2])).folder)
