"""Where a regressor goes wrong: its residuals."""

import numpy as np

from kagglekit.reports.drawing import plots
from kagglekit.reports.drawing.page import Finding, Section
from kagglekit.reports.drawing.panels import Picture
from kagglekit.reports.levels import levels_of, sampled
from kagglekit.reports.run.outcome import TargetOutcome
from kagglekit.wording import amount, first_of

_DOTS = 5_000
# Of the residuals' spread: a smaller bias adds less than 1% to the squared error.
_BIASED = 0.1


def add_residuals(section: Section, outcome: TargetOutcome) -> None:
    metric, residuals = outcome.metric, outcome.residuals
    scale = f"log(1 + {outcome.name})" if metric.logarithmic else outcome.name
    predicted, shown = metric.to_training(outcome.answers), sampled(len(residuals), _DOTS)
    levels = levels_of(predicted, int(np.clip(len(residuals) / 40, 2, 20)))
    trend = levels.means(predicted), levels.means(residuals)
    note = "The line is their mean. Above 0, the Run predicts too little."
    note += first_of(len(shown), len(residuals), "randomly drawn rows")
    url = plots.residuals(predicted[shown], residuals[shown], trend)
    spread = plots.histogram(residuals)
    section.panels += [
        Picture("Residuals", url, [f"predicted {scale}"], ["true - predicted"], note=note),
        Picture("Spread of the residuals", spread, [f"true - predicted {scale}"], ["rows"]),
    ]
    half, most = map(amount, np.quantile(abs(outcome.truth - outcome.answers), [0.5, 0.9]))
    text = f"Half of the predictions are within {half} of the truth, and 90% within {most}."
    section.findings.append(Finding("note", "residuals", text))
    bias, noise = (
        np.average(residuals, weights=outcome.data.unit_weight(len(residuals))),
        residuals.std(),
    )
    # Under an absolute or a relative error, the best predictions' mean residual need not be 0.
    wants_mean = metric.objective == "squared" and not (metric.relative or metric.ranks_only)
    if wants_mean and abs(bias) > noise * max(_BIASED, 4 / len(residuals) ** 0.5):
        side = "low" if bias > 0 else "high"
        text = f"It predicts {scale} too {side}, by {amount(abs(bias))} on average."
        section.findings.append(Finding("check", "bias", text))
