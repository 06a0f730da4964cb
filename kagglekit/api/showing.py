"""`show`: a Run, opened."""

from dataclasses import replace

from kagglekit.results.details import RunDetails
from kagglekit.runs.run import Run
from kagglekit.workspace.opened import Opened
from kagglekit.workspace.workspace import Workspace


def show(workspace: Workspace, run: Run) -> RunDetails:
    details = RunDetails.of(run, workspace.store, workspace.problem_of, workspace.command)
    last = Opened.read(workspace.home)
    if details.command and last and last.problem.id != run.problem.id:
        remark = (
            "The data, target, weights, metric or folds have changed. The command uses today's."
        )
        return replace(details, remarks=[*details.remarks, remark])
    return details
