"""New rows in the schema of a Dataset, by name."""

from collections.abc import Callable

import numpy as np
import polars as pl

from kagglekit.data.columns import read_strictly
from kagglekit.data.dataset import Dataset
from kagglekit.data.ids import check_present, id_key, row_numbers
from kagglekit.data.targets import labelled_rows
from kagglekit.errors import DataError, listed
from kagglekit.io.headers import matched
from kagglekit.io.tables import as_text

Say = Callable[[str], None]


def conform(
    dataset: Dataset, table: pl.DataFrame, say: Say | None = None
) -> tuple[pl.Series, pl.DataFrame]:
    """The ids and the typed rows of a table to predict. Without an id, rows are numbered from 0."""
    id_name = dataset.id_column or dataset.layout.id
    table = table.rename(matched(table.columns, [*dataset.test.columns, id_name]))
    if table.is_empty():
        raise DataError("The table has no rows to predict.")
    needed = [name for name in dataset.test.columns if name not in dataset.joined]
    if missing := [name for name in needed if name not in table.columns]:
        raise DataError(
            f"The new rows lack the column(s) {listed(missing)}. "
            "Give a table with the columns of the test file."
        )
    if id_name in table.columns:
        ids = as_text(table[id_name])
        check_present(ids, "The table to predict")
        table = table.hstack(_looked_up(dataset, ids).drop(table.columns, strict=False))
        return ids.alias(dataset.layout.id), _typed(dataset, table, say)
    rows = _typed(dataset, table, say)
    # The test file itself keeps the ids that the sample gives it.
    ids = dataset.test_ids if rows.equals(dataset.test) else row_numbers(table.height)
    return ids.alias(dataset.layout.id), rows


def conform_labelled(
    dataset: Dataset, table: pl.DataFrame, say: Say | None = None
) -> tuple[pl.DataFrame, tuple[np.ndarray, ...]]:
    """Further training rows and their truth. Rows without a label are left out."""
    targets = [target.name for target in dataset.layout.targets]
    table = table.rename(matched(table.columns, [*dataset.train.columns, *targets]))
    if missing := [name for name in targets if name not in table.columns]:
        raise DataError(
            f"The extra rows lack the target {listed(missing)}; they have {listed(table.columns)}. "
            "Name their columns as the training file does."
        )
    if not set(table.columns) & set(dataset.train.columns):
        raise DataError(
            f"The extra rows have none of the training columns ({listed(dataset.train.columns)}). "
            "Name their columns as the training file does."
        )
    labelled, truth = labelled_rows(dataset.layout.targets, table)
    return _typed(dataset, table.filter(labelled), say), truth


def _typed(dataset: Dataset, table: pl.DataFrame, say: Say | None) -> pl.DataFrame:
    absent = [name for name in dataset.test.columns if name not in table.columns]
    notes = [f"The new rows lack {listed(absent)}, which count as missing."] if absent else []
    columns = []
    for name, dtype in dataset.test.schema.items():
        if name in absent:
            columns.append(pl.Series(name, dtype=dtype).extend_constant(None, table.height))
            continue
        column = read_strictly(table[name], dataset.read_as[name])
        values = column.values
        notes += column.notes
        # A fraction in a column that was whole in training keeps its value.
        columns.append(values if values.dtype == pl.Float64 else values.cast(dtype))
    if say and notes:
        say(" ".join(notes))
    return pl.DataFrame(columns)


def _looked_up(dataset: Dataset, ids: pl.Series) -> pl.DataFrame:
    """What other tables said about these ids, in test or else in train."""
    if not dataset.joined:
        return pl.DataFrame()
    keys = pl.concat([id_key(dataset.test_ids), id_key(dataset.train_ids)])
    rows = pl.concat([dataset.test, dataset.train])[list(dataset.joined)]
    first = keys.is_first_distinct()
    return rows[id_key(ids).replace_strict(keys.filter(first), first.arg_true(), default=None)]
