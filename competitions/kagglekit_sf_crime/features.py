"""Features from time, address, and the incidents near by. None of them sees a label."""

import polars as pl


def describe(rows: pl.DataFrame) -> pl.DataFrame:
    when = pl.col("Dates").dt
    in_city = pl.col("Y").is_between(37.6, 37.9)
    streets = pl.col("Address").str.replace(r"^\d+ Block of ", "").str.split_exact(" / ", 1)
    return rows.select(
        pl.when(in_city).then(pl.col("X", "Y")).cast(pl.Float32),
        days=when.epoch("d"),
        time=when.hour().cast(pl.Int16) * 60 + when.minute(),
        charges=pl.len().over("Dates", "Address").log(),
        same_minute=pl.len().over("Dates").log(),
        is_block=pl.col("Address").str.contains("Block").cast(pl.Int8),
        minute=when.minute().cast(pl.String),
        hour=when.hour().cast(pl.String),
        district=pl.col("PdDistrict"),
        address=pl.col("Address"),
        street=streets.struct[0],
    )
