"""A practice competition, cut from one labelled table."""

import math
from collections.abc import Callable

import numpy as np
import polars as pl

from kagglekit.contracts.adapter import Adapter, Tables
from kagglekit.data import labels
from kagglekit.data.columns import examples, infer, read_strictly
from kagglekit.data.ids import training_ids
from kagglekit.data.questions import column_named
from kagglekit.data.row_numbers import row_numbers
from kagglekit.data.settings import Settings, split_column_name
from kagglekit.data.shared_columns import read_shared_columns
from kagglekit.data.targets import classes_of, form_for, positive_last
from kagglekit.data.task import stated_targets
from kagglekit.data.units import adapter_groups, split_column, split_key, units_of
from kagglekit.errors import DataError, listed
from kagglekit.io.discovery import USAGE, FoundTables
from kagglekit.io.headers import loose, matched
from kagglekit.io.tables import as_text
from kagglekit.metrics.catalog import find_metric
from kagglekit.metrics.metric import Metric

DEFAULT_TEST_SIZE = 0.2
PRACTICE_FILES = ("train.csv", "test.csv", "sample_submission.csv", "answers.csv")


def practice_tables(
    labelled: pl.DataFrame,
    adapter: Adapter,
    settings: Settings,
    find_metric: Callable[[str], Metric] = find_metric,
) -> Tables:
    """Unless units are kept whole, the rows are those of scikit-learn's `train_test_split`."""
    stated = stated_targets(settings, adapter)
    if not stated:
        raise DataError(
            "One labelled table makes a practice competition, which needs a target. "
            f"Give --target one of: {listed(labelled.columns, 30)}."
        )
    targets = [column_named(name, labelled.columns, "to be the target") for name in stated]
    table, id_name = _with_id(labelled, settings.id or adapter.id)
    if clash := {id_name, USAGE} & set(targets):
        raise DataError(f"The target can't be the id, or be named {USAGE}. Rename {listed(clash)}.")
    rows_read = table.height
    filled = (as_text(table[name]).str.strip_chars().fill_null("") != "" for name in targets)
    table = table.filter(pl.any_horizontal(filled))
    notes = [f"Rows read: {rows_read:,}."]
    if table.height < rows_read:
        notes.append(f"{rows_read - table.height:,} row(s) have no target and are left out.")
    tidy = pl.DataFrame([labels.tidied(table[name])[0] for name in targets])

    share = settings.test_size or adapter.test_size or DEFAULT_TEST_SIZE
    seed = adapter.split_seed if settings.split_seed is None else settings.split_seed
    size = math.ceil(share * table.height)
    rng = np.random.RandomState(seed)
    order = rng.permutation(table.height)
    in_test = np.arange(table.height) < size
    if (key := _unit_key(table, targets, id_name, adapter, settings)) is not None:
        in_test = _last_units(key, size, None if settings.split == "time" else rng)[order]
    train, held = table[order[~in_test]], table[order[in_test]]
    if min(train.height, held.height) < 2:
        raise DataError(
            f"A test size of {share} leaves {train.height} training and {held.height} test "
            f"row(s){'' if key is None else f' in whole units of {key.name}'}. "
            "Give more rows, or another --test-size."
        )

    metric_name = settings.metric or adapter.metric
    metric = find_metric(metric_name) if metric_name else None
    alone = len(targets) == 1
    guesses = [
        pl.lit(guess).alias(column)
        for name in targets
        for column, guess in _guesses(tidy[name], alone, metric, adapter, settings).items()
    ]
    # The test rows are shuffled, so their first half is a random one.
    usage = pl.Series(
        USAGE, np.where(np.arange(held.height) < held.height // 2, "Public", "Private")
    )
    truth = tidy[order[in_test]]
    usage = usage.set(truth.select(pl.all_horizontal(pl.all().is_null())).to_series(), "Ignored")
    answers = pl.DataFrame([*map(as_text, [held[id_name], *truth]), usage])
    sample = held[[id_name]].with_columns(guesses)
    return FoundTables(train, held.drop(targets), sample, answers=answers, notes=tuple(notes))


def _unit_key(
    table: pl.DataFrame, targets: list[str], id_name: str, adapter: Adapter, settings: Settings
) -> pl.Series | None:
    """What the folds will keep whole or follow in time, if anything is said of that."""
    if settings.split in ("plain", "stratified"):
        return None
    types = settings.types_among(table.columns)
    if settings.split_by:

        def read(name: str) -> pl.Series:
            cells = table[name]
            return (read_strictly(cells, types[name]) if name in types else infer(cells)).values

        column = split_column(settings.split_by, table.columns, read)
        return split_key(column, split_column_name(settings.split_by)[1], settings.split)
    if type(adapter).groups is Adapter.groups:
        return None
    inputs = read_shared_columns(table.drop(targets), table.height, id_name, types, set())
    return adapter_groups(adapter, pl.DataFrame([each.values for each in inputs.columns.values()]))


def _last_units(key: pl.Series, size: int, rng: np.random.RandomState | None) -> np.ndarray:
    """Marks about `size` rows: the last units, in their own order or else in a random one."""
    unit = units_of(key)
    if rng is not None:
        unit = rng.permutation(unit.max() + 1)[unit]
    rows_from = np.cumsum(np.bincount(unit)[::-1])[::-1]
    return unit >= np.abs(rows_from - size).argmin()


def _with_id(table: pl.DataFrame, stated: str | None) -> tuple[pl.DataFrame, str]:
    """The stated id, or else a column such as `id` whose values differ, or else row numbers."""
    made, own = "id", list[str]()
    while found := [name for name in table.columns if loose(name) == loose(made)]:
        made, own = f"row_{made}", [*own, found[0]]
    if stated and (stated != made or matched([stated], table.columns)):
        name = column_named(stated, table.columns, "to be the id")
        if training_ids(table, name) is None:
            faulty = table[name].filter(table[name].is_duplicated() | table[name].is_null())
            raise DataError(
                f"Column {name} can't be the id: it repeats or lacks values ({examples(faulty)}). "
                "Leave out --id to number the rows."
            )
        return table, name
    if stated is None and (fit := [name for name in own if training_ids(table, name) is not None]):
        return table, fit[0]
    return pl.DataFrame([row_numbers(table.height).alias(made), *table]), made


def _guesses(
    cells: pl.Series, alone: bool, metric: Metric | None, adapter: Adapter, settings: Settings
) -> dict[str, str]:
    """The sample's columns for a target, with a value that says nothing of the answers."""
    name = cells.name
    if metric is None:
        found = labels.distinct(cells.head(10_000))
        return {name: "0" if labels.are_numbers(found) else found[0]}
    per_class = alone and "probabilities" in metric.forms and len(labels.distinct(cells)) > 2
    form = form_for(metric, cells, per_class)
    if form == "value":
        return {name: "0"}
    classes = classes_of(cells, metric)
    if form == "probabilities":
        prefix = f"{name}_" if labels.are_numbers(classes) or "id" in map(loose, classes) else ""
        return {prefix + label.strip(): f"{1 / len(classes):.6g}" for label in classes}
    if form != "probability":
        return {name: " ".join(map(labels.label_key, classes[: max(metric.k, 1)]))}
    stated = settings.positive or (adapter.positive if adapter.target in (None, name) else None)
    # Where the labels don't show which class is positive, the sample's header names it.
    positive = positive_last(cells, classes, stated, name, False, None)[1]
    evident = positive == labels.evident_positive(classes)
    return {name if evident or not alone else f"{name}_{positive.strip()}": "0.5"}
