"""`merge`: another workspace's Runs and uploads."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from kagglekit.errors import DataError, listed
from kagglekit.results.merged import Merged
from kagglekit.runs.problem import snapshot_folder
from kagglekit.runs.run import ProblemInfo, Run
from kagglekit.runs.store import RunStore
from kagglekit.storage.atomic import atomic
from kagglekit.storage.records import DamagedError, read_record
from kagglekit.uploads.ledger import Ledger, Upload, read_uploads
from kagglekit.wording import counted
from kagglekit.workspace.copying import Copier
from kagglekit.workspace.incoming import SETTINGS, is_namesake, other_home
from kagglekit.workspace.merging import RunMerger
from kagglekit.workspace.opened import Opened
from kagglekit.workspace.workspace import Workspace


def merge(workspace: Workspace, source: str | Path) -> Merged:
    path = Path(source).expanduser().resolve()
    if not path.exists():
        raise DataError(f"There is no folder or zip {path}. Name another workspace.")
    # Read first, so that what arrives can't change which Runs rank here.
    today = workspace.info
    with other_home(workspace, path) as (other, copier), workspace.store.lock("merge"):
        theirs = RunStore(other)
        runs = theirs.all()
        if today and not is_namesake(workspace, other):
            _check_same_data(workspace, other, runs)
        notes = []
        if not today and _take_settings(workspace, other):
            notes.append(f"{workspace.name} had no settings here, and takes theirs.")
        with workspace.reporter.stage(f"Merging {counted(len(runs), 'Run')}"):
            merger = RunMerger(workspace.home, other, copier, runs, workspace.is_demo)
            merger.merge()
            uploads, faults = _merge_uploads(workspace, other, copier, merger.ids)
    notes += [*merger.notes, *(_set_apart(workspace, today, merger.added) if today else [])]
    left_out = [*theirs.damaged, *merger.left_out, *faults]
    return Merged(merger.added, merger.present, uploads, notes, left_out)


def _check_same_data(workspace: Workspace, other: Path, runs: list[Run]) -> None:
    """A folder of another name counts as this competition only if it has the same data."""
    theirs = {_fingerprint(other, info) for info in {run.problem for run in runs}}
    if workspace.dataset.fingerprint not in theirs:
        raise DataError(
            f"The Runs in {other.name} were made on other data than {workspace.name} has, so "
            f"nothing was merged. If it is this competition, name its folder {workspace.name}."
        )


def _fingerprint(home: Path, info: ProblemInfo) -> str | None:
    with suppress(DamagedError):
        return read_record(snapshot_folder(home, info) / "dataset.json", "").get("fingerprint")
    return None


def _take_settings(workspace: Workspace, other: Path) -> bool:
    """For a new workspace. Code that the settings name runs only once the user accepts it."""
    opened = Opened.read(other)
    if not (opened and opened.problem.demo == workspace.is_demo):
        return False
    for name in SETTINGS:
        if (other / name).is_file() and not (other / name).is_symlink():
            with atomic(workspace.home / name) as draft:
                draft.write_bytes((other / name).read_bytes())
    return True


def _merge_uploads(
    workspace: Workspace, other: Path, copier: Copier, ids: dict[str, str]
) -> tuple[list[Upload], list[str]]:
    """Those that are new here, and a sentence for each that can't be read."""
    if workspace.is_demo:
        return [], []
    ledger, added = Ledger(workspace), []
    for folder, upload in read_uploads(other / "uploads").items():
        final = workspace.home / "uploads" / folder.name
        # The ledger builds its path from the record, so a record that names another is refused.
        if ledger.folder(upload) != final or final.exists():
            continue
        upload = replace(upload, run=ids.get(upload.run or "", upload.run))
        with atomic(final) as draft:
            copier.copy(folder, draft, final)
            upload.write(draft)
        added.append(upload)
    folders = {record.parent for record in other.glob("uploads/[!.]*/upload.json")}
    lost = sorted(
        each.name for each in folders if not (workspace.home / "uploads" / each.name).exists()
    )
    return added, [f"The upload {name} is left out: its record is damaged." for name in lost]


def _set_apart(workspace: Workspace, today: ProblemInfo, runs: list[Run]) -> Iterator[str]:
    """A sentence for each Problem, other than today's, that Runs have arrived for."""
    by_problem: dict[str, list[Run]] = {}
    for run in runs:
        if run.problem.id != today.id and not run.parent:
            by_problem.setdefault(run.problem.id, []).append(run)
    for group in by_problem.values():
        info, names = group[0].problem, listed(run.label for run in group)
        if (info.metric, info.weight) != (today.metric, today.weight):
            weights = f"weights from {info.weight}" if info.weight else "no weights"
            yield f"Not ranked here, for their metric ({info.metric}, {weights}): {names}."
        elif _has_same_data(workspace, info, today):
            yield (
                f"Not ranked here, for their other folds ({info.split}; here {today.split}): "
                f"{names}. `blend` takes them by name, and says what that costs."
            )
        else:
            yield f"Not ranked here, for their other data or target: {names}."


def _has_same_data(workspace: Workspace, info: ProblemInfo, today: ProblemInfo) -> bool:
    ours = _fingerprint(workspace.home, today) or workspace.dataset.fingerprint
    return _fingerprint(workspace.home, info) == ours
