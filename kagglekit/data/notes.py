"""Sentences on what was read, so that a misreading shows."""

from collections.abc import Iterator

import numpy as np

from kagglekit.data.dataset import Dataset
from kagglekit.data.layout import known
from kagglekit.errors import listed
from kagglekit.wording import shortened

_FORMS = {
    "probabilities": "a probability for each of {count} classes",
    "probability": "the probability of {last}",
    "label": "one of {count} classes",
    "ordinal": "one of {count} ordered classes",
    "top-k": "the likeliest of {count} classes, best first",
    "value": "a number",
}
_MOST_TARGETS = 10
_MOST_CLASSES = 40


def summary(dataset: Dataset, id_description: str) -> str:
    targets = dataset.layout.targets
    first = targets[0]
    last = first.classes[-1] if first.classes else ""
    form = _FORMS[first.form].format(count=len(first.classes), last=last)
    names = listed(target.name for target in targets)
    asked = f"Targets: {names} (each {form})" if len(targets) > 1 else f"Target: {names} ({form})"
    return (
        f"{dataset.train.height:,} training rows, {dataset.test.height:,} test rows, "
        f"{dataset.train.width:,} columns. Id: {id_description}. {asked}. "
        f"Metric: {dataset.layout.metric.name}."
    )


def target_notes(dataset: Dataset) -> Iterator[str]:
    pairs = list(zip(dataset.layout.targets, dataset.truth, strict=True))
    for target, truth in [pair for pair in pairs if pair[0].classes][:_MOST_TARGETS]:
        counts = np.bincount(truth[known(truth)], minlength=len(target.classes))
        shown = (
            f"{shortened(label)} ({count:,})"
            for label, count in zip(target.classes, counts, strict=True)
        )
        yield f"Classes of {target.name}: {listed(shown, _MOST_CLASSES)}."
    gaps = [(target.name, known(truth).sum()) for target, truth in pairs if not known(truth).all()]
    if gaps:
        rows = listed((f"{name} ({count:,})" for name, count in gaps), _MOST_TARGETS)
        yield f"Targets with gaps are learnt and scored on the rows that have them: {rows}."
