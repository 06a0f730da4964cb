"""Each column's type, gaps and distribution, in train and in test."""

from dataclasses import replace

import numpy as np

from kagglekit.reports.data.shift import both_sides
from kagglekit.reports.data.survey import Column, Survey
from kagglekit.reports.drawing.blocks import Block, Gallery, Outline
from kagglekit.reports.drawing.page import Section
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


def _card(column: Column, known: int) -> Block:
    if column.kind == "code":
        column = replace(column, kind="number", sample=column.sample.cast(column.train.dtype))
    note = f"{column.kind}, {counted(column.distinct, 'value')}"
    if any(column.gaps):
        note += f", missing {' / '.join(map(percent, column.gaps))}"
    if not is_ordered(column.sample) or column.sample.drop_nulls().n_unique() <= _LEVELS:
        return replace(both_sides(column, known, _LEVELS), note=note, legend=())
    numbers = numbers_of(column.sample)
    low, high = np.nanquantile(numbers, [_TAIL, 1 - _TAIL], method="nearest")
    if low == high:
        low, high = np.nanmin(numbers), np.nanmax(numbers)
    bins = int(np.clip(min(known, len(numbers) - known) ** 0.5, 8, _BINS))
    edges = np.linspace(low, high, bins + 1)
    if (np.nan_to_num(numbers) % 1 == 0).all():
        # Bins that hold now two whole numbers and now three would show a comb.
        step = np.ceil((high - low + 1) / _BINS)
        edges = low + step * np.arange((high - low) // step + 2)
    counts = [np.histogram(side.clip(low, high), edges)[0] for side in np.split(numbers, [known])]
    ends = spelled(np.array([low, high]), column.sample)
    return Outline(column.label, shares_of(np.array(counts)), ends, note=note)
