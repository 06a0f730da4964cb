"""`blend`: choosing the members."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from kagglekit.errors import DataError, listed
from kagglekit.runs.ranking import distinct, too_good
from kagglekit.runs.run import Run
from kagglekit.training.options import check_name
from kagglekit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from kagglekit.runs.problem import Problem

_MOST_MEMBERS = 40


def blend(workspace: Workspace, wanted: Sequence[str | Run], method: str, name: str | None) -> Run:
    from kagglekit.training.blends import blend_runs

    check_name(name)
    if wanted:
        asked, left_out = list({run.id: run for run in map(workspace.find, wanted)}.values()), {}
    else:
        runs = workspace.runs()
        single = [run for run in runs if not run.members and run.model != "prior"]
        asked = [run for run in single if not too_good(run, runs)]
        left_out = {"too good to be true": [run for run in single if run not in asked]}
    if updated := [run.label for run in asked if run.parent]:
        raise DataError(
            f"{listed(updated)} has learnt the rows that it was scored on, so no blend with it "
            "could be scored honestly. Blend the Runs that it came from, and update that blend."
        )
    problem, asked = _on_shared_folds(workspace, asked) if asked else (None, [])
    members = distinct(asked)
    left_out["the same model as another member"] = [run for run in asked if run not in members]
    if not wanted:
        left_out[f"not among the best {_MOST_MEMBERS}"] = members[_MOST_MEMBERS:]
        members = members[:_MOST_MEMBERS]
    for reason, runs in left_out.items():
        if runs:
            workspace.reporter.note(f"Left out as {reason}: {listed(run.label for run in runs)}.")
    if problem is None or len(members) < 2:
        example = workspace.command("train", "--model", "lightgbm", "--model", "linear")
        raise DataError(f"A blend needs two different Runs or more. Make some with `{example}`.")
    with workspace.reporter.stage(f"Blending {len(members)} Runs"):
        run = blend_runs(problem, members, method, workspace.adapter.other_metrics)
    return workspace.store.named(run, name)


def _on_shared_folds(workspace: Workspace, runs: list[Run]) -> tuple["Problem", list[Run]]:
    """The Problem to blend on, today's if the Runs' differ, and the Runs as scored on it."""
    from kagglekit.training.imported.other_folds import has_same_rows, on_these_folds

    groups: dict[str, list[Run]] = {}
    for run in sorted(runs, key=lambda run: run.created):
        groups.setdefault(run.problem.id, []).append(run)
    # Take each group's newest snapshot: an older one may not record that the data is a forecast.
    problems = {id: workspace.problem_of(group[-1]) for id, group in groups.items()}
    problem = next(iter(problems.values()))
    if len(groups) == 1:
        return problem, runs
    if (today := workspace.info) and today.id in problems:
        problem = problems[today.id]
    elif today and workspace.has_data and has_same_rows(workspace.problem, problem):
        problem = workspace.problem
    members, stored = groups.pop(problem.info.id, []), workspace.store.all()
    for id, group in groups.items():
        peers = [run for run in stored if run.problem.id == id]
        judged = [replace(run, leaks=too_good(run, peers)) for run in group]
        members += on_these_folds(problem, judged, problems[id])
    return problem, members
