"""A user's or an adapter's plain function as a block."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from kagglekit.contracts.feature import Frame
from kagglekit.errors import DataError, listed
from kagglekit.extensions import blamed_on
from kagglekit.features.block import Block
from kagglekit.features.returned import checked_columns

# A function gets these fields of the Frame by having parameters of their names.
ON_REQUEST = ("ids", "is_train", "side_tables")


class Function(Block):
    """Calls a function with copies, as pandas or polars, and checks what it returns."""

    def __init__(self, function: Callable[..., Any], title: str, in_polars: bool) -> None:
        self._function, self._title, self._in_polars = function, title, in_polars

    def _call(self, arguments: list[Any], about: Frame, **more: Any) -> pl.DataFrame:
        wanted = inspect.signature(self._function).parameters
        asked = {name: self._copy(getattr(about, name)) for name in ON_REQUEST if name in wanted}
        with blamed_on(self._title):
            returned = self._function(*map(self._copy, arguments), **asked, **more)
        name = getattr(self._function, "__name__", "feature")
        return checked_columns(returned, arguments[0], len(about), self._title, name)

    def _copy(self, value: Any) -> Any:
        if not isinstance(value, pl.DataFrame | pl.Series):
            return dict(value)
        return value.clone() if self._in_polars else value.to_pandas().copy()


class RowsFunction(Function):
    """`fn(rows)`. It may count or compare rows, so its state is the rows that it first saw."""

    def fit(self, rows: Frame, y: np.ndarray | None) -> None:
        self.rows_, self.ids_, self.is_train_ = rows.data, rows.ids, rows.is_train

    def transform(self, rows: Frame) -> pl.DataFrame:
        new, pieces = rows.position < 0, []
        if not new.all():
            made = self._call([self.rows_], replace(rows, ids=self.ids_, is_train=self.is_train_))
            if not made.width or np.array_equal(rows.position, np.arange(len(made))):
                return made
            pieces.append(made[rows.position[~new]])
        if new.any():
            pieces.append(self._among_the_fitted(rows.take(np.flatnonzero(new))))
        if lost := set(pieces[0].columns) - set(pieces[-1].columns):
            raise columns_lost(sorted(lost))
        made = concatenated(*(piece[pieces[0].columns] for piece in pieces))
        return in_given_order(made, new)

    def _among_the_fitted(self, new: Frame) -> pl.DataFrame:
        """The new rows' columns, from a call on the fitted and the new rows together."""
        ids, is_train = pl.concat([self.ids_, new.ids]), pl.concat([self.is_train_, new.is_train])
        together = concatenated(self.rows_, new.data[self.rows_.columns])
        return self._call([together], replace(new, ids=ids, is_train=is_train))[len(self.ids_) :]


class TargetFunction(Function):
    """`fn(rows, train, y)`. Its state is the rows that it learns from."""

    uses_target = True

    def fit(self, rows: Frame, y: np.ndarray | None) -> None:
        self.train_, self.y_ = rows.data, pl.Series("y", y)

    def transform(self, rows: Frame) -> pl.DataFrame:
        return self._call([rows.data, self.train_, self.y_], rows)


def concatenated(*frames: pl.DataFrame) -> pl.DataFrame:
    """One below the other, even where a column's type differs, as integers and floats do."""
    if len({tuple(frame.dtypes) for frame in frames}) > 1:
        frames = tuple(each.cast({pl.selectors.enum(): pl.Categorical}) for each in frames)
    return pl.concat(frames, how="vertical_relaxed")


def in_given_order(made: pl.DataFrame, is_new: np.ndarray) -> pl.DataFrame:
    """`made` holds the fitted rows and then the new ones. `is_new` is in the order to restore."""
    return made[np.argsort(np.argsort(is_new, kind="stable"))] if made.width else made


def columns_lost(names: list[str]) -> DataError:
    return DataError(
        f"With the new rows, the features no longer include {listed(names)}. "
        "Make the feature code return the same columns for any rows."
    )


def wants_polars(function: Callable[..., Any]) -> bool:
    first = next(iter(inspect.signature(function).parameters.values()), None)
    annotation = first and first.annotation
    if isinstance(annotation, str):
        named = getattr(function, "__globals__", {}).get(annotation)
        return named is pl.DataFrame or annotation.strip("'\"").startswith(("pl.", "polars."))
    return annotation is pl.DataFrame
