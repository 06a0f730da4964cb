"""`blend`: choosing the members."""

from collections.abc import Sequence

from kagglekit.errors import DataError, listed
from kagglekit.runs.ranking import compare, distinct, too_good
from kagglekit.runs.run import Run
from kagglekit.training.options import check_name
from kagglekit.workspace.workspace import Workspace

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
    for run in asked:
        compare(asked[0], run)  # It refuses Runs of different Problems.
    members = distinct(asked)
    left_out["the same model as another member"] = [run for run in asked if run not in members]
    if not wanted:
        left_out[f"not among the best {_MOST_MEMBERS}"] = members[_MOST_MEMBERS:]
        members = members[:_MOST_MEMBERS]
    for reason, runs in left_out.items():
        if runs:
            workspace.reporter.note(f"Left out as {reason}: {listed(run.label for run in runs)}.")
    if len(members) < 2:
        example = workspace.command("train", "--model", "lightgbm", "--model", "linear")
        raise DataError(f"A blend needs two different Runs or more. Make some with `{example}`.")
    # They share rows and folds, but only a newer Run may know that these are a forecast.
    problem = workspace.problem_of(max(members, key=lambda run: run.created))
    with workspace.reporter.stage(f"Blending {len(members)} Runs"):
        run = blend_runs(problem, members, method, workspace.adapter.other_metrics)
    return workspace.store.named(run, name)
