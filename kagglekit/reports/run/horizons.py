"""A forecast against the truth from each origin, and its error by horizon."""

import numpy as np

from kagglekit.reports.drawing import plots
from kagglekit.reports.drawing.page import Section
from kagglekit.reports.drawing.panels import COLOURS, Picture
from kagglekit.reports.over_time import means, time_axis, totals
from kagglekit.reports.run.outcome import TargetOutcome

_GREY = len(COLOURS) - 1


def add_horizons(section: Section, outcome: TargetOutcome) -> None:
    dataset, folds = outcome.problem.dataset, outcome.problem.folds
    if not (dataset.forecast and (series := dataset.train_series)):
        return
    scored, fold = series.take(outcome.rows), folds.fold[outcome.rows]
    lines, horizon = [(*totals(scored, outcome.truth), _GREY)], np.zeros(len(fold), int)
    for number in np.unique(fold):
        own = fold == number
        lines.append((*totals(scored.take(own), outcome.answers[own]), number % _GREY))
        horizon[own] = scored.step[own] - series.step[folds.training(number)].max()
    note = "Totals over all series. Grey is the truth, and each colour one fold's forecast."
    axes = time_axis(series, dataset.forecast.time), [outcome.name]
    errors = plots.curves([(*means(horizon, outcome.cost.rows), 0)])
    section.panels += [
        Picture("Error by horizon", errors, ["steps ahead"], [f"mean {outcome.cost.name}"]),
        Picture("Forecast and truth", plots.in_time(lines), *axes, note=note, wide=True),
    ]
