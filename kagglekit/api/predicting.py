"""`predict`: a stored Run on new rows."""

from contextlib import closing
from typing import TYPE_CHECKING, Any

from kagglekit.errors import DataError
from kagglekit.execution.workers import Workers
from kagglekit.runs.run import Run
from kagglekit.storage.atomic import scratch_folder
from kagglekit.workspace.workspace import Workspace

if TYPE_CHECKING:
    import polars as pl

    from kagglekit.data.dataset import Dataset


def predict(workspace: Workspace, run: Run, source: Any) -> "pl.DataFrame":
    with (
        closing(Workers(workspace.home / "logs")) as workers,
        scratch_folder(workspace.home / "scratch") as scratch,
        workspace.reporter.stage(f"Predicting with {run.label}"),
    ):
        if run.kind in ("model", "trial") and run.recipe.model:
            workers.warm(run.recipe.model)

        # Imported only now, while the worker loads its own libraries.
        from kagglekit.training.answering import answers_for
        from kagglekit.training.predicting import CannotPredict

        def dataset_of(member: Run) -> "Dataset":
            return workspace.problem_of(member).dataset

        say = workspace.reporter.warn
        try:
            return answers_for(workspace.store, dataset_of, run, source, workers, scratch, say)
        except CannotPredict as error:
            command = workspace.command("train", "--like", run.id)
            raise DataError(f"{error}, so it can't predict. Rebuild it: {command}") from None
