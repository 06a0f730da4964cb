"""`show`: a Run, opened."""

from dataclasses import replace

from kagglekit.api.rebuilding import rebuilding, replaying
from kagglekit.results.details import RunDetails
from kagglekit.runs.run import Run
from kagglekit.training.inspection.importance import Importance, permutation_importance
from kagglekit.workspace.metrics import ready_to_score
from kagglekit.workspace.opened import Opened
from kagglekit.workspace.workspace import Workspace


def show(workspace: Workspace, run: Run, importance: bool = False) -> RunDetails:
    details = RunDetails.of(run, workspace.store, workspace.problem_of, workspace.command)
    if importance:
        details = replace(details, importance=_importance(workspace, run))
    last = Opened.read(workspace.home)
    if details.command and not run.parent and last and last.problem.id != run.problem.id:
        remark = (
            "The data, target, weights, metric or folds have changed. The command uses today's."
        )
        return replace(details, remarks=[*details.remarks, remark])
    return details


def _importance(workspace: Workspace, run: Run) -> Importance:
    """Unlike the rest of `show`, this runs the Run's code."""
    with (
        rebuilding(workspace) as rebuilder,
        replaying(workspace, rebuilder) as replay,
        workspace.reporter.stage("Shuffling each column") as progress,
    ):
        problem = ready_to_score(workspace.problem_of(run), workspace.check_metric)
        return permutation_importance(problem, run, replay, progress)
