"""A table's labels as the numbers that models learn and metrics score."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from kagglekit.data.columns import examples, read_as
from kagglekit.data.labels import class_numbers_of_truth
from kagglekit.data.layout import Layout, Target, known
from kagglekit.errors import DataError, listed
from kagglekit.io.numbers import is_missing_mark
from kagglekit.io.tables import as_text

Truth = tuple[np.ndarray, ...]


def labelled_rows(targets: Sequence[Target], table: pl.DataFrame) -> tuple[pl.Series, Truth]:
    """Which rows have some target, and the truth of those rows."""
    truth = pl.DataFrame([_truth_of(target, table[target.name]) for target in targets])
    if empty := [column.name for column in truth if not column.count()]:
        raise DataError(f"No row has a value for {listed(empty)}. Check --target.")
    labelled = truth.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    filled = (
        column.fill_null(np.nan if column.dtype.is_float() else -1)
        for column in truth.filter(labelled)
    )
    return labelled, tuple(column.to_numpy(writable=True) for column in filled)


def with_nulls(truth: np.ndarray) -> pl.Series:
    """One target's truth, with null for a row that has no label."""
    return pl.Series(truth).set(pl.Series(~known(truth)), None)


def value_notes(layout: Layout, truth: Truth) -> list[str]:
    """What the metric makes of values that it can't score as they are."""
    return [
        note
        for target, values in zip(layout.targets, truth, strict=True)
        if target.form == "value"
        for note in layout.metric.check_values(target.name, values[known(values)])
    ]


def _truth_of(target: Target, cells: pl.Series) -> pl.Series:
    """Class numbers or values, with null for a row that has no label."""
    if target.form == "value":
        column = read_as(cells, "number")
        truth, stray = column.values.cast(pl.Float64), column.unreadable
        wanted = "a number, as the metric needs"
    else:
        truth = class_numbers_of_truth(cells, target.classes)
        stray = as_text(cells.filter(truth.is_null()))
        stray = stray.filter(~is_missing_mark(stray))
        wanted = f"one of the classes {listed(target.classes)}"
    if stray is not None and len(stray):
        raise DataError(
            f"{len(stray):,} value(s) of the target {target.name} are not {wanted}: "
            f"{examples(stray)}. Mend those rows, or check --target and --metric."
        )
    return truth
