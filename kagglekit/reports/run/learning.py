"""What the models behind a Run learnt, and from which columns."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from kagglekit.reports.drawing import plots
from kagglekit.reports.drawing.blocks import COLOURS, Bars, Picture
from kagglekit.reports.drawing.page import Finding, Section
from kagglekit.reports.run.outcome import Outcome
from kagglekit.reports.strength import codes_of
from kagglekit.runs.run import Run
from kagglekit.runs.store import RunStore
from kagglekit.storage.records import intact
from kagglekit.wording import first_of, named, percent, shortened

_FEATURES, _MODELS, _FITS = 20, 4, 35


@dataclass(frozen=True)
class _Source:
    run: Run
    weight: float
    insight: dict[str, Any]


def learning(store: RunStore, run: Run, outcome: Outcome) -> Section:
    section = Section("The model")
    if run.kind == "blend":
        _add_weights(section, store, run)
    sources = sorted(_sources(store, run, 1), key=lambda source: -source.weight)
    if telling := [each for each in sources if any(each.insight["importance"].values())]:
        _add_importance(section, telling, run)
    else:
        section.note += f" {run.label} gives no feature importance."
        _add_followed(section, outcome)
    drawn = [each for each in sources if any(fit["curves"] for fit in each.insight["fits"])]
    section.blocks += map(_curves, drawn[:_MODELS])
    section.note += first_of(_MODELS, len(drawn), "weightiest members' curves")
    if not drawn:
        section.note += " There are no learning curves."
    return section


def _sources(store: RunStore, run: Run, weight: float) -> Iterator[_Source]:
    """The fitted models at the bottom of a blend or a search. An import has none."""
    for member, share in run.members.items():
        yield from _sources(store, store.read(member), weight * abs(share))
    if run.kind in ("model", "trial"):
        path = store.folder(run.id) / "insight.json"
        with intact(path, "Remove this Run and train it again."):
            insight = json.loads(path.read_bytes())
        yield _Source(run, weight, insight)


def _add_weights(section: Section, store: RunStore, run: Run) -> None:
    names, weights = [store.read(each).label for each in run.members], list(run.members.values())
    texts = [f"{weight:.3f}" for weight in weights]
    note = f"By {run.params['method']}, as used for the test rows."
    section.blocks.append(Bars("Blend weights", names, np.array(weights), texts, note=note))
    parts = [f"{name} ({text})" for name, text in zip(names, texts, strict=True)]
    section.findings.append(Finding("note", "weights", f"The blend is made of {named(parts, 3)}."))


def _add_importance(section: Section, telling: list[_Source], run: Run) -> None:
    shares: Counter[str] = Counter()
    for source in telling:
        shares.update({k: v * source.weight for k, v in source.insight["importance"].items()})
    names, values = zip(*(+shares).most_common(_FEATURES), strict=True)
    texts = [percent(value / shares.total()) for value in values]
    note = "As the model itself measures it, averaged over the fits."
    if run.members:
        note = f"From {named((each.run.label for each in telling), 3)}, by weight."
    note += first_of(len(names), len(shares), "largest")
    labels = list(map(shortened, names))
    section.blocks.append(Bars("Feature importance", labels, np.array(values), texts, note=note))
    parts = [f"{label} ({text})" for label, text in zip(labels[:3], texts, strict=False)]
    text = f"It leans most on {', '.join(parts)}."
    section.findings.append(Finding("note", "importance", text))


def _add_followed(section: Section, outcome: Outcome) -> None:
    shares = outcome.explaining(outcome.predictions, codes_of)
    if names := [name for name, share in shares.items() if share >= 0.001][:_FEATURES]:
        values = np.array([shares[name] for name in names])
        note = (
            f"The share of the variance in its predictions of {outcome.name} that each column "
            "explains by itself. Free text is not measured."
        )
        labels, texts = [*map(shortened, names)], [*map(percent, values)]
        section.blocks.append(Bars("What the predictions follow", labels, values, texts, note=note))


def _curves(source: _Source) -> Picture:
    fits = [fit["curves"] for fit in source.insight["fits"][:_FITS]]
    names = list(dict.fromkeys(name for fit in fits for name in fit))[: len(COLOURS)]
    lines = [
        (np.arange(1, len(fit[name]) + 1), np.array(fit[name], float), colour)
        for fit in fits
        for colour, name in enumerate(names)
        if name in fit
    ]
    note = f"{source.run.label}: a line for each fit."
    note += first_of(len(fits), len(source.insight["fits"]), "first")
    address = plots.curves(lines)
    return Picture(
        "Learning curves", address, ["epoch or round"], ["loss"], note=note, legend=names
    )
