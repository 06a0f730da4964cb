"""`predict`: a stored Run on new rows."""

from typing import TYPE_CHECKING, Any

from kagglekit.errors import DataError
from kagglekit.runs.run import Run
from kagglekit.workspace.workspace import Workspace

if TYPE_CHECKING:
    import polars as pl

    from kagglekit.data.dataset import Dataset


def predict(workspace: Workspace, run: Run, source: Any) -> "pl.DataFrame":
    with (
        workspace.workers() as workers,
        workspace.scratch() as scratch,
        workspace.reporter.stage(f"Predicting with {run.label}"),
    ):
        if run.kind in ("model", "trial") and run.recipe.model:
            workers.warm(run.recipe.model)

        # Imported only now, while the worker loads its own libraries.
        from kagglekit.training.prediction.answering import answers_for
        from kagglekit.training.prediction.predicting import CannotPredict

        def dataset_of(member: Run) -> "Dataset":
            return workspace.problem_of(member).dataset

        say = workspace.reporter.warn
        try:
            return answers_for(workspace.store, dataset_of, run, source, workers, scratch, say)
        except CannotPredict as error:
            advice = workspace.rebuild_advice(run)
            raise DataError(f"{error}, so it can't predict. {advice}") from None
