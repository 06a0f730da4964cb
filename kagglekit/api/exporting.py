"""`export`: a Run as a folder to attach to a code competition's notebook."""

import re
import shutil
from pathlib import Path

from kagglekit.api.deferred import with_test_predictions
from kagglekit.errors import DataError
from kagglekit.exporting.folder import FILES, check_export, write_export
from kagglekit.features.fitted import is_outdated
from kagglekit.results.exported import Exported
from kagglekit.runs.run import Run
from kagglekit.workspace.outputs import writable_path, writing
from kagglekit.workspace.workspace import Workspace


def export(workspace: Workspace, run: Run, out: str | Path, python: str, force: bool) -> Exported:
    folder = Path(out).expanduser().resolve()
    if folder.is_file():
        raise DataError(f"{folder} is a file. Name a folder.")
    if not re.fullmatch(r"3\.\d\d", python):
        raise DataError(f"{python!r} is no version of Python. Write it as 3.12.")
    paths = [writable_path(workspace, folder / name, force) for name in FILES]
    if any(is_outdated(each.recipe.features) for each in workspace.store.with_needed(run)):
        raise DataError(
            f"{run.label} was made with an earlier version of the features, so it can't predict. "
            f"{workspace.rebuild_advice(run)}"
        )
    run = with_test_predictions(workspace, run)
    with workspace.scratch() as scratch:
        with workspace.reporter.stage(f"Exporting {run.label}"):
            slug = workspace.adapter.slug or workspace.name
            contents = write_export(
                scratch, workspace.store, workspace.problem_of, run, slug, python
            )
        with workspace.reporter.stage("Checking the export"):
            check_export(scratch)
        for path in paths:
            with writing(workspace, path) as draft:
                shutil.move(scratch / path.name, draft)
    size = sum(path.stat().st_size for path in paths)
    return Exported(folder, size, contents.runs, contents.libraries, contents.notes)
