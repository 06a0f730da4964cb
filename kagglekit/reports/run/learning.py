"""What the models behind a Run learnt, and from which columns."""

import numpy as np

from kagglekit.reports.drawing import plots
from kagglekit.reports.drawing.page import Finding, Section
from kagglekit.reports.drawing.panels import COLOURS, Bars, Picture
from kagglekit.reports.run.outcome import TargetOutcome
from kagglekit.reports.strength import level_codes
from kagglekit.runs.contents import insight_of, models_behind
from kagglekit.runs.store import RunStore
from kagglekit.training.inspection.details import Details
from kagglekit.wording import first_of, named, percent, shortened

_FEATURES, _MODELS, _FITS = 20, 4, 35


def learning(store: RunStore, details: Details, outcome: TargetOutcome) -> Section:
    section, run = Section("The model"), details.run
    if run.kind == "blend":
        _add_weights(section, details)
    if any(each.importance for each in details.features):
        _add_importance(section, details)
    else:
        section.note += f" {run.label} gives no feature importance."
        _add_followed(section, outcome)
    models = [model for model, _ in sorted(models_behind(store, run), key=lambda pair: -pair[1])]
    curves = {
        each.label: [fit["curves"] for fit in insight_of(store, each)["fits"]] for each in models
    }
    drawn = [(label, fits) for label, fits in curves.items() if any(fits)]
    section.panels += [_curves(*each) for each in drawn[:_MODELS]]
    section.note += first_of(_MODELS, len(drawn), "weightiest members' curves")
    if not drawn:
        section.note += " There are no learning curves."
    return section


def _add_weights(section: Section, details: Details) -> None:
    names = [member.label for member, _ in details.members]
    weights = [weight for _, weight in details.members]
    texts = [f"{weight:.3f}" for weight in weights]
    note = f"By {details.run.params['method']}, as used for the test rows."
    section.panels.append(Bars("Blend weights", names, np.array(weights), texts, note=note))
    parts = [f"{name} ({text})" for name, text in zip(names, texts, strict=True)]
    section.findings.append(Finding("note", "weights", f"The blend is made of {named(parts, 3)}."))


def _add_importance(section: Section, details: Details) -> None:
    shown = [each for each in details.features if each.importance][:_FEATURES]
    labels, values = [shortened(each.name) for each in shown], [each.importance for each in shown]
    note = "As the model itself measures it, averaged over the fits."
    if details.members:
        note = "As the members measure it, by their weights."
    note += first_of(len(shown), len(details.features), "largest")
    texts = list(map(percent, shares := np.array(values, float)))
    section.panels.append(Bars("Feature importance", labels, shares, texts, note=note))
    parts = [f"{label} ({text})" for label, text in zip(labels[:3], texts, strict=False)]
    text = f"It leans most on {', '.join(parts)}."
    section.findings.append(Finding("note", "importance", text))


def _add_followed(section: Section, outcome: TargetOutcome) -> None:
    shares = outcome.explaining(outcome.predictions, level_codes)
    if names := [name for name, share in shares.items() if share >= 0.001][:_FEATURES]:
        values = np.array([shares[name] for name in names])
        note = (
            f"The share of the variance in its predictions of {outcome.name} that each column "
            "explains by itself. Free text is not measured."
        )
        labels, texts = [*map(shortened, names)], [*map(percent, values)]
        section.panels.append(Bars("What the predictions follow", labels, values, texts, note=note))


def _curves(label: str, all_fits: list[dict[str, list[float]]]) -> Picture:
    fits = all_fits[:_FITS]
    names = list(dict.fromkeys(name for fit in fits for name in fit))[: len(COLOURS)]
    lines = [
        (np.arange(1, len(fit[name]) + 1), np.array(fit[name], float), colour)
        for fit in fits
        for colour, name in enumerate(names)
        if name in fit
    ]
    note = f"{label}: a line for each fit."
    note += first_of(len(fits), len(all_fits), "first")
    url = plots.curves(lines)
    return Picture("Learning curves", url, ["epoch or round"], ["loss"], note=note, legend=names)
