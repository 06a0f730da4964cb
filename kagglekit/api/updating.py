"""`update`: a Run learns from newly labelled rows."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kagglekit.api.deferred import with_test_predictions
from kagglekit.errors import DataError, listed
from kagglekit.execution.machines import local_slots
from kagglekit.runs.run import Run
from kagglekit.training.options import check_name
from kagglekit.workspace.acceptance import accept_run
from kagglekit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from kagglekit.results.updated import Updated

# Predicting more test rows than these would take longer than the update, so it waits for `submit`.
_TEST_ROWS_AT_ONCE = 5_000


def update(workspace: Workspace, run: Run, source: Any, name: str | None) -> "Updated":
    check_name(name)
    store, reporter = workspace.store, workspace.reporter
    if imported := [each.label for each in store.with_needed(run) if each.kind == "import"]:
        raise DataError(
            f"{listed(imported)} was imported, so it has no model to update. Name a Run that is "
            "not made from it."
        )
    with (
        workspace.workers() as workers,
        workspace.scratch() as scratch,
        reporter.stage(f"Updating {run.label}"),
    ):
        if run.recipe.model:
            workers.warm(run.recipe.model, local_slots(2))

        # Imported only now, while the workers load their own libraries.
        from kagglekit.results.updated import Updated
        from kagglekit.training.prediction.predicting import CannotPredict
        from kagglekit.training.updates.drift import shifts
        from kagglekit.training.updates.refitting import Refitter
        from kagglekit.training.updates.updating import Updater
        from kagglekit.workspace.training_inputs import extra_rows_of
        from kagglekit.workspace.update_rows import UpdateRows

        rows = UpdateRows(workspace, run, source)
        refit = Refitter(
            rows.problem_of,
            partial(extra_rows_of, workspace, reporter.note),
            workers,
            reporter,
            scratch,
        )
        updater = Updater(store, rows.typed, workers, scratch, rows.extended, refit)
        path = str(Path(source).resolve()) if isinstance(source, str | os.PathLike) else ""
        try:
            updated = updater.update(run, path, list(rows.notes()))
        except CannotPredict as error:
            advice = workspace.rebuild_advice(run)
            raise DataError(f"{error}, so it can't be updated. {advice}") from None
        accept_run(workspace.home, updated.id)
        problem = rows.problem_of(run)
        if len(problem.dataset.test) <= _TEST_ROWS_AT_ONCE:
            updated = with_test_predictions(workspace, updated, workers)
    return Updated(store.named(updated, name), run, updater.ways, shifts(problem, rows.of(run)))
