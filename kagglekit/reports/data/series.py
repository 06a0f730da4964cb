"""A forecast's data: the total, some series, the seasons, and where the test set lies."""

from collections.abc import Iterator

import numpy as np

from kagglekit.contracts.series import Series
from kagglekit.data.dataset import Dataset
from kagglekit.data.layout import known
from kagglekit.data.series import Steps
from kagglekit.reports.drawing import plots
from kagglekit.reports.drawing.page import Finding, Section
from kagglekit.reports.drawing.panels import Picture
from kagglekit.reports.over_time import means, time_axis, times_of, totals
from kagglekit.validation.series import describe_forecast
from kagglekit.wording import shortened

_SHOWN = 4


def over_time(dataset: Dataset) -> Section:
    section = Section("Over time")
    train, test = dataset.train_series, dataset.series_of(dataset.test)
    if not (dataset.forecast and train and test):
        return section
    rows = np.flatnonzero(known(dataset.truth[0]) & (train.step >= 0))
    train, y = train.take(rows), dataset.truth[0][rows]
    name, time = shortened(dataset.layout.targets[0].name), time_axis(train, dataset.forecast.time)
    tested = times_of(test)[test.step >= 0]
    span, note = (tested.min(), tested.max()), "The test set lies in the shaded part."
    total = plots.in_time([(*totals(train, y), 0)], span)
    section.panels.append(Picture(f"Total {name}", total, time, [name], note=note, wide=True))
    if keys := list(dataset.forecast.keys):
        chosen = [np.flatnonzero(train.number == each) for each in _spread_by_size(train, y)]
        lines = [(*totals(train.take(each), y[each]), at) for at, each in enumerate(chosen)]
        labels = [dataset.train[keys].row(rows[each[0]]) for each in chosen]
        legend = [shortened(", ".join(map(str, label))) for label in labels]
        some = plots.in_time(lines, span)
        section.panels.append(Picture("Some series", some, time, [name], legend=legend, wide=True))
    section.panels += _seasons(dataset.forecast.steps, train, y, name)
    text = describe_forecast(dataset.forecast, dataset)
    section.findings.append(Finding("note", "forecast", text))
    return section


def _spread_by_size(series: Series, y: np.ndarray) -> np.ndarray:
    numbers, sizes = means(series.number, y)
    places = np.linspace(0.95, 0.2, _SHOWN) * len(numbers)
    return numbers[np.argsort(sizes)[np.unique(places.astype(int))[::-1]]]


def _seasons(steps: Steps, series: Series, y: np.ndarray, name: str) -> Iterator[Picture]:
    timeline = series.timeline
    for cycle in timeline.cycles:
        title = f"Over {steps.spelled(cycle)}"
        shape = plots.curves([(*means(series.step % cycle, y), 0)])
        yield Picture(title, shape, ["steps from the first training row"], [f"mean {name}"])
    if 0 < timeline.year <= series.step.max() + 1 and series.dates is not None:
        month = series.dates.astype("datetime64[M]").astype(int) % 12 + 1
        shape = plots.curves([(*means(month, y), 0)])
        yield Picture("Over the year", shape, ["month"], [f"mean {name}"])
