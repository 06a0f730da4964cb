"""Row weights, from a column or from a function of the rows, and the rows that a metric sees."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from kagglekit.data.columns import examples, infer
from kagglekit.data.dataset import Dataset
from kagglekit.data.layout import Layout
from kagglekit.data.truth import with_nulls
from kagglekit.errors import DataError, listed, nearest
from kagglekit.extensions import blamed_on, explain, is_reference, load_reference
from kagglekit.io.headers import is_unnamed, matched
from kagglekit.io.numbers import to_numbers
from kagglekit.metrics.draws import RowData
from kagglekit.wording import amount, counted

Weigh = Callable[[str, pl.DataFrame], np.ndarray]
"""As `weights_of`. A workspace has its own, which decides whether a function may run."""


class Unweighable(DataError):
    """The rows lack a column that their weights come from."""


def weights_of(weight: str, rows: pl.DataFrame) -> np.ndarray:
    """The column `weight`, or what the function at `file.py:name` gives. NaN where it is empty."""
    if is_reference(weight):
        cells = _returned(weight, rows)
    elif found := matched([weight], rows.columns):
        cells = rows[found[weight]]
    else:
        raise Unweighable(
            f"There is no column {weight!r} to weight the rows by. {nearest(weight, rows.columns)}"
        )
    numbers = to_numbers(cells)
    values = numbers.to_numpy()
    unread = (cells.is_not_null() & numbers.is_null()).to_numpy()
    if (bad := unread | (values < 0) | np.isinf(values)).any():
        raise DataError(
            f"Weights must be numbers from 0 up, but {weight} gives {examples(cells.filter(bad))} "
            f"for {counted(int(bad.sum()), 'row')}. Mend them, or give another --weight."
        )
    return values


def with_row_data(
    dataset: Dataset, train: pl.DataFrame, weight: str | None, weigh: Weigh
) -> tuple[Dataset, list[str]]:
    """The dataset with its weights and its metric's rows, and notes. `train` is as it was read."""
    metric = dataset.layout.metric
    if not (weight or metric.takes_rows):
        return dataset, []
    rows = whole_rows(dataset.layout, typed_rows(dataset)[: len(train)], train, dataset.truth)
    data = row_data(dataset.layout, rows, weight, weigh)
    dataset = replace(dataset, weight_name=short_name(weight), row_data=data)
    return dataset, [] if data.weight is None else [_summary(data.weight, str(dataset.weight_name))]


def row_data(layout: Layout, rows: pl.DataFrame, weight: str | None, weigh: Weigh) -> RowData:
    """What the layout's metric needs to score these `whole_rows`."""
    metric = layout.metric
    table = rows if metric.takes_rows else None
    if not weight:
        return RowData(None, table)
    if metric.declaration and not (metric.declaration.takes_weights or metric.takes_rows):
        raise DataError(
            f"The metric {metric.name} would ignore --weight. Give it a parameter `weights`, or "
            'drop the weights with --weight "".'
        )
    values = weigh(weight, rows)
    if gaps := int(np.isnan(values).sum()):
        raise DataError(
            f"{weight} gives no weight for {counted(gaps, 'row')}. Fill them in, with 0 for a row "
            "that should not count, or give --weight a function that does."
        )
    if not values.any():
        raise DataError(f"{weight} gives every row the weight 0. Give another --weight.")
    return RowData(values, table)


def typed_rows(dataset: Dataset) -> pl.DataFrame:
    """The training rows and then the test rows, with withheld columns and looked-up ones too."""
    rows, sides = pl.concat([dataset.train, dataset.test]), dataset.side_tables
    rows = rows.hstack(dataset.withheld.drop(rows.columns, strict=False))
    if not (lookups := tuple(join for join in sides.joins.steps if not join.many)):
        return rows
    joins = replace(sides.joins, steps=lookups, dropped=())
    joined = joins.apply(rows, dataset.is_train, sides.scans)
    return rows.hstack(joined.drop(rows.columns, strict=False))


def whole_rows(
    layout: Layout, typed: pl.DataFrame, table: pl.DataFrame, truth: Sequence[np.ndarray]
) -> pl.DataFrame:
    """Labelled rows as a user's function gets them: `typed`, the targets, and the table's rest."""
    columns = {each.name: each for each in typed}
    for target, values in zip(layout.targets, truth, strict=True):
        cells = with_nulls(values)
        if target.classes:
            cells = infer(pl.Series(target.classes)).values.gather(cells)
        columns[target.name] = cells.alias(target.name)
    present = matched(table.columns, list(columns))
    others = (each for each in table if each.name not in present and not is_unnamed(each.name))
    whole = [*columns.values(), *(infer(each).values for each in others)]
    return pl.DataFrame(list(map(_boolean_if_so, whole)))


def _boolean_if_so(cells: pl.Series) -> pl.Series:
    """As text, "False" would count as true in a user's condition."""
    is_boolean = cells.dtype == pl.String and cells.is_in(["True", "False"]).all()
    return cells == "True" if is_boolean else cells


def short_name(weight: str | None) -> str | None:
    """Without a function's folder."""
    return Path(weight).name if weight and is_reference(weight) else weight or None


def _returned(reference: str, rows: pl.DataFrame) -> pl.Series:
    function = load_reference(reference)
    with blamed_on(f"The weight function {reference}"):
        try:
            returned = function(table := rows.to_pandas())
        except (KeyError, AttributeError) as error:
            if isinstance(error, AttributeError) and error.obj is not table:
                raise
            raise Unweighable(
                f"The weight function {reference} failed with {explain(error)}. The rows have the "
                f"columns {listed(rows.columns, 20)}."
            ) from error
        values = np.asarray(returned, np.float64)
    if values.shape not in ((len(rows),), (len(rows), 1)):
        raise DataError(
            f"{reference} must return one weight for each of the {len(rows):,} rows, but its "
            f"result has the shape {values.shape}. Return a Series or an array."
        )
    return pl.Series(values.ravel())


def _summary(values: np.ndarray, weight: str) -> str:
    if values.min() == values.max():
        return f"{weight} gives every row the same weight, so it changes nothing. Check it."
    note = f"Rows are weighted by {weight}, from {amount(values.min())} to {amount(values.max())}."
    if zeros := int((values == 0).sum()):
        note += f" The {counted(zeros, 'row')} at 0 neither train a model nor count in a score."
    return note
