"""New rows in the schema of a Dataset, by name."""

from collections.abc import Sequence

import polars as pl

from kagglekit.data.aggregation import check_one_label
from kagglekit.data.columns import in_usual_spelling, read_strictly
from kagglekit.data.dataset import Dataset
from kagglekit.data.ids import check_present, id_key, spelled_ids
from kagglekit.data.one_hot import as_labels
from kagglekit.data.row_numbers import row_numbers
from kagglekit.data.truth import Truth, labelled_rows
from kagglekit.errors import DataError, listed
from kagglekit.io.headers import matched
from kagglekit.io.tables import Say, as_text


def conform(
    dataset: Dataset, table: pl.DataFrame, say: Say | None = None
) -> tuple[pl.Series, pl.DataFrame]:
    """The ids and the typed rows of a table to predict. Without an id, rows are numbered from 0."""
    if table.is_empty():
        raise DataError("The table has no rows to predict.")
    dataset = dataset.with_keys
    table = _shaped(dataset, table)
    needed = [name for name in dataset.test.columns if name not in dataset.joined]
    needed = list(dict.fromkeys([*needed, *dataset.layout.keys]))
    if missing := [name for name in needed if not matched([name], table.columns)]:
        raise DataError(
            f"The new rows lack the column(s) {listed(missing)}. "
            "Give a table with the columns of the test file."
        )
    id_name = dataset.id_column or dataset.layout.id
    ids = spelled_ids(table, dataset.layout.keys, dataset.id_format)
    if id_name in table.columns and not dataset.layout.keys:
        ids = as_text(table[id_name])
    if ids is not None:
        check_present(ids.alias(dataset.layout.id), "The table to predict")
        table = table.hstack(_looked_up(dataset, ids).drop(table.columns, strict=False))
        return ids.alias(dataset.layout.id), _typed(dataset, table, say)
    rows = _typed(dataset, table, say)
    # The test file itself keeps the ids that the sample gives it.
    ids = dataset.test_ids if rows.equals(dataset.test) else row_numbers(table.height)
    return ids.alias(dataset.layout.id), rows


def conform_labelled(
    dataset: Dataset, table: pl.DataFrame, say: Say | None = None, what: str = "extra"
) -> tuple[pl.DataFrame, pl.DataFrame, Truth]:
    """Further training rows that have a label: with all their columns, typed, and their truth."""
    dataset, layout = dataset.with_keys, dataset.layout
    targets = [target.name for target in layout.targets]
    table = table.rename(matched(table.columns, [*dataset.train.columns, *targets]))
    first = layout.targets[0]
    one_hot = matched(table.columns, first.classes)
    if first.name not in table.columns and first.classes and len(one_hot) == len(first.classes):
        classes = as_labels(table[list(one_hot)].rename(one_hot))
        table = table.with_columns(classes.alias(first.name))
    if missing := [name for name in targets if name not in table.columns]:
        raise DataError(
            f"The {what} rows lack the target {listed(missing)}; they have "
            f"{listed(table.columns)}. Name their columns as the training file does."
        )
    table = _shaped(dataset, table, targets)
    if not set(table.columns) & set(dataset.train.columns):
        raise DataError(
            f"The {what} rows have none of the training columns "
            f"({listed(dataset.train.columns)}). Name their columns as the training file does."
        )
    labelled, truth = labelled_rows(layout.targets, table)
    if say and not labelled.all():
        say(f"{(~labelled).sum():,} {what} row(s) have no target and are left out.")
    table = table.filter(labelled)
    # Their ids number another file's rows, so a join by id would find the wrong rows.
    foreign = [name for name in dataset.side_tables.joins.keys if name == dataset.id_column]
    return table, _typed(dataset, table.drop(foreign, strict=False), say), truth


def _shaped(dataset: Dataset, table: pl.DataFrame, targets: Sequence[str] = ()) -> pl.DataFrame:
    """A table as the test file was after reading: ids taken apart, and a row for each id."""
    id_format, aggregation = dataset.id_format, dataset.aggregation
    id_name = dataset.id_column or dataset.layout.id
    parts = id_format.parts if id_format else ()
    aggregated = (*aggregation.keys, *aggregation.read_as) if aggregation else ()
    names = [*dataset.test.columns, id_name, *parts, *aggregated, *targets]
    table = table.rename(matched(table.columns, names))
    if id_format and id_name in table.columns and not set(parts) <= set(table.columns):
        table = table.hstack(id_format.split(table[id_name]).drop(table.columns, strict=False))
    if aggregation is None:
        return table
    rows = aggregation.apply(table)
    check_one_label(table, aggregation.keys, list(targets))
    return rows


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
        if dtype == pl.String:
            seen = pl.concat([dataset.train[name], dataset.test[name]])
            values = values.zip_with(values.is_in(seen.implode()), in_usual_spelling(values, seen))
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
