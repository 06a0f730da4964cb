"""Numbers that name things, and summaries across a row."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from kagglekit.contracts.feature import Column, Frame
from kagglekit.features.block import Block

_FEWEST_TO_SUMMARISE = 3


class NumbersAsCategories(Block):
    """Whole numbers that are codes, as categories too."""

    name = "numbers-as-categories"

    def fit(self, rows: Frame, y: np.ndarray | None) -> None:
        self.codes_ = [column.name for column in rows.of_kind("number") if holds_codes(column)]

    def transform(self, rows: Frame) -> list[Column]:
        return [
            Column(f"{name} as a category", rows.columns[name].values, "category", "recast")
            for name in self.codes_
        ]


class RowSummaries(Block):
    """How many values a row lacks, and what its amounts add up to."""

    name = "row-summaries"

    def fit(self, rows: Frame, y: np.ndarray | None) -> None:
        numbers = [column for column in rows.of_kind("number") if column.varies]
        columns = [*numbers, *rows.of_kind("category")]
        self.gappy_ = [column.name for column in columns if column.values.has_nulls()]
        # Columns that are often zero tend to be amounts of one thing: spending, events, symptoms.
        self.amounts_ = [
            column.name
            for column in numbers
            if (column.values == 0).sum() >= 0.3 * len(rows) and (column.values >= 0).all()
        ]

    def transform(self, rows: Frame) -> list[Column]:
        made = []
        if len(self.gappy_) >= _FEWEST_TO_SUMMARISE:
            gaps = (rows.columns[name].values.is_null() for name in self.gappy_)
            made.append(_total("missing values in the row", gaps))
        if len(self.amounts_) >= _FEWEST_TO_SUMMARISE:
            amounts = [rows.columns[name].values for name in self.amounts_]
            made.append(_total("sum of the row's amounts", amounts))
            made.append(_total("amounts above zero in the row", (each > 0 for each in amounts)))
        return made


def holds_codes(number: Column) -> bool:
    """Whether whole numbers name things, as product codes do, and don't measure them."""
    if number.declared or not number.values.dtype.is_integer() or number.distinct < 50:
        return False
    counts = number.counts.sort("value")["count"].to_numpy().astype(float)
    commonest = number.counts["value"].head(10)
    # Codes repeat, and a few are very common. A count is most often at its lowest value.
    if counts.mean() < 3 or counts.max() < 10 * counts.mean() or counts.argmax() == 0:
        return False
    # Prices and other amounts are most often round.
    if (commonest % 5 == 0).sum() > 7:
        return False
    # Neighbouring values of a quantity are about equally common. Neighbouring codes are not.
    logs = np.log(counts) - np.log(counts).mean()
    return bool(logs[1:] @ logs[:-1] < 0.5 * logs @ logs)


def _total(name: str, columns: Iterable[pl.Series]) -> Column:
    frame = pl.DataFrame({str(place): each for place, each in enumerate(columns)})
    return Column(name, frame.cast(pl.Float32).sum_horizontal(), "number")
