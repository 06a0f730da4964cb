"""The charts that an adapter asks for."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from kagglekit.contracts.charts import Chart, MapChart, ProfileChart, ShareChart
from kagglekit.errors import DataError
from kagglekit.reports.data.survey import Survey
from kagglekit.reports.data.targets import target_by
from kagglekit.reports.drawing import plots
from kagglekit.reports.drawing.page import Section
from kagglekit.reports.drawing.panels import Gallery, Heatmap, Panel, Picture
from kagglekit.reports.levels import Levels, levels_of, numbers_of, shares_of
from kagglekit.wording import amount, counted, first_of

_BARS, _STEPS, _CLASSES, _MAPS = 20, 31, 40, 11
# Of the rows at each edge of a map, so that a few wrong places don't shrink it to a dot.
_CROPPED = 0.0005


def own_charts(survey: Survey, charts: Sequence[Chart]) -> Section:
    return Section("A closer look", [_drawn(survey, chart) for chart in charts])


def _drawn(survey: Survey, chart: Chart) -> Panel:
    if not isinstance(chart, Chart):
        raise DataError(
            f"The adapter's `plots` gave a {type(chart).__name__}. Return a list of ShareChart, "
            "ProfileChart or MapChart."
        )
    rows = len(survey.dataset.train_ids)
    for name, values in vars(chart).items():
        if name != "title" and not (isinstance(values, pl.Series) and len(values) == rows):
            raise DataError(
                f"In the adapter's chart {chart.title!r}, make `{name}` a polars Series with a "
                f"value for each of the {rows:,} training rows."
            )
    match chart:
        case ShareChart(title, by):
            return target_by(survey, title, levels_of(by, _BARS), 0)
        case ProfileChart(title, by):
            return _profile(title, survey.classes(0), levels_of(by, _STEPS))
        case MapChart(title, longitude, latitude):
            if not (longitude.dtype.is_numeric() and latitude.dtype.is_numeric()):
                raise DataError(f"The coordinates of the adapter's map {title!r} must be numbers.")
            return _maps(title, survey.classes(0), numbers_of(longitude), numbers_of(latitude))


def _profile(title: str, classes: Levels, levels: Levels) -> Heatmap:
    counts = classes.crossed(levels)
    shown = np.argsort(-classes.counts, kind="stable")[:_CLASSES]
    shares = shares_of(np.vstack([counts.sum(axis=0), counts[shown]]))
    lifted = shares - shares.min(axis=1, keepdims=True)
    return Heatmap(
        title,
        ["(all)", *(classes.names[each] for each in shown)],
        levels.names,
        lifted / lifted.max(axis=1, keepdims=True).clip(1e-9),
        [[f"{100 * share:.0f}" for share in row] for row in shares],
        note="Percent of each class's rows; shaded from that class's lowest to its highest."
        + first_of(len(shown), len(counts), "commonest classes"),
        wide=True,
    )


def _maps(title: str, classes: Levels, x: np.ndarray, y: np.ndarray) -> Gallery:
    if not (placed := ~np.isnan(x + y)).any():
        return Gallery(title, [], note="No row has both coordinates.")
    (west, east), (south, north) = box = np.quantile(
        [x[placed], y[placed]], [_CROPPED, 1 - _CROPPED], axis=1
    ).T
    width = (east - west) * np.cos(np.radians(south + north) / 2)
    height = np.clip((north - south) / (width or 1), 0.3, 2)
    across = np.clip(placed.sum() ** 0.5 / 2, 20, 130)
    cells = int(across * height), int(across)

    def drawn(name: str, rows: np.ndarray) -> Picture:
        counts = np.histogram2d(y[rows], x[rows], cells, box[::-1])[0]
        return Picture(name, plots.density(counts), note=counted(int(counts.sum()), "row"))

    shown = np.argsort(-classes.counts, kind="stable")[:_MAPS]
    maps = [drawn(classes.names[each], placed & (classes.codes == each)) for each in shown]
    note = (
        f"Brighter is more rows, on each map's own logarithmic scale. Longitude {amount(west)} to "
        f"{amount(east)}, latitude {amount(south)} to {amount(north)}."
    ) + first_of(len(shown), len(classes.names), "commonest classes")
    return Gallery(title, [drawn("(all)", placed), *maps], note=note, wide=True)
