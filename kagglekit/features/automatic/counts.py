"""How many rows share a value."""

import numpy as np
import polars as pl

from kagglekit.contracts.feature import Column, Frame
from kagglekit.features.block import Block
from kagglekit.features.codes import MANY_VALUES, codes_of, codes_vary

_MOST_COUNTED = 40


class Counts(Block):
    """The count of each many-valued category."""

    name = "counts"

    def fit(self, rows: Frame, y: np.ndarray | None) -> None:
        counted = [
            column
            for column in rows.of_kind("category")
            if column.role != "pair" and column.distinct > MANY_VALUES and codes_vary(column)
        ]
        self.counts_ = {column.name: column.counts for column in counted[:_MOST_COUNTED]}

    def transform(self, rows: Frame) -> list[Column]:
        return [
            Column(
                f"{name.removesuffix(' as a category')}: count",
                count_of(rows.columns[name].values, counts, rows),
                "number",
                "count",
            )
            for name, counts in self.counts_.items()
        ]


def count_of(values: pl.Series, counts: pl.DataFrame, rows: Frame) -> pl.Series:
    """The fitted `counts` of `values`. A row that is new to `predict` also counts itself."""
    fitted = np.append(np.float32(0), counts["count"].cast(pl.Float32).to_numpy())
    found = fitted[codes_of(values, counts["value"])]
    found += rows.position < 0
    found[values.is_null().to_numpy()] = np.nan
    return pl.Series(found)
