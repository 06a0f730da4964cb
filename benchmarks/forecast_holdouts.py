"""Cut six forecasting competitions at their last dates, as many as the host's test set has."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import polars as pl


@dataclass(frozen=True)
class Forecast:
    """What a cut and a peer must know. kagglekit is told only the metric and the weight."""

    metric: str
    time: str
    keys: tuple[str, ...]
    target: str
    frequency: str
    """As pandas spells it."""
    known: tuple[str, ...] = ()
    """The holidays and promotions that the test file has."""
    train: str = "train.csv"
    weight: str = ""


FORECASTS = {
    "walmart-recruiting-store-sales-forecasting": Forecast(
        "mae",
        "Date",
        ("Store", "Dept"),
        "Weekly_Sales",
        "W-FRI",
        ("IsHoliday",),
        weight=f"{Path(__file__).with_name('walmart_weight.py')}:weight",
    ),
    "rossmann-store-sales": Forecast(
        "rmspe", "Date", ("Store",), "Sales", "D", ("Promo", "StateHoliday", "SchoolHoliday")
    ),
    "recruit-restaurant-visitor-forecasting": Forecast(
        "rmsle", "visit_date", ("air_store_id",), "visitors", "D", train="air_visit_data.csv"
    ),
    "godaddy-microbusiness-density-forecasting": Forecast(
        "smape", "first_day_of_month", ("cfips",), "microbusiness_density", "MS"
    ),
    "tabular-playground-series-jan-2022": Forecast(
        "smape", "date", ("country", "store", "product"), "num_sold", "D"
    ),
    "playground-series-s3e19": Forecast(
        "smape", "date", ("country", "store", "product"), "num_sold", "D"
    ),
}


@dataclass(frozen=True)
class Cut:
    folder: Path
    """The host's files, as they would have been at the cut."""
    answers: Path
    rows: Path
    """The held rows without their target, each after its id in the sample."""


def cut(name: str, data: Path, out: Path) -> Cut:
    spec, folder = FORECASTS[name], out / name
    made = Cut(folder, out / f"{name}-answers.csv", out / f"{name}-rows.csv")
    with zipfile.ZipFile(data / "kaggle" / f"{name}.zip") as archive:
        archive.extractall(folder)
    [sample_file], test_file = folder.glob("*ubmission*.csv"), folder / "test.csv"
    train, sample = _text(folder / spec.train), _text(sample_file)
    test = _text(test_file) if test_file.exists() else None
    # Without a test file, the sample's ids end in their dates.
    asked = sample[:, 0].str.tail(10) if test is None else test[spec.time]
    times = train[spec.time].unique().sort()
    first = times[-asked.filter(asked > times[-1]).n_unique()]
    held = train.filter(pl.col(spec.time) >= first)
    train.filter(pl.col(spec.time) < first).write_csv(folder / spec.train)
    if (bookings := folder / "air_reserve.csv").exists():
        _text(bookings).filter(pl.col("reserve_datetime") < first).write_csv(bookings)

    id_name, answer = sample.columns
    if id_name not in held.columns:
        is_numbered = test is not None and id_name in test.columns
        joined = pl.concat_str(*spec.keys, spec.time, separator="_")
        held = held.with_columns(
            (pl.int_range(1, pl.len() + 1) if is_numbered else joined).alias(id_name)
        )
    if test is not None:
        held.select(test.columns).write_csv(test_file)
    held.select(id_name, pl.lit(0).alias(answer)).write_csv(sample_file)
    held.select(id_name, pl.col(spec.target).alias(answer)).write_csv(made.answers)
    held.select(id_name, *spec.keys, spec.time, *spec.known).write_csv(made.rows)
    return made


def _text(file: Path) -> pl.DataFrame:
    return pl.read_csv(file, infer_schema=False)
