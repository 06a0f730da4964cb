"""From tables to a Dataset. Settings win over the adapter, and the adapter over inference."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from kagglekit.contracts.adapter import Adapter, Tables
from kagglekit.data import labels
from kagglekit.data.columns import infer, stacked
from kagglekit.data.dataset import Dataset
from kagglekit.data.fingerprint import column_digest, fingerprint
from kagglekit.data.ids import Ids, find_ids, id_key, row_numbers, training_ids
from kagglekit.data.inputs import read_inputs
from kagglekit.data.joins import join_others, with_labels
from kagglekit.data.layout import Layout, Target
from kagglekit.data.questions import Ask, choose, column_named
from kagglekit.data.settings import Settings, split_column_name
from kagglekit.data.targets import describe_target, fitting_metrics, labelled_rows, match_targets
from kagglekit.errors import DataError, listed
from kagglekit.io.headers import is_bracketed, is_unnamed, matched
from kagglekit.io.limits import check_cells
from kagglekit.io.numbers import is_missing_mark
from kagglekit.io.tables import as_text
from kagglekit.metrics.catalog import Metric, find_metric
from kagglekit.metrics.descriptions import metric_from_description

_FORMS = {
    "probabilities": "a probability for each of {count} classes",
    "probability": "the probability of {last}",
    "label": "one of {count} classes",
    "ordinal": "one of {count} ordered classes",
    "top-k": "the likeliest of {count} classes, best first",
    "value": "a number",
}


def build_dataset(
    tables: Tables,
    adapter: Adapter,
    settings: Settings,
    described_metric: str | None = None,
    ask: Ask | None = None,
    find_metric: Callable[[str], Metric] = find_metric,
) -> tuple[Dataset, Settings, list[str]]:
    """The dataset, the settings with what was decided, and sentences that tell the user."""
    _check_shapes(tables)
    test = tables.test.rename(matched(tables.test.columns, tables.train.columns))
    ids = find_ids(test, tables.sample, settings.id or adapter.id, ask)
    test = test if ids.order is None else test[ids.order]
    sample = tables.sample.drop(
        name for name in tables.sample.columns if is_unnamed(name) and name != ids.in_sample
    )
    sample = sample.with_columns(as_text(sample[ids.in_sample]))
    asked = [name for name in sample.columns if name != ids.in_sample]
    _check_one_id(test, sample, asked)
    tables = replace(tables, test=test, sample=sample)
    tables = with_labels(tables, ids.in_test, settings.target or asked)

    train_only = _train_only(tables.train, test, ids)
    layout = _layout(tables, ids, train_only, adapter, settings, described_metric, ask, find_metric)
    names = [target.name for target in layout.targets]
    labelled, truth = labelled_rows(layout.targets, tables.train)
    train = tables.train.filter(labelled)
    own_ids = training_ids(train, ids.in_test)
    train_ids = row_numbers(len(labelled)).filter(labelled) if own_ids is None else own_ids

    joined = join_others(tables.others, train, test, ids.in_test, [*names, *asked])
    shared = [n for n in train.columns if n in test.columns and n not in (*names, *train_only)]
    known = [*train.columns, *(column.name for column in joined.columns)]
    types = {column_named(n, known, "to give a type"): kind for n, kind in settings.types.items()}
    drop = {column_named(name, known, "to drop") for name in settings.drop}
    cells = [*(stacked(train[name], test[name]) for name in shared), *joined.columns]
    inputs = read_inputs(cells, train.height, ids.in_test, types, drop)
    if not inputs.columns:
        raise DataError(
            f"No column is left to learn from. Train has {listed(train.columns)}; test has "
            f"{listed(test.columns)}. Check that the files belong together, and the drop setting."
        )
    rows = pl.DataFrame([column.values for column in inputs.columns.values()])

    id_digests = [column_digest(id_key(each).alias("")) for each in (train_ids, sample[layout.id])]
    dataset = Dataset(
        train=rows[: train.height],
        test=rows[train.height :],
        truth=truth,
        train_ids=train_ids.alias(layout.id),
        sample=sample,
        layout=layout,
        fingerprint=fingerprint(
            inputs.digests, *([each] for each in id_digests), map(_digest, layout.targets, truth)
        ),
        types={
            name: "date" if kind.startswith("date") else kind
            for name, kind in types.items()
            if name in inputs.columns
        },
        read_as={name: column.kind for name, column in inputs.columns.items()},
        id_column=ids.in_test,
        joined=tuple(column.name for column in joined.columns if column.name in inputs.columns),
        split_column=_split_column(settings, rows[: train.height], train),
    )
    test_only = [n for n in test.columns if n not in (*train.columns, ids.in_test)]
    left_out = {
        "Only in train, so not features": [name for name in train_only if name not in names],
        "Only in test, so not features": [name for name in test_only if not is_unnamed(name)],
        "Files not used": [*tables.unused, *joined.unused],
    }
    notes = [
        _summary(dataset, ids),
        *_row_notes(labelled, ids.in_test if own_ids is None else None, train),
        *joined.notes,
        *inputs.notes,
        *(f"{title}: {listed(found, 8)}." for title, found in left_out.items() if found),
    ]
    return dataset, _decided(settings, adapter, dataset), notes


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


def _check_one_id(test: pl.DataFrame, sample: pl.DataFrame, asked: list[str]) -> None:
    for name, own in matched(asked, test.columns).items():
        if test[own].n_unique() > 1 and as_text(sample[name]).equals(as_text(test[own])):
            raise DataError(
                f"The sample copies the test column {own}, but should hold only one id and the "
                f"predictions. Remove {name} from the sample, or the answers from the test file."
            )


def _train_only(train: pl.DataFrame, test: pl.DataFrame, ids: Ids) -> list[str]:
    """Training columns that test lacks, or leaves empty as some hosts do with the target."""

    def is_empty(cells: pl.Series) -> bool:
        return all(is_missing_mark(as_text(part)).all() for part in (cells.head(20), cells))

    names = [name for name in train.columns if name != ids.in_test and not is_unnamed(name)]
    return [
        name
        for name in names
        if name not in test.columns or (is_empty(test[name]) and not is_empty(train[name]))
    ]


def _layout(
    tables: Tables,
    ids: Ids,
    train_only: list[str],
    adapter: Adapter,
    settings: Settings,
    described_metric: str | None,
    ask: Ask | None,
    find_metric: Callable[[str], Metric],
) -> Layout:
    train, sample = tables.train, tables.sample
    asked = [name for name in sample.columns if name != ids.in_sample]
    stated = settings.target or ((adapter.target,) if adapter.target else ())
    candidates = [name for name in train_only if not matched([name], [ids.in_sample])]
    name = settings.metric or adapter.metric or metric_from_description(described_metric or "")
    forms = find_metric(name).forms if name else ()
    matches = match_targets(train, candidates, asked, stated, ask, forms)
    if name is None:
        said = f"Kaggle calls it {described_metric!r}, which is not built in. "
        name = choose(
            f"{said if described_metric else ''}What is the competition's metric?",
            fitting_metrics(matches[0], train[matches[0].name], sample[asked[0]]),
            "Give --metric the one on the competition's Evaluation page, or your own file.py:name.",
            ask,
        )
    metric = find_metric(name)
    own_target = adapter.target is None or matched([adapter.target], [matches[0].name])
    positive = settings.positive or (adapter.positive if own_target else None)
    targets = tuple(
        describe_target(match, train[match.name], sample[match.columns[0]], metric, positive, ask)
        for match in matches
    )
    classes = sum(len(target.classes) for target in targets if not target.is_numeric)
    check_cells("Train and test", train.height + sample.height, classes, "classes")
    return Layout(tuple(sample.columns), ids.in_sample, targets, metric)


def _digest(target: Target, truth: np.ndarray) -> bytes:
    """The same whether a metric takes the labels as classes or as values."""
    if not target.classes:
        return column_digest(pl.Series(target.name, truth))
    keys = [labels.label_key(label) for label in target.classes]
    numeric = labels.are_numbers(keys)
    spelled = pl.Series(target.name, list(map(float, keys)) if numeric else keys)
    reversed_pair = len(keys) == 2 and keys != labels.ordered(keys)
    return column_digest(spelled.gather(truth)) + b"reversed" * reversed_pair


def _split_column(settings: Settings, typed: pl.DataFrame, train: pl.DataFrame) -> pl.Series | None:
    if settings.split_by is None:
        return None
    columns = list(dict.fromkeys([*train.columns, *typed.columns]))
    name = column_named(split_column_name(settings.split_by)[0], columns, "to split by")
    return typed[name] if name in typed.columns else infer(train[name]).values


def _decided(settings: Settings, adapter: Adapter, dataset: Dataset) -> Settings:
    """What the adapter says stays out, so that an edit of the adapter takes effect."""
    targets, metric = dataset.layout.targets, dataset.layout.metric.name
    decided: dict[str, Any] = {
        "metric": metric,
        "id": dataset.id_column,
        "target": tuple(target.name for target in targets),
    }
    pair = targets[0].classes
    matters = targets[0].form == "probability" or metric == "f1"
    if matters and len(targets) == 1 and len(pair) == 2 and not labels.are_numbers(pair):
        decided["positive"] = pair[1]
    ours = [name for name in decided if getattr(settings, name) or not getattr(adapter, name)]
    return replace(settings, **{name: decided[name] for name in ours})


def _row_notes(labelled: pl.Series, unfit_id: str | None, train: pl.DataFrame) -> Iterator[str]:
    if not labelled.all():
        yield f"{(~labelled).sum():,} training row(s) have no target and are left out."
    if unfit_id in train.columns:
        yield f"{unfit_id} repeats or is missing in train, whose rows are numbered from 0 instead."


def _summary(dataset: Dataset, ids: Ids) -> str:
    targets = dataset.layout.targets
    first = targets[0]
    last = first.classes[-1] if first.classes else ""
    form = _FORMS[first.form].format(count=len(first.classes), last=last)
    return (
        f"{dataset.train.height:,} training rows, {dataset.test.height:,} test rows, "
        f"{dataset.train.width:,} columns. Id: {ids.in_test or ids.how}. "
        f"Target{'s' * (len(targets) > 1)}: {listed(target.name for target in targets)} "
        f"({'each ' * (len(targets) > 1)}{form}). Metric: {dataset.layout.metric.name}."
    )
