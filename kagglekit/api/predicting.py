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
        from kagglekit.data.conform import conform
        from kagglekit.io.tables import read_table
        from kagglekit.scoring.answers import decide
        from kagglekit.submission.writer import submission_table
        from kagglekit.training.predicting import CannotPredict, Predictor

        typed: dict[str, tuple[Dataset, pl.Series, pl.DataFrame]] = {}

        def rows_for(member: Run) -> tuple["Dataset", "pl.Series", "pl.DataFrame"]:
            """A blend's members may have read the same data with other types."""
            if member.problem.snapshot not in typed:
                dataset, say = workspace.problem_of(member).dataset, workspace.reporter.warn
                names = dict.fromkeys([dataset.layout.id, *dataset.test.columns])
                table = read_table(source, list(names), say)
                typed[member.problem.snapshot] = dataset, *conform(dataset, table, say)
            return typed[member.problem.snapshot]

        dataset, ids, _ = rows_for(run)
        try:
            predictions = Predictor(workspace.store, rows_for, workers, scratch).predict(run)
        except CannotPredict as error:
            command = workspace.command("train", "--like", run.id)
            raise DataError(f"{error}, so it can't predict. Rebuild it: {command}") from None
    return submission_table(dataset.layout, ids, decide(dataset.layout, predictions, run.rules))
