"""The classes and rows that cost most."""

import numpy as np

from kagglekit.metrics.formulas import row_log_loss
from kagglekit.reports.drawing.blocks import Bars, Listing
from kagglekit.reports.drawing.page import Finding, Section
from kagglekit.reports.levels import shares_of
from kagglekit.reports.run.outcome import Outcome
from kagglekit.reports.wording import amount, counted, first_of, percent, shortened

_CLASSES, _ROWS, _COLUMNS = 15, 10, 4


def add_costs(section: Section, outcome: Outcome, telling: list[str]) -> None:
    """The rows are listed with the first few of the `telling` columns."""
    cost = outcome.cost
    if not cost.rows.any():
        return
    shares = cost.rows / cost.rows.sum()
    # Under AUC each misordered pair has a row of either class, so both cost the same.
    if outcome.classes and not (outcome.metric.ranks_only and len(outcome.classes) == 2):
        _add_classes(section, outcome, shares)
    keys = [cost.rows]
    if not outcome.target.is_numeric:
        keys.insert(0, row_log_loss(outcome.truth, outcome.predictions))
    worst = np.lexsort(keys)[::-1][: min(_ROWS, np.count_nonzero(shares))]
    section.blocks.append(_rows(outcome, worst, shares, telling[:_COLUMNS]))
    few = max(len(shares) // 100, 1)
    if (share := np.partition(shares, -few)[-few:].sum()) > 0.2 and len(shares) >= 500:
        text = (
            f"The worst 1% of the rows ({counted(few, 'row')}) carry {percent(share)} of the "
            f"{cost.name}. Look at them for wrong labels, or for something that no column shows."
        )
        section.findings.append(Finding("check", "costly-rows", text))


def _add_classes(section: Section, outcome: Outcome, shares: np.ndarray) -> None:
    names, name = outcome.classes, outcome.cost.name
    both = np.column_stack(
        [np.bincount(outcome.truth, shares, len(names)), shares_of(outcome.actual.counts)]
    )
    order = np.argsort(-both[:, 0], kind="stable")[:_CLASSES]
    section.blocks.append(
        Bars(
            "The classes that cost most",
            [names[each] for each in order],
            both[order],
            [" / ".join(map(percent, pair)) for pair in both[order]],
            note="By true class." + first_of(len(order), len(names), "costliest"),
            legend=[f"share of the {name}", "share of the rows"],
        )
    )
    costs, rows = map(percent, both[order[0]])
    costliest = f"{outcome.name} = {names[order[0]]}"
    text = f"{costliest} costs most: {costs} of the {name}, from {rows} of the rows."
    section.findings.append(Finding("note", "costly-classes", text))


def _rows(outcome: Outcome, worst: np.ndarray, shares: np.ndarray, columns: list[str]) -> Listing:
    dataset, classes, rows = outcome.ground.dataset, outcome.classes, []
    for place in worst:
        row, truth = int(outcome.rows[place]), outcome.truth[place]
        if classes:
            verdict = [classes[truth], classes[outcome.chosen.codes[place]]]
        else:
            verdict = [amount(truth), amount(outcome.answers[place])]
        if not outcome.target.is_numeric:
            verdict[0] += f" (given {outcome.predictions[place, truth]:.2g})"
        cells = [dataset.train[name][row] for name in columns]
        values = [
            "" if cell is None else amount(cell) if isinstance(cell, float) else shortened(cell)
            for cell in cells
        ]
        rows.append([shortened(dataset.train_ids[row]), *verdict, percent(shares[place]), *values])
    header = [dataset.layout.id, f"True {outcome.name}", "Predicted", "Cost", *columns]
    note = (
        f"Cost is the row's share of the {outcome.cost.name}. Where train has no id, rows are "
        "numbered from 0."
    )
    return Listing(
        "The rows that cost most", list(map(shortened, header)), rows, note=note, wide=True
    )
