"""Kaggle's San Francisco Crime Classification: 39 class probabilities for each police record."""

import polars as pl

from kagglekit import Adapter, Chart, Tables
from kagglekit_sf_crime.demo import generate
from kagglekit_sf_crime.features import describe
from kagglekit_sf_crime.plots import charts


class SfCrime(Adapter):
    slug = "sf-crime"
    metric = "logloss"
    id = "Id"
    target = "Category"
    automatic_features = False
    demo_rows = 20_000

    def groups(self, rows: pl.DataFrame) -> pl.Series:
        # The host gave alternate Monday-to-Sunday weeks to train and test.
        return rows["Dates"].dt.truncate("1w").alias("week")

    def features(self, rows: pl.DataFrame, is_train: pl.Series | None = None) -> pl.DataFrame:
        return describe(rows.with_columns(is_train=True if is_train is None else is_train))

    def plots(self, rows: pl.DataFrame) -> list[Chart]:
        return charts(rows)

    def demo(self, rows: int) -> Tables:
        return generate(rows)
