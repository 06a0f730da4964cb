"""The page on one Run. Everything on it comes from the out-of-fold predictions."""

from collections.abc import Mapping, Sequence

import numpy as np

from kagglekit.reports.drawing.blocks import Bars
from kagglekit.reports.drawing.page import Finding, Page, Section
from kagglekit.reports.run.classes import add_calibration, add_confusion, add_roc
from kagglekit.reports.run.costs import add_costs
from kagglekit.reports.run.horizons import add_horizons
from kagglekit.reports.run.learning import learning
from kagglekit.reports.run.outcome import Outcome
from kagglekit.reports.run.standing import public, scores
from kagglekit.reports.run.values import add_residuals
from kagglekit.runs.problem import Problem
from kagglekit.runs.ranking import margin
from kagglekit.runs.run import Run
from kagglekit.runs.store import RunStore
from kagglekit.wording import first_of, number

_RIVALS, _DETAILED, _LISTED = 4, 7, 40


def run_page(
    name: str, problem: Problem, run: Run, peers: Sequence[Run], contenders: Sequence[Run]
) -> Page:
    """`peers` holds all Runs that rank with this one, best first; `contenders` those that count."""
    store = RunStore(problem.home)
    oofs = enumerate(store.predictions(run, "oof"))
    outcomes = [Outcome(problem, number, oof, run.covered) for number, oof in oofs]
    standing, model = scores(problem, run, peers, contenders), learning(store, run, outcomes[0])
    if len(outcomes) > 1:
        outcomes.sort(key=lambda each: np.nan_to_num(run.gain(each.score), nan=np.inf))
        _add_targets(standing, outcomes)
    rivals = [
        each
        for each in contenders
        if each.id != run.id and each.model != "prior" and each.covered >= run.covered
    ]
    plotted = [run, *rivals[:_RIVALS]] if any(map(_is_binary, outcomes)) else []
    predictions = {each.label: store.predictions(each, "oof") for each in plotted}
    errors = [_errors(outcome, predictions) for outcome in outcomes[:_DETAILED]]
    for section in errors[1:]:
        section.findings.clear()
    share = f"{run.covered} of " if run.covered < run.problem.fold_count else ""
    facts = {
        f"Local {run.metric}": f"{number(run.local_score)} ± {number(margin(run))}",
        run.baseline_model.capitalize(): number(run.baseline),
        **({} if run.public_score is None else {"Public": number(run.public_score)}),
        **{metric: number(score) for metric, score in run.other_scores.items()},
        "Time": f"{run.seconds:,.0f} s",
        "Scored on": share + run.problem.split,
    }
    if run.problem.weight:
        facts["Weighted by"] = run.problem.weight
    return Page(name, run.label, facts, [standing, public(run, peers), model, *errors])


def _is_binary(outcome: Outcome) -> bool:
    return len(outcome.classes) == 2 and not outcome.target.is_numeric


def _add_targets(section: Section, outcomes: list[Outcome]) -> None:
    shown, weakest = outcomes[:_LISTED], outcomes[0]
    values = np.array([each.score for each in shown])
    note = "The weakest first." + first_of(len(shown), len(outcomes), "weakest")
    if len(outcomes) > _DETAILED:
        note += f" The first {_DETAILED} have a section below."
    texts = ["no score" if np.isnan(value) else number(value) for value in values]
    section.blocks.append(
        Bars("Score by target", [each.name for each in shown], values, texts, note=note)
    )
    text = (
        f"The weakest of the {len(outcomes)} targets is {weakest.name}, with "
        f"{weakest.metric.name} {texts[0]}. The findings on errors are about that one."
    )
    section.findings.append(Finding("note", "weakest-target", text, [weakest.target.name]))


def _errors(outcome: Outcome, predictions: Mapping[str, Sequence[np.ndarray]]) -> Section:
    section = Section(f"Errors in {outcome.name}")
    if not outcome.target.is_numeric:
        add_calibration(section, outcome)
    if _is_binary(outcome):
        runs = {label: oof[outcome.number][outcome.rows] for label, oof in predictions.items()}
        add_roc(section, outcome, runs)
    if outcome.classes:
        add_confusion(section, outcome)
    else:
        add_horizons(section, outcome)
        add_residuals(section, outcome)
    add_costs(section, outcome)
    section.blocks.sort(key=lambda block: block.wide)
    return section
