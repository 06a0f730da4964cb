"""The last block that sees no target: from named columns to the arrays that models read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from kagglekit.contracts.feature import Column, Frame
from kagglekit.contracts.table import Table
from kagglekit.errors import DataError, listed
from kagglekit.features.automatic.dates import SECONDS_A_DAY
from kagglekit.features.block import Block
from kagglekit.features.codes import codes_of, codes_vary, vocabulary_of

_FLOAT32_WHOLE_NUMBERS = 2**24
_CELLS_AT_A_TIME = 2_000_000


class Encoding(Block):
    """Numbers as float32, categories as codes and free text as TF-IDF, less what never varies."""

    name = "encoding"

    @property
    def names(self) -> list[str]:
        """The columns that it kept."""
        return [*self.origins_, *self.vocabularies_, *self.terms_]

    def fit(self, rows: Frame, y: np.ndarray | None) -> None:
        self.fit_transform(rows)

    def fit_transform(self, rows: Frame) -> Table:
        numbers = [*rows.of_kind("number"), *map(_in_days, rows.of_kind("date"))]
        self.origins_ = {
            each.name: _origin(each, rows.columns[each.name].kind == "date")
            for each in numbers
            if each.varies and not _follows_time(each, rows)
        }
        categories = filter(codes_vary, rows.of_kind("category"))
        self.vocabularies_ = {column.name: vocabulary_of(column) for column in categories}
        self.terms_: dict[str, dict[str, Any]] = {}
        tfidf = []
        for column in rows.of_kind("text"):
            from kagglekit.features.text import fit_tfidf

            fitted = fit_tfidf(column.values)
            self.terms_[column.name] = {group: terms for group, (terms, _) in fitted.items()}
            tfidf += [each for _, each in fitted.values()]
        # A forecast needs no column but its own past.
        if not (self.origins_ or self.vocabularies_ or tfidf or rows.series):
            raise DataError(
                f"No column is left to learn from: {listed(rows.columns) or 'there are none'}. "
                "A column needs values that differ, and categories that repeat. "
                "Check the files and the dropped columns."
            )
        return self._table(rows, tfidf)

    def transform(self, rows: Frame) -> Table:
        tfidf = []
        for name, terms in self.terms_.items():
            from kagglekit.features.text import apply_tfidf

            tfidf += apply_tfidf(rows.columns[name].values, terms)
        return self._table(rows, tfidf)

    def _table(self, rows: Frame, tfidf: list[Any]) -> Table:
        columns, sparse = rows.columns, None
        if tfidf:
            from kagglekit.features.text import side_by_side

            sparse = side_by_side(tfidf)
        numbers = [_from_origin(columns[name], origin) for name, origin in self.origins_.items()]
        codes = [codes_of(columns[name].values, each) for name, each in self.vocabularies_.items()]
        return Table(
            numbers=number_matrix(numbers, len(rows)),
            categories=np.stack(codes, axis=1) if codes else np.empty((len(rows), 0), np.int32),
            cardinalities=tuple(len(each) + 1 for each in self.vocabularies_.values()),
            number_roles=tuple(columns[name].role for name in self.origins_),
            category_roles=tuple(columns[name].role for name in self.vocabularies_),
            sparse=sparse,
            number_names=tuple(self.origins_),
            category_names=tuple(self.vocabularies_),
            term_groups={
                f"{name}: {group}": len(terms["vocabulary"])
                for name, groups in self.terms_.items()
                for group, terms in groups.items()
            },
            texts={name: columns[name].values.to_numpy() for name in self.terms_},
            series=rows.series,
        )


def number_matrix(columns: Sequence[pl.Series], rows: int) -> np.ndarray:
    """float32 rows by columns, with NaN for whatever is missing or not finite."""
    matrix = np.empty((rows, len(columns)), np.float32)
    if not columns:
        return matrix
    frame = pl.DataFrame({str(place): each for place, each in enumerate(columns)})
    # Turning columns into rows a slice at a time needs no second copy of the whole.
    step = max(2_000, _CELLS_AT_A_TIME // len(columns))
    for start in range(0, rows, step):
        piece = matrix[start : start + step]
        piece[:] = frame.slice(start, step).cast(pl.Float32).to_numpy(order="c")
        piece[np.isinf(piece)] = np.nan
    return matrix


def _in_days(date: Column) -> Column:
    return Column(date.name, date.values.dt.epoch("s") / SECONDS_A_DAY, "number")


def _follows_time(number: Column, rows: Frame) -> bool:
    """Whether a forecast's column just grows with time, as a row number does.

    Trees would then give every test row the noise of the last few training rows.
    """
    if rows.series is None or number.values.has_nulls():
        return False
    values, is_train = number.values.to_numpy(), rows.is_train.to_numpy()
    is_later = np.mean(values[~is_train] >= values[is_train].max()) > 0.5
    return bool(is_later and np.corrcoef(values, rows.series.step)[0, 1] > 0.8)


def _origin(column: Column, is_date: bool) -> float:
    """Dates and serial numbers count from their lowest, or float32 would lose their last digits."""
    lowest: Any = column.values.min()
    is_large = lowest is not None and _FLOAT32_WHOLE_NUMBERS < lowest < np.inf
    return float(lowest) if is_date or is_large else 0.0


def _from_origin(column: Column, origin: float) -> pl.Series:
    values = (_in_days(column) if column.kind == "date" else column).values
    return values.cast(pl.Float64) - origin if origin else values
