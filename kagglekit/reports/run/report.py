"""The page on one Run. Its scores and errors come from the out-of-fold predictions."""

from collections.abc import Mapping, Sequence

import numpy as np

from kagglekit.reports.drawing.page import Finding, Page, Section
from kagglekit.reports.drawing.panels import Bars
from kagglekit.reports.run.classes import add_calibration, add_confusion, add_places, add_roc
from kagglekit.reports.run.costs import add_costs
from kagglekit.reports.run.horizons import add_horizons
from kagglekit.reports.run.learning import learning
from kagglekit.reports.run.likeness import add_likeness
from kagglekit.reports.run.outcome import TargetOutcome
from kagglekit.reports.run.recipe import recipe
from kagglekit.reports.run.standing import public, scores
from kagglekit.reports.run.values import add_residuals
from kagglekit.runs.problem import Problem
from kagglekit.runs.ranking import margin
from kagglekit.runs.run import Run
from kagglekit.runs.store import RunStore
from kagglekit.training.inspection.details import Details
from kagglekit.wording import first_of, number, with_margin

_RIVALS, _DETAILED, _LISTED = 4, 7, 40


def run_page(
    name: str, problem: Problem, details: Details, peers: Sequence[Run], contenders: Sequence[Run]
) -> Page:
    """`peers` holds all Runs that rank with this one, best first; `contenders` those that count."""
    run, store = details.run, RunStore(problem.home)
    oofs = enumerate(store.predictions(run, "oof"))
    outcomes = [TargetOutcome(problem, target, oof, run.covered) for target, oof in oofs]
    rivals = [each for each in contenders if each.id != run.id and each.model != "prior"]
    standing, model = scores(run, peers, contenders, rivals), learning(store, details, outcomes[0])
    add_likeness(standing, problem, run, rivals)
    if len(outcomes) > 1:
        outcomes.sort(key=lambda each: np.nan_to_num(run.gain(each.score), nan=np.inf))
        _add_targets(standing, outcomes)
    whole = [each for each in rivals if each.covered >= run.covered]
    plotted = [run, *whole[:_RIVALS]] if any(map(_is_binary, outcomes)) else []
    predictions = {each.label: store.predictions(each, "oof") for each in plotted}
    errors = [_errors(outcome, predictions) for outcome in outcomes[:_DETAILED]]
    for section in errors[1:]:
        section.findings.clear()
    share = f"{run.covered} of " if run.covered < run.problem.fold_count else ""
    facts = {
        f"Local {run.metric}": with_margin(run.local_score, margin(run)),
        run.baseline_model.capitalize(): number(run.baseline),
        **({} if run.public_score is None else {"Public": number(run.public_score)}),
        **{metric: number(score) for metric, score in run.other_scores.items()},
        "Time": f"{run.seconds:,.0f} s",
        "Scored on": share + run.problem.split,
    }
    if run.problem.weight:
        facts["Weighted by"] = run.problem.weight
    sections = [standing, public(run, peers), model, *errors, recipe(details)]
    return Page(name, run.label, facts, sections)


def _is_binary(outcome: TargetOutcome) -> bool:
    return len(outcome.classes) == 2 and not outcome.target.is_numeric


def _add_targets(section: Section, outcomes: list[TargetOutcome]) -> None:
    shown, weakest = outcomes[:_LISTED], outcomes[0]
    values = np.array([each.score for each in shown])
    note = "The weakest first." + first_of(len(shown), len(outcomes), "weakest")
    if len(outcomes) > _DETAILED:
        note += f" The first {_DETAILED} have a section below."
    texts = ["no score" if np.isnan(value) else number(value) for value in values]
    section.panels.append(
        Bars("Score by target", [each.name for each in shown], values, texts, note=note)
    )
    text = (
        f"The weakest of the {len(outcomes)} targets is {weakest.name}, with "
        f"{weakest.metric.name} {texts[0]}. The findings on errors are about that one."
    )
    section.findings.append(Finding("note", "weakest-target", text, [weakest.target.name]))


def _errors(outcome: TargetOutcome, predictions: Mapping[str, Sequence[np.ndarray]]) -> Section:
    section = Section(f"Errors in {outcome.name}")
    # A metric of order has no use for thresholds, likeliest classes or calibration.
    by_order = outcome.metric.ranks_only
    if not (outcome.target.is_numeric or by_order):
        add_calibration(section, outcome)
    if _is_binary(outcome):
        runs = {label: oof[outcome.number][outcome.rows] for label, oof in predictions.items()}
        add_roc(
            section, outcome, runs, with_threshold=not by_order and outcome.target.form != "top-k"
        )
    if outcome.target.form == "top-k":
        add_places(section, outcome)
    elif not outcome.classes:
        add_horizons(section, outcome)
        add_residuals(section, outcome)
    elif not by_order:
        add_confusion(section, outcome)
    add_costs(section, outcome)
    section.panels.sort(key=lambda panel: panel.wide)
    return section
