"""An updated Run predicts a large test set only when something asks for it."""

from contextlib import closing, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from kagglekit.errors import DataError
from kagglekit.execution.workers import Workers
from kagglekit.runs.run import Run
from kagglekit.storage.atomic import scratch_folder
from kagglekit.storage.digests import digest
from kagglekit.workspace.acceptance import ACCEPTED
from kagglekit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from kagglekit.training.answering import Typed


def note_as_own(workspace: Workspace, run: Run) -> None:
    """The user has run this Run's code, so `submit` may."""
    with suppress(OSError):
        (mark := _mark(workspace, run)).parent.mkdir(parents=True, exist_ok=True)
        mark.touch()


def ready_to_submit(workspace: Workspace, run: Run) -> Run:
    """With its test predictions. A Run that came from elsewhere must not run its code for them."""
    if not (run.checksums_of("test") or _mark(workspace, run).exists()):
        command = workspace.command("predict", run.id, "test.csv", "--out", "submission.csv")
        raise DataError(
            f"{run.label} has yet to predict the test rows, which runs code that came with it. "
            f"If you trust it, write the file with `{command}`, and submit that with --file."
        )
    return with_test_predictions(workspace, run)


def with_test_predictions(workspace: Workspace, run: Run, workers: Workers | None = None) -> Run:
    if run.checksums_of("test"):
        return run
    from kagglekit.training.predicting import Predictor

    def rows_for(member: Run) -> "Typed":
        dataset = workspace.problem_of(member).dataset
        return dataset, dataset.test_ids, dataset.with_keys.test

    with (
        nullcontext(workers) if workers else closing(Workers(workspace.home / "logs")) as used,
        scratch_folder(workspace.home / "scratch") as scratch,
        workspace.reporter.stage("Predicting the test rows"),
    ):
        test = Predictor(workspace.store, rows_for, used, scratch).predict(run)
    return workspace.store.add_test(run, test)


def _mark(workspace: Workspace, run: Run) -> Path:
    return Path.home() / ACCEPTED / digest(str(workspace.home), run.id)
