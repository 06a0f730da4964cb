"""Copying the many small files of a merge, with their checksums.

Paths are plain strings here, since pathlib would double the time of a large merge.
"""

# ruff: noqa: PTH102, PTH103, PTH123

import os
import shutil
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from kagglekit.resources import cores

BYTECODE = "__pycache__"
"""Never copied: it could run in place of the source that the user has read."""

_BLOCK = 1 << 20


class Copier:
    """Copies folders. Files that are hard links of each other stay so, and are read once."""

    def __init__(self) -> None:
        self._copied: dict[tuple[int, int], tuple[str, int]] = {}

    def copy(self, folder: Path, draft: Path, final: Path) -> dict[str, int]:
        """Returns the checksum of each file. The `draft` is about to be renamed to `final`."""
        checksums, copied = {}, {}
        for name, entry in _files(str(folder), str(draft), ""):
            inode, path = (entry.stat().st_dev, entry.inode()), f"{draft}/{name}"
            if inode in self._copied and _link(self._copied[inode][0], path):
                checksums[name] = self._copied[inode][1]
            else:
                checksums[name] = _copy_file(entry.path, path)
                copied[inode] = f"{final}/{name}", checksums[name]
        self._copied |= copied
        return checksums


class ZipCopier(Copier):
    """Unpacks `entries` into a temporary `home`, and then moves each folder out of it."""

    def __init__(self, archive: ZipFile, entries: Mapping[str, ZipInfo], home: Path) -> None:
        self._home = home
        self._by_folder: dict[tuple[str, ...], dict[str, ZipInfo]] = defaultdict(dict)
        for name, entry in entries.items():
            self._by_folder[tuple(name.split("/")[:2])][name] = entry
        with ThreadPoolExecutor(cores()) as pool:
            list(pool.map(partial(_unpack, archive, str(home)), self._by_folder.values()))

    def copy(self, folder: Path, draft: Path, final: Path) -> dict[str, int]:
        folder.rename(draft)
        entries = self._by_folder[folder.relative_to(self._home).parts]
        # A zip's checksums are CRC-32 like ours, and unpacking has verified them.
        return {name.split("/", 2)[-1]: entry.CRC for name, entry in entries.items()}


def _unpack(archive: ZipFile, home: str, entries: Mapping[str, ZipInfo]) -> None:
    for folder in sorted({name.rpartition("/")[0] for name in entries}):
        os.makedirs(f"{home}/{folder}", exist_ok=True)
    for name, entry in entries.items():
        if not name.endswith("/"):
            with archive.open(entry) as packed, open(f"{home}/{name}", "wb") as file:
                shutil.copyfileobj(packed, file, _BLOCK)


def _files(folder: str, draft: str, below: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Makes the draft's folders on the way. Skips symbolic links, which could lead anywhere."""
    os.mkdir(f"{draft}/{below}")
    for entry in os.scandir(f"{folder}/{below}"):
        if entry.is_dir(follow_symlinks=False) and entry.name != BYTECODE:
            yield from _files(folder, draft, f"{below}{entry.name}/")
        elif entry.is_file(follow_symlinks=False):
            yield below + entry.name, entry


def _link(existing: str, new: str) -> bool:
    try:
        os.link(existing, new)
    except OSError:
        return False
    return True


def _copy_file(source: str, target: str) -> int:
    checksum = 0
    with open(source, "rb", 0) as old, open(target, "wb") as new:
        while block := old.read(_BLOCK):
            checksum = zlib.crc32(block, checksum)
            new.write(block)
    return checksum
