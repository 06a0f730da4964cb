"""How a Run's predictions correlate with the other Runs'. Unlike Runs make the better blend."""

from collections.abc import Sequence

import numpy as np

from kagglekit.reports.correlation import correlations, ranks
from kagglekit.reports.drawing.page import Finding, Section
from kagglekit.reports.drawing.panels import Heatmap
from kagglekit.reports.levels import sampled
from kagglekit.runs.problem import Problem
from kagglekit.runs.run import Run
from kagglekit.runs.store import RunStore
from kagglekit.wording import first_of

_RUNS, _CELLS = 10, 200_000


def add_likeness(section: Section, problem: Problem, run: Run, rivals: Sequence[Run]) -> None:
    """`rivals` come best first."""
    if not rivals:
        return
    store = RunStore(problem.home)
    shown = [run, *sorted(rivals, key=lambda each: each.id not in run.members)[: _RUNS - 1]]
    rows = problem.folds.covered(min(each.covered for each in shown))
    width = sum(each[:1].size for each in store.predictions(run, "oof"))
    rows = rows[sampled(len(rows), max(1_000, _CELLS // width))]
    metric = problem.dataset.layout.metric
    by_rank = metric.ranks_only
    scale = ranks if by_rank else metric.to_training
    flat = []
    for each in shown:
        targets = [oof[rows].reshape(len(rows), -1) for oof in store.predictions(each, "oof")]
        columns = [scale(column.astype(float)) for target in targets for column in target.T]
        # Without their means, or all Runs would agree on which classes are common.
        flat.append(np.concatenate([column - column.mean() for column in columns]))
    found = correlations(np.array(flat))
    note = f"Out of fold, {'by rank' if by_rank else 'by value'}. A good Run that correlates less "
    note += "adds more to a blend." + first_of(len(shown), len(rivals) + 1, "foremost")
    places = [str(place) for place in range(1, len(shown) + 1)]
    section.panels.append(
        Heatmap(
            "How the Runs' predictions correlate",
            [f"{each.label} ({place})" for place, each in zip(places, shown, strict=True)],
            places,
            (found - found.min()) / (np.ptp(found) or 1),
            [[f"{value:.3f}" for value in row] for row in found],
            note=note,
            wide=len(shown) > 4,
        )
    )
    least = 1 + int(found[0, 1:].argmin())
    text = f"Its predictions correlate least with those of {shown[least].label}: "
    section.findings.append(Finding("note", "correlation", f"{text}{found[0, least]:.3f}."))
