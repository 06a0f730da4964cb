"""How the columns relate to each other, and the side tables to train and test."""

from collections.abc import Iterator

import numpy as np

from kagglekit.data.relations.plan import OWN_ROWS, Join
from kagglekit.data.relations.side_tables import SideTables
from kagglekit.errors import listed
from kagglekit.reports.correlation import correlations, ranks
from kagglekit.reports.data.survey import Survey
from kagglekit.reports.drawing.page import Finding, Section
from kagglekit.reports.drawing.panels import Heatmap, Listing
from kagglekit.reports.levels import numbers_of, sampled
from kagglekit.wording import counted, first_of, named

_DRAWN, _MEASURED, _ROWS = 16, 300, 20_000
_CLOSE = 0.9


def correlated(survey: Survey) -> Section:
    section = Section("Correlations")
    ordered = [each for each in survey.columns if each.kind in ("number", "date")]
    if len(columns := [each for each in ordered if each.distinct > 1][:_MEASURED]) < 2:
        return section
    rows = sampled(len(survey.rows), _ROWS)
    found = correlations(
        np.array([ranks(numbers_of(survey.train_sample(c))[rows]) for c in columns])
    )
    labels, drawn = [each.label for each in columns[:_DRAWN]], found[:_DRAWN, :_DRAWN]
    note = "Of numbers and dates, by rank. A missing value counts as a middling one."
    note += first_of(len(labels), len(ordered), "strongest")
    texts = [[f"{round(value, 2) + 0:.2f}" for value in row] for row in drawn]
    section.panels.append(
        Heatmap("Between the columns", labels, labels, abs(drawn), texts, note=note, wide=True)
    )
    sizes = abs(np.triu(found, 1))
    close = sorted(np.argwhere(sizes >= _CLOSE).tolist(), key=lambda pair: -sizes[*pair])
    if close:
        pairs = [f"{columns[a].label} and {columns[b].label} ({found[a, b]:.2f})" for a, b in close]
        pairs_say = counted(len(close), "pair of columns says", "pairs of columns say")
        text = f"{pairs_say} much the same: {listed(pairs, 3)}."
        names = dict.fromkeys(columns[place].name for pair in close for place in pair)
        section.findings.append(Finding("note", "correlated", text, list(names)))
    return section


def joins(sides: SideTables) -> Section:
    section = Section("Side tables")
    section.findings += [Finding("note", "join", note) for note in sides.notes]
    if rows := [row for join in sides.joins.steps for row in _join_rows(join, "train and test")]:
        header = ["Table", "Joined to", "On", "Gives"]
        section.panels.append(Listing("The joins found", header, rows, wide=True))
    return section


def _join_rows(join: Join, parent: str) -> Iterator[list[str]]:
    table = "train and test" if join.tables == (OWN_ROWS,) else named(join.tables)
    gives = f"{join.spelled_size}: {named(join.columns.values(), 2)}"
    yield [table, parent, join.spelled_keys, gives]
    for step in join.joins:
        yield from _join_rows(step, table)
