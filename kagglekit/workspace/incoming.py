"""Finding a competition in someone's folder or zip, and copying its files out."""

import os
import zipfile
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from kagglekit.errors import DataError, listed
from kagglekit.io.archives import inner_path, readable
from kagglekit.io.limits import MAX_ARCHIVE_BYTES, check_size
from kagglekit.resources import cores
from kagglekit.storage.atomic import scratch_folder
from kagglekit.storage.folders import checksum, files_in
from kagglekit.workspace.workspace import Workspace

SETTINGS = ("opened.json", "competition.toml")
_PARTS = ("runs", "snapshots", "folds", "uploads", *SETTINGS)
_RECORDS = ("runs/*/run.json", "uploads/*/upload.json")
_RECORD_NAMES = ("run.json", "upload.json")
# As in project/.kagglekit/COMP/demo, below the folder that a zip may add.
_DEPTH = 5
# It could run in place of the source that the user has read.
_BYTECODE = "__pycache__"


@contextmanager
def other_home(workspace: Workspace, source: Path) -> Iterator[Path]:
    """The competition's folder in another workspace. A zip's is unpacked for the time being."""
    if source.is_dir():
        yield _chosen(workspace, source, _homes_below(workspace, source))
        return
    if not zipfile.is_zipfile(source):
        raise DataError(f"{source} is neither a folder nor a zip. Name another workspace.")
    with (
        scratch_folder(workspace.home / "scratch") as scratch,
        readable(source.name),
        zipfile.ZipFile(source) as archive,
    ):
        # Some Windows tools separate folders by backslashes.
        entries = {each.filename.replace("\\", "/"): each for each in archive.filelist}
        records = (
            inner_path(source.name, name) for name in entries if name.endswith(_RECORD_NAMES)
        )
        homes = {path.parents[2] for path in records if any(map(path.match, _RECORDS))}
        below = _chosen(workspace, source, [Path(home) for home in homes])
        start, wanted = "".join(f"{part}/" for part in below.parts), []
        for name, entry in entries.items():
            parts = name.removeprefix(start).split("/")
            if name.startswith(start) and parts[0] in _PARTS and _BYTECODE not in parts:
                entry.filename = "/".join(parts)
                wanted.append(entry)
        check_size(source.name, sum(entry.file_size for entry in wanted), MAX_ARCHIVE_BYTES)
        _extract(archive, wanted, home := scratch / (below.name or source.stem))
        yield home


def _extract(archive: zipfile.ZipFile, entries: list[zipfile.ZipInfo], folder: Path) -> None:
    """Unzipping takes most of a merge's time, and lets other threads run."""
    # Folders first, since threads would race to make them.
    for name in {entry.filename.rpartition("/")[0] for entry in entries} - {""}:
        archive.extract(zipfile.ZipInfo(f"{name}/"), folder)
    files = [entry for entry in entries if not entry.is_dir()]
    with ThreadPoolExecutor(count := cores()) as pool:
        shares = (files[first::count] for first in range(count))
        list(pool.map(partial(archive.extractall, folder), shares))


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
    """Whether a folder is named as this competition's is."""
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


class Copier:
    """Copies folders. Files that are hard links of each other stay so, and are read once."""

    def __init__(self, home: Path) -> None:
        self._unpacked = home / "scratch"
        self._copied: dict[tuple[int, int], tuple[str, int]] = {}

    def copy(self, folder: Path, draft: Path, final: Path) -> dict[str, int]:
        """The checksum of each file. The `draft` is about to be renamed to `final`."""
        if folder.is_relative_to(self._unpacked):
            # Moved, since deleting a zip's many small folders can take longer than all the rest.
            folder.rename(draft)
            return {path.relative_to(draft).as_posix(): checksum(path) for path in files_in(draft)}
        checksums, copied = {}, {}
        for name, entry in _files(str(folder), str(draft), ""):
            state = entry.stat()
            inode, path = (state.st_dev, entry.inode()), f"{draft}/{name}"
            if inode in self._copied and _linked(self._copied[inode][0], path):
                checksums[name] = self._copied[inode][1]
            else:
                checksums[name] = _copied(entry.path, path)
                copied[inode] = f"{final}/{name}", checksums[name]
        self._copied |= copied
        return checksums


def _files(folder: str, draft: str, below: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Makes the draft's folders on the way. Symbolic links could lead to any file of ours."""
    os.mkdir(f"{draft}/{below}")  # noqa: PTH102 (pathlib would double the time of a large merge)
    for entry in os.scandir(f"{folder}/{below}"):
        if entry.is_dir(follow_symlinks=False) and entry.name != _BYTECODE:
            yield from _files(folder, draft, f"{below}{entry.name}/")
        elif entry.is_file(follow_symlinks=False):
            yield below + entry.name, entry


def _linked(first: str, second: str) -> bool:
    try:
        os.link(first, second)
    except OSError:
        return False
    return True


def _copied(source: str, target: str) -> int:
    total = 0
    with open(source, "rb", 0) as old, open(target, "wb") as new:  # noqa: PTH123
        while block := old.read(1 << 20):
            total = zlib.crc32(block, total)
            new.write(block)
    return total
