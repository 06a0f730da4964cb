"""Cut holdouts with known answers from real competitions' training files.

    python benchmarks/holdouts.py DATA OUT [NAME ...]

DATA holds `sf-crime/` and `kaggle/NAME.zip` as Kaggle serves them. Each holdout becomes the folder
`OUT/NAME`, in the real files' shape, and its answers `OUT/NAME-answers.csv`.
"""

import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from kagglekit.io.discovery import find_tables
from kagglekit.io.headers import matched

SF_CRIME, CATERPILLAR = "sf-crime", "caterpillar-tube-pricing"
ICR = "icr-identify-age-related-conditions"
METRICS = {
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
    "playground-series-s4e1": "auc",
    "playground-series-s4e4": "rmsle",
    "playground-series-s4e6": "accuracy",
    "prudential-life-insurance-assessment": "qwk",
    "mercedes-benz-greener-manufacturing": "r2",
    "nlp-getting-started": "f1",
    ICR: "balanced-logloss",
    CATERPILLAR: "rmsle",
    SF_CRIME: "logloss",
}


@dataclass(frozen=True)
class Holdout:
    name: str
    folder: Path
    answers: Path
    metric: str


def holdout(name: str, data: Path, out: Path) -> Holdout:
    """Each row whose position % 5 is 2; for sf-crime each such week, and for caterpillar tube."""
    made = Holdout(name, out / name, out / f"{name}-answers.csv", METRICS[name])
    if made.answers.exists():
        return made
    tables = find_tables(data / name if name == SF_CRIME else data / "kaggle" / f"{name}.zip")
    position = pl.int_range(pl.len())
    if name == SF_CRIME:
        position = pl.col("Dates").str.to_datetime().dt.truncate("1w").rank("dense") - 1
    if name == CATERPILLAR:
        position = pl.col("tube_assembly_id").rank("dense") - 1
    train, held = tables.train.filter(position % 5 != 2), tables.train.filter(position % 5 == 2)
    sample_id = tables.sample.columns[0]
    [test_id] = matched(tables.test.columns, [sample_id])
    if test_id not in held.columns:
        held = held.with_row_index(test_id)
    made.folder.mkdir(parents=True, exist_ok=True)
    if name in (ICR, CATERPILLAR):
        _copy_side_tables(data / "kaggle" / f"{name}.zip", made.folder)
    if name == ICR:  # The host gives this table for training rows alone.
        greeks = pl.read_csv(made.folder / "greeks.csv", infer_schema=False)
        greeks.join(train, on="Id", how="semi").write_csv(made.folder / "greeks.csv")
    ids = held.select(pl.col(test_id).alias(sample_id))
    train.write_csv(made.folder / "train.csv")
    held.select(tables.test.columns).write_csv(made.folder / "test.csv")
    sample = ids.join(tables.sample.drop(sample_id).head(1), how="cross", maintain_order="left")
    sample.write_csv(made.folder / "sampleSubmission.csv")
    ids.hstack(held.drop(tables.test.columns)).write_csv(made.answers)
    return made


def _copy_side_tables(file: Path, folder: Path) -> None:
    with zipfile.ZipFile(file) as archive:
        main = ("train", "test", "sample")
        archive.extractall(folder, [n for n in archive.namelist() if not n.startswith(main)])


if __name__ == "__main__":
    for each in sys.argv[3:] or METRICS:
        print(holdout(each, Path(sys.argv[1]), Path(sys.argv[2])).folder)
