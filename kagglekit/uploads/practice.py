"""Keeping a practice competition's files off Kaggle, whose test rows are other ones."""

from kagglekit.runs.run import Run
from kagglekit.workspace.workspace import Workspace


def is_practice(workspace: Workspace) -> bool | None:
    """Whether today's competition is one. None if that was not recorded and its data is gone."""
    return workspace.required_info.practice


def is_scored_here(workspace: Workspace) -> bool:
    """Whether a practice competition's sealed answers are at hand."""
    return workspace.has_data and bool(is_practice(workspace))


def practice_refusal(workspace: Workspace, run: Run | None) -> str | None:
    """Why a file must stay here, if its test rows may have been cut from labelled ones."""
    if run and run.problem.practice:
        return (
            f"{run.label} was trained for a practice competition, so its file is never uploaded. "
            "To enter on Kaggle, train on the competition's own files."
        )
    today = is_practice(workspace)
    if today:
        return (
            "This is a practice competition, whose files are never uploaded. To enter on Kaggle, "
            "give the competition's own files with --data PATH."
        )
    # If the data is here, the file was checked against its sample, which a practice file fails.
    recorded = run.problem.practice if run else today
    if recorded is None and (today is None or not workspace.has_data):
        return (
            "The data is gone, and nothing shows that it was Kaggle's and not a practice "
            "competition's. To upload, give the competition's files with --data PATH; "
            f"`{workspace.command('download')}` fetches them."
        )
    return None
