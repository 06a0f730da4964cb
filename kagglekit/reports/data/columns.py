"""Each column's type, gaps and distribution, in train and in test."""

from dataclasses import replace

import numpy as np

from kagglekit.reports.data.shift import both_sides
from kagglekit.reports.data.survey import Survey, SurveyedColumn
from kagglekit.reports.drawing.page import Section
from kagglekit.reports.drawing.panels import Gallery, Histograms, Panel
from kagglekit.reports.levels import is_ordered, numbers_of, shares_of, spelled
from kagglekit.wording import counted, first_of, percent

_COLUMNS, _LEVELS, _BINS = 120, 5, 30
_TAIL = 0.005


def columns(survey: Survey) -> Section:
    cards = [_card(column, len(survey.rows)) for column in survey.columns[:_COLUMNS]]
    note = f"The strongest first. A histogram's end bars include the outermost {percent(_TAIL)}."
    note += first_of(len(cards), len(survey.columns), "strongest")
    gallery = Gallery("Distributions", cards, note=note, legend=["train", "test"], wide=True)
    return Section("The columns", [gallery])


def _card(column: SurveyedColumn, train_rows: int) -> Panel:
    if column.kind == "code":
        column = replace(column, kind="number", sample=column.sample.cast(column.train.dtype))
    note = f"{column.kind}, {counted(column.distinct, 'value')}"
    if any(column.missing):
        note += f", missing {' / '.join(map(percent, column.missing))}"
    if not is_ordered(column.sample) or column.sample.drop_nulls().n_unique() <= _LEVELS:
        return replace(both_sides(column, train_rows, _LEVELS), note=note, legend=())
    numbers = numbers_of(column.sample)
    low, high = np.nanquantile(numbers, [_TAIL, 1 - _TAIL], method="nearest")
    if low == high:
        low, high = np.nanmin(numbers), np.nanmax(numbers)
    bins = int(np.clip(min(train_rows, len(numbers) - train_rows) ** 0.5, 8, _BINS))
    edges = np.linspace(low, high, bins + 1)
    if (np.nan_to_num(numbers) % 1 == 0).all():
        # Each bin gets as many whole numbers, or the bars would alternate in height.
        step = np.ceil((high - low + 1) / _BINS)
        edges = low + step * np.arange((high - low) // step + 2)
    counts = [
        np.histogram(side.clip(low, high), edges)[0] for side in np.split(numbers, [train_rows])
    ]
    ends = spelled(np.array([low, high]), column.sample)
    return Histograms(column.label, shares_of(np.array(counts)), ends, note=note)
