"""Finding a competition in the folder or zip that `merge` is given."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kagglekit.errors import DataError, listed
from kagglekit.io.archives import inner_path, readable
from kagglekit.io.limits import MAX_ARCHIVE_BYTES, check_size
from kagglekit.workspace.copying import BYTECODE, Copier, ZipCopier
from kagglekit.workspace.workspace import Workspace

SETTINGS = ("opened.json", "competition.toml")
_PARTS = ("runs", "snapshots", "folds", "uploads", *SETTINGS)
_RECORDS = ("runs/*/run.json", "uploads/*/upload.json")
_RECORD_NAMES = ("run.json", "upload.json")
# Enough for project/.kagglekit/COMP/demo, inside one more folder.
_DEPTH = 5


@contextmanager
def other_home(workspace: Workspace, source: Path) -> Iterator[tuple[Path, Copier]]:
    """The competition's folder in another workspace, and what copies from it.

    A zip is unpacked into a temporary folder.
    """
    if source.is_dir():
        yield _chosen(workspace, source, _homes_below(workspace, source)), Copier()
        return
    if not zipfile.is_zipfile(source):
        raise DataError(f"{source} is neither a folder nor a zip. Name another workspace.")
    with workspace.scratch() as scratch:
        with readable(source.name), zipfile.ZipFile(source) as archive:
            name, files = _home_in_zip(workspace, source, archive)
            check_size(
                source.name, sum(each.file_size for each in files.values()), MAX_ARCHIVE_BYTES
            )
            copier = ZipCopier(archive, files, home := scratch / name)
        yield home, copier


def _home_in_zip(
    workspace: Workspace, source: Path, archive: zipfile.ZipFile
) -> tuple[str, dict[str, zipfile.ZipInfo]]:
    """The name of the competition's folder, and the entries to unpack by their paths in it."""
    # Some Windows tools separate folders by backslashes.
    entries = {each.filename.replace("\\", "/"): each for each in archive.filelist}
    records = (inner_path(source.name, name) for name in entries if name.endswith(_RECORD_NAMES))
    homes = {path.parents[2] for path in records if any(map(path.match, _RECORDS))}
    home = _chosen(workspace, source, list(map(Path, homes)))
    start, wanted = "".join(f"{part}/" for part in home.parts), {}
    for name, entry in entries.items():
        parts = name.removeprefix(start).split("/")
        if name.startswith(start) and parts[0] in _PARTS and BYTECODE not in parts:
            if ".." in parts:
                inner_path(source.name, name)  # Raises. Too slow to ask of every entry.
            wanted["/".join(parts)] = entry
    return home.name or source.stem, wanted


def _homes_below(workspace: Workspace, folder: Path) -> list[Path]:
    homes: set[Path] = set()
    for depth in range(_DEPTH + 1):
        for record in _RECORDS:
            homes |= {path.parents[2] for path in folder.glob("*/" * depth + record)}
        if any(is_namesake(workspace, home) for home in homes - {workspace.home}):
            break
    if homes == {workspace.home}:
        raise DataError(f"{folder} is this very workspace. Name another one.")
    return list(homes - {workspace.home})


def is_namesake(workspace: Workspace, home: Path) -> bool:
    """Whether a folder has the same name as this competition's."""
    own = workspace.home.relative_to(workspace.root).parts
    return home.parts[-len(own) :] == own


def _chosen(workspace: Workspace, source: Path, homes: list[Path]) -> Path:
    fitting = [home for home in homes if is_namesake(workspace, home)] or homes
    if not fitting:
        raise DataError(f"{source} holds no Run or upload. Name a workspace, or a zip of one.")
    if len(fitting) > 1:
        raise DataError(
            f"{source} holds {listed(sorted(fitting))}. Name the one folder that is to be merged "
            f"into {workspace.name}."
        )
    return fitting[0]
