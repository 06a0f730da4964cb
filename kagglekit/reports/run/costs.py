"""The classes, kinds of row and single rows that cost most."""

import numpy as np

from kagglekit.metrics.formulas import row_log_loss
from kagglekit.reports.drawing.page import Finding, Section
from kagglekit.reports.drawing.panels import Bars, Listing
from kagglekit.reports.levels import Levels, levels_of, shares_of
from kagglekit.reports.run.outcome import TargetOutcome
from kagglekit.wording import amount, counted, first_of, percent, shortened

_CLASSES, _LEVELS, _ROWS, _COLUMNS = 15, 10, 10, 4
_WORTH_TELLING = 0.02
_NOTABLE_SHARE = 0.25


def add_costs(section: Section, outcome: TargetOutcome) -> None:
    cost = outcome.cost
    if not cost.rows.any():
        return
    shares = cost.rows / cost.rows.sum()
    # Under AUC each misordered pair has a row of either class, so both cost the same.
    if outcome.classes and not (outcome.metric.ranks_only and len(outcome.classes) == 2):
        _add_classes(section, outcome, shares)
    explains = outcome.explaining(cost.rows, lambda values: levels_of(values, _LEVELS).codes)
    columns = list(explains)[:_COLUMNS]
    if explains[columns[0]] > _WORTH_TELLING:
        _add_column(section, outcome, shares, columns[0])
    section.panels.append(_rows(outcome, columns))
    # Where each row is simply right or wrong, few wrong ones only mean a good score.
    if (few := len(shares) // 100) >= 5 and outcome.target.form in ("value", "probabilities"):
        share = np.partition(shares, -few)[-few:].sum()
        text = (
            f"The worst 1% of the rows ({counted(few, 'row')}) carry {percent(share)} of the "
            f"{cost.name}. Look at them for wrong labels, or for something that no column shows."
        )
        if share > _NOTABLE_SHARE:
            section.findings.append(Finding("check", "costly-rows", text))


def _add_classes(section: Section, outcome: TargetOutcome, shares: np.ndarray) -> None:
    names, both = outcome.classes, _costs_and_rows(outcome.actual, shares)
    order = np.argsort(-both[:, 0], kind="stable")[:_CLASSES]
    note = "By true class." + first_of(len(order), len(names), "costliest")
    labels = [names[each] for each in order]
    section.panels.append(_bars("The classes that cost most", labels, both[order], outcome, note))
    text = f"{outcome.name} = {labels[0]} costs most: {_in_words(both[order[0]], outcome)}."
    if (costly := _costliest(both)) is not None and costly != order[0]:
        text += f" {names[costly]} costs most beyond its size: {_in_words(both[costly], outcome)}."
    section.findings.append(Finding("note", "costly-classes", text))


def _add_column(section: Section, outcome: TargetOutcome, shares: np.ndarray, name: str) -> None:
    levels = levels_of(outcome.problem.dataset.train[name].alias("").gather(outcome.rows), _LEVELS)
    both, label = _costs_and_rows(levels, shares), shortened(name)
    note = "The column that best tells cheap rows from costly ones."
    section.panels.append(_bars(f"Cost by {label}", levels.names, both, outcome, note))
    # Capped, so that a few huge errors don't give their whole level a bad name.
    capped = np.minimum(shares, np.quantile(shares[shares > 0], 0.98))
    if (worst := _costliest(_costs_and_rows(levels, capped / capped.sum()))) is not None:
        text = f"Errors gather where {label} is {levels.names[worst]}: "
        text += f"{_in_words(both[worst], outcome)}."
        section.findings.append(Finding("note", "costly-level", text, [name]))


def _costs_and_rows(levels: Levels, shares: np.ndarray) -> np.ndarray:
    """For each level, its share of the cost and its share of the rows."""
    return np.column_stack([levels.means(shares) * levels.counts, shares_of(levels.counts)])


def _costliest(both: np.ndarray) -> int | None:
    """The level whose share of the cost most exceeds its share of the rows, if clearly."""
    place = int((both[:, 0] - both[:, 1]).argmax())
    return place if both[place, 0] > (1 + _NOTABLE_SHARE) * both[place, 1] else None


def _bars(
    title: str, labels: list[str], both: np.ndarray, outcome: TargetOutcome, note: str
) -> Bars:
    texts = [" / ".join(map(percent, pair)) for pair in both]
    legend = [f"share of the {outcome.cost.name}", "share of the rows"]
    return Bars(title, labels, both, texts, note=note, legend=legend)


def _in_words(both: np.ndarray, outcome: TargetOutcome) -> str:
    return f"{percent(both[0])} of the {outcome.cost.name}, from {percent(both[1])} of the rows"


def _rows(outcome: TargetOutcome, columns: list[str]) -> Listing:
    dataset, classes, costs = outcome.problem.dataset, outcome.classes, outcome.cost.rows
    columns = [name for name in columns if name != dataset.id_column]
    # Among equally wrong answers, the surest come first.
    sure = [] if outcome.target.is_numeric else [row_log_loss(outcome.truth, outcome.predictions)]
    # Under a metric of order no class is chosen.
    shown = 1 if classes and outcome.metric.ranks_only else 2
    rows = []
    for place in np.lexsort([*sure, costs])[::-1][: min(_ROWS, np.count_nonzero(costs))]:
        row, truth = int(outcome.rows[place]), outcome.truth[place]
        if classes:
            verdict = [classes[truth], classes[outcome.chosen.codes[place]]]
        else:
            verdict = [amount(truth), amount(outcome.answers[place])]
        if sure:
            verdict[0] += f" (p = {outcome.predictions[place, truth]:.2g})"
        times = f"{costs[place] / costs.mean():,.1f}"
        cells = [_cell(dataset.train[name][row]) for name in columns]
        rows.append([shortened(dataset.train_ids[row]), *verdict[:shown], times, *cells])
    header = [dataset.layout.id, *[f"True {outcome.name}", "Predicted"][:shown], "Cost", *columns]
    note = (
        f"Cost is in {outcome.cost.name}, where the average row has 1. If train has no id, its "
        "rows are numbered from 0."
    )
    return Listing("The rows that cost most", [*map(shortened, header)], rows, note=note, wide=True)


def _cell(value: object) -> str:
    if value is None:
        return "(missing)"
    return amount(value) if isinstance(value, float) else shortened(value)
