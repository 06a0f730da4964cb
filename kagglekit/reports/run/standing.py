"""A Run's score beside `prior`, the other Runs and the public leaderboard."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from kagglekit.reports.drawing import plots
from kagglekit.reports.drawing.page import Finding, Section
from kagglekit.reports.drawing.panels import Dots, Listing, Picture
from kagglekit.runs.ranking import TOO_GOOD, compare, margin, too_good
from kagglekit.runs.run import Run
from kagglekit.wording import beside, counted, number, percent, with_margin

_RUNS, _DRAWN_RIVALS = 10, 3
# In standard deviations of a fold's own resampled scores.
_ODD_FOLD = 4


def scores(
    run: Run, peers: Sequence[Run], contenders: Sequence[Run], rivals: Sequence[Run]
) -> Section:
    """`rivals` are the other contenders that learnt anything."""
    section = Section("The score", [_by_fold(run, rivals)], [*_verdicts(run, peers, contenders)])
    others = [each for each in contenders if each.id != run.id][: _RUNS - 1]
    if others:
        rows = [_table_row(each, run) for each in peers if each.id == run.id or each in others]
        header = ["Run", run.metric, "Against this Run"]
        section.panels.append(Listing("Other Runs", header, rows, note="The best first."))
    return section


def public(run: Run, peers: Sequence[Run]) -> Section:
    section = Section("Local against public")
    if not (sent := [each for each in peers if each.public_score is not None]):
        return section
    local, shown = np.array([(each.local_score, each.public_score) for each in sent]).T
    rows = [
        [each.label, number(mine), number(theirs), beside(theirs - mine, mine)]
        for each, mine, theirs in zip(sent, local, shown, strict=True)
    ]
    note = "A point for each Run that Kaggle scored. On the dashed line the two agree."
    url = plots.against_diagonal(local, shown)
    section.panels += [
        Picture(run.metric, url, ["local score"], ["public score"], note=note),
        Listing("Submitted Runs", ["Run", "Local", "Public", "Public - local"], rows),
    ]
    if run.public_score is not None:
        gap = run.public_score - run.local_score
        side = "worse" if run.gain(gap) < 0 else "better"
        text = f"The public score is {beside(abs(gap), run.local_score)} {side} than the local one."
        section.findings.append(Finding("note", "public", text))
    pairs = combinations(range(len(sent)), 2)
    if agreed := [
        (local[a] - local[b]) * (shown[a] - shown[b]) > 0
        for a, b in pairs
        if compare(sent[a], sent[b]).better
    ]:
        text = (
            f"The public score agrees on {sum(agreed)} of the {counted(len(agreed), 'pair')} of "
            "submitted Runs that the local score tells apart."
        )
        section.findings.append(Finding("note" if all(agreed) else "check", "agreement", text))
    return section


def _by_fold(run: Run, rivals: Sequence[Run]) -> Dots:
    """A Run that is far behind would squeeze the others into one dot, so it is not drawn."""
    reach = max(3 * np.ptp(run.fold_scores), 0.2 * abs(run.local_score - run.baseline))
    near = [
        each
        for each in rivals
        if each.covered >= run.covered and abs(compare(each, run).difference) <= reach
    ]
    shown = [run, *near[:_DRAWN_RIVALS]]
    values = np.array([each.fold_scores[: run.covered] for each in shown]).T
    return Dots(
        "Score by fold",
        [f"fold {fold + 1}" for fold in range(run.covered)],
        values,
        list(map(number, run.fold_scores)),
        [number(values.min()), number(values.max())],
        note=f"{run.metric}: {'higher' if run.problem.higher_is_better else 'lower'} is better.",
        legend=[each.label for each in shown],
    )


def _verdicts(run: Run, peers: Sequence[Run], contenders: Sequence[Run]) -> Iterator[Finding]:
    if too_good(run, peers):
        yield Finding("alarm", "too-good", TOO_GOOD)
    gain, perfect = run.gain(run.local_score - run.baseline), run.problem.perfect
    text = f"{run.metric} is {number(run.local_score)}, "
    text += f"where {run.baseline_model} scores {number(run.baseline)}"
    if gain > 0 and perfect is not None:
        text += f": {percent(gain / abs(perfect - run.baseline))} of the way to a perfect score"
    if gain <= 0 and run.model != run.baseline_model:
        yield Finding("alarm", "score", f"{text}. This Run does no better than that baseline.")
    else:
        yield Finding("note", "score", f"{text}.")
    if best := next((each for each in contenders if each.id != run.id), None):
        comparison = compare(run, best)
        side = "ahead of" if run.gain(comparison.difference) > 0 else "behind"
        gap = beside(abs(comparison.difference), run.local_score)
        text = (
            f"It is {gap} {side} the best other Run, {best.label}, "
            f"which is {'more than' if comparison.better else 'within'} noise."
        )
        yield Finding("check" if comparison.better is best else "note", "rank", text)
    yield from _odd_fold(run)
    yield from (Finding("note", "run", note) for note in run.notes)


def _odd_fold(run: Run) -> Iterator[Finding]:
    gains = np.array(run.fold_scores) * run.gain(1)
    worst, noise = int(gains.argmin()), np.std(run.resampled, axis=1).max()
    if run.covered > 2 and np.median(gains) - gains[worst] > _ODD_FOLD * noise > 0:
        text = (
            f"Fold {worst + 1} scores {number(run.fold_scores[worst])}, further from the others "
            "than chance explains. Look at what sets its rows apart, or at whether its fit failed."
        )
        yield Finding("check", "odd-fold", text)


def _table_row(other: Run, run: Run) -> list[str]:
    better = compare(other, run).better
    verdict = "within noise" if not better else "better" if better is other else "worse"
    score = with_margin(other.local_score, margin(other))
    return [other.label, score, "this Run" if other.id == run.id else verdict]
