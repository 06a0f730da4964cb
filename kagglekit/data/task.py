"""What is to be predicted, and under which metric: the layout, from train and the sample."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import polars as pl

from kagglekit.contracts.adapter import Adapter
from kagglekit.data.labels import MAX_CLASSES, tidied
from kagglekit.data.layout import KEY_MARK, Layout
from kagglekit.data.one_hot import as_labels, class_name, one_hot_columns
from kagglekit.data.questions import Ask, choose, column_named
from kagglekit.data.settings import Settings
from kagglekit.data.targets import describe_target, fitting_metrics, match_targets
from kagglekit.io.headers import matched
from kagglekit.io.limits import check_cells
from kagglekit.io.numbers import is_missing_mark
from kagglekit.io.tables import as_text
from kagglekit.metrics.descriptions import metric_from_description
from kagglekit.metrics.metric import Metric


@dataclass(frozen=True)
class FoundTargets:
    """The layout, and the labels behind it."""

    layout: Layout
    labels: pl.DataFrame
    """A column for each target, with a row for each of train's."""
    sources: tuple[str, ...]
    """The training columns that the labels come from."""
    notes: list[str]


def find_targets(
    train: pl.DataFrame,
    sample: pl.DataFrame,
    keys: tuple[str, ...],
    train_only: Sequence[str],
    adapter: Adapter,
    settings: Settings,
    described_metric: str | None,
    ask: Ask | None,
    find_metric: Callable[[str], Metric],
) -> FoundTargets:
    """`keys` are the sample's columns that name a row."""
    asked = sample.drop(keys)
    said = stated_targets(settings, adapter)
    stated = [column_named(name, train.columns, "in train to be the target") for name in said]
    candidates = [name for name in train_only if not matched([name], keys)]
    name = settings.metric or adapter.metric
    name = name or metric_from_description(described_metric or "", asked.to_series().head(100))
    forms = find_metric(name).forms if name else ()

    possible = stated or [*candidates, *matched(asked.columns, train.columns).values()]
    named = _named_labels(asked)
    tidy = {each: tidied(train[each], named) for each in possible}
    labels = train.with_columns(cells for cells, _ in tidy.values())
    if one_hot := one_hot_columns(labels, stated or candidates, asked, forms):
        stated = [class_name(one_hot, train.columns)]
        labels = as_labels(labels[one_hot]).to_frame(stated[0])
    matches = match_targets(labels, candidates, asked.columns, stated, ask, forms)
    if name is None:
        theirs = f"Kaggle calls it {described_metric!r}, which is not built in. "
        name = choose(
            f"{theirs if described_metric else ''}What is the competition's metric?",
            fitting_metrics(matches[0], labels[matches[0].name], asked.to_series()),
            "Give --metric the one on the competition's Evaluation page, or your own file.py:name.",
            ask,
        )
        if one_hot:
            # The metric decides whether these columns are one class or several targets.
            chosen = replace(settings, metric=name)
            return find_targets(
                train, sample, keys, train_only, adapter, chosen, None, ask, find_metric
            )
    metric = find_metric(name)
    own_target = adapter.target is None or matched([adapter.target], [matches[0].name])
    positive = settings.positive or (adapter.positive if own_target else None)
    targets = tuple(
        describe_target(match, labels[match.name], sample[match.columns[0]], metric, positive, ask)
        for match in matches
    )
    classes = sum(len(target.classes) for target in targets if not target.is_numeric)
    check_cells("Train and test", train.height + sample.height, classes, "classes")
    layout = Layout(
        tuple(sample.columns), KEY_MARK.join(keys), targets, metric, keys if len(keys) > 1 else ()
    )
    names = [target.name for target in targets]
    notes = [note for each in targets if each.classes for note in tidy.get(each.name, ("", []))[1]]
    if one_hot:
        notes.append(f"Each training row has a 1 in one of {len(one_hot)} columns: its class.")
    return FoundTargets(layout, labels[names], tuple(one_hot or names), notes)


def stated_targets(settings: Settings, adapter: Adapter) -> tuple[str, ...]:
    return settings.target or ((adapter.target,) if adapter.target else ())


def _named_labels(asked: pl.DataFrame) -> set[str]:
    """What the sample says of the classes. One mark such as NA in every row says nothing."""
    if asked.width > 1:
        return set(asked.columns)
    values = as_text(asked.to_series()).drop_nulls().unique(maintain_order=True).head(MAX_CLASSES)
    return set(values if len(values) > 1 else values.filter(~is_missing_mark(values)))
