"""From tables to a Dataset. Settings win over the adapter, and the adapter over inference."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kagglekit.contracts.adapter import Adapter, Tables
from kagglekit.data import labels
from kagglekit.data.aggregation import Aggregation, check_one_label
from kagglekit.data.columns import infer, stacked
from kagglekit.data.dataset import Dataset
from kagglekit.data.fingerprint import column_digest, fingerprint
from kagglekit.data.ids import (
    Ids,
    find_ids,
    id_key,
    if_distinct,
    spelled_ids,
    training_ids,
    with_id_parts,
)
from kagglekit.data.label_file import with_labels
from kagglekit.data.layout import Target, joined_keys
from kagglekit.data.notes import summary, target_notes
from kagglekit.data.questions import Ask, column_named
from kagglekit.data.relations.opening import open_side_tables
from kagglekit.data.relations.side_tables import MainTable, SideTables
from kagglekit.data.row_numbers import row_numbers
from kagglekit.data.settings import ColumnType, Settings
from kagglekit.data.shared_columns import read_shared_columns
from kagglekit.data.targets import positive_matters
from kagglekit.data.task import find_targets
from kagglekit.data.truth import labelled_rows, value_notes, with_nulls
from kagglekit.data.units import split_column
from kagglekit.data.weights import Weigh, weights_of, with_row_data
from kagglekit.errors import DataError, listed
from kagglekit.io.discovery import FoundTables
from kagglekit.io.headers import is_bracketed, is_unnamed, matched
from kagglekit.io.limits import check_cells
from kagglekit.io.numbers import is_missing_mark
from kagglekit.io.tables import as_text
from kagglekit.metrics.catalog import find_metric
from kagglekit.metrics.metric import Metric


def build_dataset(
    tables: Tables,
    adapter: Adapter,
    settings: Settings,
    described_metric: str | None = None,
    ask: Ask | None = None,
    find_metric: Callable[[str], Metric] = find_metric,
    store: Path | None = None,
    weigh: Weigh = weights_of,
) -> tuple[Dataset, Settings, list[str]]:
    """The dataset, the settings with what was decided, and sentences that tell the user.

    Side tables are kept in the folder `store`, and else in memory.
    """
    _check_shapes(tables)
    tables, ids = _identified(FoundTables.of(tables), settings.id or adapter.id, ask)
    asked = [name for name in tables.sample.columns if name not in ids.in_sample]
    tables = unaggregated = with_labels(tables, ids.column, settings.target or asked)
    tables, aggregation = _one_row_each(tables, ids, settings)
    test, sample = tables.test, tables.sample

    train_only = _train_only(tables.train, test, ids)
    weighting = matched(train_only, [settings.weight]) if settings.weight else {}
    found = find_targets(
        tables.train,
        sample,
        ids.in_sample,
        [name for name in train_only if name not in weighting] or train_only,
        adapter,
        settings,
        described_metric,
        ask,
        find_metric,
    )
    layout, sources = found.layout, found.sources
    if aggregation:
        check_one_label(unaggregated.train, aggregation.keys, list(sources))
    labelled, truth = labelled_rows(layout.targets, found.labels)
    train = tables.train.filter(labelled)
    own_ids = training_ids(train, ids.column)
    plain_ids = row_numbers(len(labelled)).filter(labelled) if own_ids is None else own_ids
    host_ids = if_distinct(spelled_ids(train, ids.in_test, ids.format))

    shared = [n for n in train.columns if n in test.columns and n not in (*sources, *train_only)]
    cells = (stacked(train[name], test[name]) for name in shared)
    inputs = read_shared_columns(
        cells,
        train.height,
        ids.column,
        *_declared(settings, train.columns, aggregation, complete=False),
    )
    typed = {name: column.values for name, column in (inputs.columns | inputs.withheld).items()}
    main = MainTable(
        rows=pl.DataFrame(typed),
        truth=truth,
        id=ids.column,
        features=list(inputs.columns),
        targets=[*sources, *asked],
        reserved=[*train.columns, *test.columns],
    )
    sides = open_side_tables(tables.sides, main, (adapter.joins, settings.joins), store)
    types, drop = _declared(
        settings, [*train.columns, *sides.joins.columns], aggregation, complete=True
    )
    sides = replace(sides, joins=sides.joins.settled(inputs.withheld, types, drop))
    if not inputs.columns:
        # A table without columns has no rows either, so the keys stand in until the joins.
        inputs.columns.update({name: inputs.withheld.pop(name) for name in sides.joins.keys})
    if not inputs.columns:
        raise DataError(
            f"No column is left to learn from. Train has {listed(train.columns)}; test has "
            f"{listed(test.columns)}. Check that the files belong together, and the drop setting."
        )
    rows = pl.DataFrame([column.values for column in inputs.columns.values()])

    test_ids = joined_keys(sample[list(ids.in_sample)])
    id_digests = ([column_digest(id_key(each).alias(""))] for each in (plain_ids, test_ids))
    dataset = Dataset(
        train=rows[: train.height],
        test=rows[train.height :],
        truth=truth,
        train_ids=(plain_ids if host_ids is None else host_ids).alias(layout.id),
        sample=sample,
        layout=layout,
        fingerprint=fingerprint(inputs.digests, *id_digests, map(_digest, layout.targets, truth)),
        types={
            name: "date" if kind.startswith("date") else kind
            for name, kind in types.items()
            if name in inputs.columns
        },
        read_as={name: column.kind for name, column in inputs.columns.items()},
        id_column=ids.column,
        split_column=_split_column(settings, main, sides, train),
        withheld=pl.DataFrame(
            [*(each.values for each in inputs.withheld.values()), *sides.times_by_id(main)]
        ),
        side_tables=sides,
        id_format=ids.format,
        aggregation=aggregation,
    )
    dataset, weight_notes = with_row_data(dataset, train, settings.weight, weigh)
    test_only = [n for n in test.columns if n not in (*train.columns, *ids.in_test)]
    left_out = {
        "Only in train, so not features": [name for name in train_only if name not in sources],
        "Only in test, so not features": [name for name in test_only if not is_unnamed(name)],
        "Files not used": tables.unused,
    }
    notes = [
        summary(dataset, ids.description),
        *tables.notes,
        *_row_notes(labelled, ids.column if own_ids is None else None, train, aggregation),
        *sides.notes,
        *inputs.notes,
        *found.notes,
        *value_notes(layout, truth),
        *target_notes(dataset),
        *weight_notes,
        *(f"{title}: {listed(each, 8)}." for title, each in left_out.items() if each),
    ]
    return dataset, _decided(settings, adapter, dataset, sources), notes


def _identified(
    tables: FoundTables, stated: str | None, ask: Ask | None
) -> tuple[FoundTables, Ids]:
    """Test with its columns named as train's, and how the sample names its rows."""
    test = tables.test.rename(matched(tables.test.columns, tables.train.columns))
    whole = with_id_parts(tables.train, test, stated, ask)
    ids = find_ids(tables.train, whole, tables.sample, stated, ask)
    sample = tables.sample.drop(
        name for name in tables.sample.columns if is_unnamed(name) and name not in ids.in_sample
    )
    sample = sample.with_columns(as_text(sample[name]) for name in ids.in_sample)
    return replace(tables, test=whole, sample=sample), ids


def _one_row_each(
    tables: FoundTables, ids: Ids, settings: Settings
) -> tuple[FoundTables, Aggregation | None]:
    """Train and test with a row for each id, and test in the sample's order."""
    train, test, aggregation = tables.train, tables.test, None
    if ids.repeat:
        types = settings.types_among(train.columns)
        aggregation = Aggregation.plan(train, test, ids.in_test, types)
        train, test = aggregation.apply(train), aggregation.apply(test)
    if ids.order is not None:
        test = test[ids.order]
    return replace(tables, train=train, test=test), aggregation


def _declared(
    settings: Settings, columns: list[str], aggregation: Aggregation | None, complete: bool
) -> tuple[dict[str, ColumnType], set[str]]:
    """The types and the dropped columns that the user named, in the files' spelling.

    An unknown name is an error only if `columns` is `complete`, with the joined ones.
    """
    columns = [*columns, *(aggregation.read_as if aggregation else ())]
    said = [
        name for name in (*settings.types, *settings.drop) if complete or matched([name], columns)
    ]
    types = {
        column_named(n, columns, "to give a type"): kind
        for n, kind in settings.types.items()
        if n in said
    }
    drop = {column_named(name, columns, "to drop") for name in settings.drop if name in said}
    if aggregation:
        drop |= {made for name in drop for made in aggregation.made_from(name)}
    return types, drop


def _check_shapes(tables: Tables) -> None:
    for role in ("train", "test", "sample"):
        if getattr(tables, role).is_empty():
            raise DataError(f"The {role} table has no rows. Download or save it again.")
    if tables.sample.width < 2:
        raise DataError(
            f"The sample has only the column {tables.sample.columns[0]}, but needs an id and at "
            "least one prediction. Download it again."
        )
    if odd := [name[1:-1] for name in tables.sample.columns if is_bracketed(name)]:
        raise DataError(
            f"The sample's column {listed(odd)} is named like a pattern. Rename it in the data, "
            "and back again in the submission file."
        )
    rows = tables.train.height + tables.test.height
    check_cells("Train and test", rows, max(tables.train.width, tables.sample.width))


def _train_only(train: pl.DataFrame, test: pl.DataFrame, ids: Ids) -> list[str]:
    """Training columns that test lacks, or leaves empty as some hosts do with the target."""

    def is_empty(cells: pl.Series) -> bool:
        return all(is_missing_mark(as_text(part)).all() for part in (cells.head(20), cells))

    names = [name for name in train.columns if name not in ids.in_test and not is_unnamed(name)]
    return [
        name
        for name in names
        if name not in test.columns or (is_empty(test[name]) and not is_empty(train[name]))
    ]


def _digest(target: Target, truth: np.ndarray) -> bytes:
    """The same whether a metric takes the labels as classes or as values."""
    if not target.classes:
        return column_digest(pl.Series(target.name, truth))
    keys = [labels.label_key(label) for label in target.classes]
    numeric = labels.are_numbers(keys)
    spelled = pl.Series(target.name, list(map(float, keys)) if numeric else keys)
    digest = column_digest(spelled.gather(with_nulls(truth)))
    is_reversed = len(keys) == 2 and keys != labels.ordered(keys)
    return digest + b"reversed" if is_reversed else digest


def _split_column(
    settings: Settings, main: MainTable, sides: SideTables, train: pl.DataFrame
) -> pl.Series | None:
    if settings.split_by is None:
        return None

    def read(name: str) -> pl.Series:
        if name in main.features:
            return main.rows[name].head(train.height)
        if name in train.columns:
            return infer(train[name]).values
        return sides.joined(main, [name])[name].head(train.height)

    return split_column(settings.split_by, [*train.columns, *sides.joins.columns], read)


def _decided(
    settings: Settings, adapter: Adapter, dataset: Dataset, sources: tuple[str, ...]
) -> Settings:
    """The settings with what was inferred, but not what the adapter says, which may yet change."""
    targets, metric = dataset.layout.targets, dataset.layout.metric
    decided: dict[str, Any] = {
        "metric": metric.name,
        "id": "+".join(dataset.id_format.parts) if dataset.id_format else dataset.id_column,
        "target": sources,
    }
    pair = targets[0].classes
    matters = positive_matters(targets[0].form, metric)
    if matters and len(targets) == 1 and len(pair) == 2 and not labels.are_numbers(pair):
        decided["positive"] = pair[1]
    ours = [name for name in decided if getattr(settings, name) or not getattr(adapter, name)]
    return replace(settings, **{name: decided[name] for name in ours})


def _row_notes(
    labelled: pl.Series, unfit_id: str | None, train: pl.DataFrame, aggregation: Aggregation | None
) -> Iterator[str]:
    if aggregation:
        yield (
            f"Train and test have several rows for each {listed(aggregation.keys)}, which become "
            f"one. Summarised: {listed(aggregation.read_as, 8) or 'their number'}."
        )
    if not labelled.all():
        yield f"{(~labelled).sum():,} training row(s) have no target and are left out."
    if unfit_id in train.columns:
        yield f"{unfit_id} repeats or is missing in train, whose rows are numbered from 0 instead."
