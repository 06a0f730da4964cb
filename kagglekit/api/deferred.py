"""An updated Run predicts a large test set only when something asks for it."""

from contextlib import nullcontext
from typing import TYPE_CHECKING

from kagglekit.errors import DataError
from kagglekit.execution.workers import Workers
from kagglekit.runs.run import Run
from kagglekit.workspace.acceptance import is_accepted_run
from kagglekit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from kagglekit.training.prediction.answering import Typed


def ready_to_submit(workspace: Workspace, run: Run) -> Run:
    """The Run with its test predictions. Only a Run that this user updated may compute them now."""
    if not (run.checksums_of("test") or is_accepted_run(workspace.home, run.id)):
        command = workspace.command("predict", run.id, "test.csv", "--out", "submission.csv")
        raise DataError(
            f"{run.label} has yet to predict the test rows, which runs code that came with it. "
            f"If you trust it, write the file with `{command}`, and submit that with --file."
        )
    return with_test_predictions(workspace, run)


def with_test_predictions(workspace: Workspace, run: Run, workers: Workers | None = None) -> Run:
    if run.checksums_of("test"):
        return run
    from kagglekit.training.prediction.predicting import Predictor

    def rows_for(member: Run) -> "Typed":
        dataset = workspace.problem_of(member).dataset
        return dataset, dataset.test_ids, dataset.with_keys.test

    with (
        nullcontext(workers) if workers else workspace.workers() as used,
        workspace.scratch() as scratch,
        workspace.reporter.stage("Predicting the test rows"),
    ):
        test = Predictor(workspace.store, rows_for, used, scratch).predict(run)
    return workspace.store.add_test(run, test)
