"""Files on disk or inside zips, read in place."""

import bz2
import gzip
import io
import lzma
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO, Any

from kagglekit.errors import DataError
from kagglekit.io.limits import MAX_ARCHIVE_BYTES, MAX_NESTING, check_size
from kagglekit.storage.atomic import atomic

COMPRESSED: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
PACKED = (".zip", *COMPRESSED)
UNSUPPORTED = (".7z", ".rar", ".zst", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
_BLOCK = 2**24
_SAMPLE_BYTES = 2**28
"""Once this much is unpacked, its compression ratio foretells the whole file's size."""


@dataclass(frozen=True)
class DataFile:
    """A file on disk or in an archive, which has not been read yet."""

    name: str
    """Its path below the folder or archive that holds it, with forward slashes."""
    size: int
    open: Callable[[], IO[bytes]]
    nesting: int = 0
    path: Path | None = None
    """Where it lies, unless it is inside an archive."""

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    def read(self, most: int = -1) -> bytes:
        check_size(self.name, self.size if most < 0 else most)
        with readable(self.name), self.open() as stream:
            return stream.read(most)


def on_disk(path: Path, name: str | None = None) -> DataFile:
    if not path.is_file():
        raise DataError(f"{path} is not a file. Check the path.")
    return DataFile(name or path.name, path.stat().st_size, lambda: path.open("rb"), path=path)


def is_hidden(name: str) -> bool:
    """Whether a path is bookkeeping: ours, git's, Jupyter's, or what macOS and Excel leave."""
    parts = PureWindowsPath(name).parts
    return any(part.startswith((".", "__MACOSX", "~$")) and part != ".." for part in parts)


def members(archive: DataFile) -> list[DataFile]:
    """The files in a zip, which stays open for as long as any of them is in use."""
    if archive.nesting >= MAX_NESTING:
        raise DataError(
            f"{archive.name} is nested in more than {MAX_NESTING} zips. Unpack it yourself."
        )
    # Seeking back in a compressed member starts it afresh, so an inner zip is held in memory.
    with readable(archive.name):
        opened = zipfile.ZipFile(archive.path or io.BytesIO(archive.read()))
    entries = [entry for entry in opened.infolist() if not entry.is_dir()]
    check_size(archive.name, sum(entry.file_size for entry in entries), MAX_ARCHIVE_BYTES)
    nesting = archive.nesting + 1
    return [
        DataFile(entry.filename, entry.file_size, partial(opened.open, entry), nesting)
        for entry in entries
        if not is_hidden(entry.filename)
    ]


def decompressed(file: DataFile, most: int = -1) -> DataFile:
    """The file inside a .gz or its like, which states no size and so is measured as it is read."""
    content = io.BytesIO()
    with readable(file.name), file.open() as stream, COMPRESSED[file.suffix](stream) as unzipped:
        while not 0 <= most <= content.tell() and (block := unzipped.read(_BLOCK)):
            content.write(block)
            if content.tell() > _SAMPLE_BYTES:
                check_size(file.name, content.tell() * file.size // stream.tell())
    data = content.getvalue()
    return DataFile(
        file.name[: -len(file.suffix)], len(data), lambda: io.BytesIO(data), file.nesting
    )


def unpack(archive: Path, folder: Path) -> list[Path]:
    """Write a zip's files, and those of the zips inside it, below `folder`."""
    files = _flattened(on_disk(archive), PurePosixPath())
    for name, file in files.items():
        with (
            readable(file.name),
            file.open() as stream,
            atomic(folder / name) as draft,
            draft.open("wb") as out,
        ):
            shutil.copyfileobj(stream, out, _BLOCK)
    return [folder / name for name in files]


def inner_path(archive: str, member: str) -> PurePosixPath:
    """Where to unpack a member of an archive. Raises if that is outside the archive's folder."""
    # Windows paths split at both kinds of slash, and know drives.
    path = PureWindowsPath(member)
    if path.anchor or ".." in path.parts:
        raise DataError(
            f"{archive} holds {member!r}, a path that leads out of its folder. "
            "Get the archive again from its source."
        )
    return PurePosixPath(*path.parts)


def _flattened(archive: DataFile, below: PurePosixPath) -> dict[PurePosixPath, DataFile]:
    files: dict[PurePosixPath, DataFile] = {}
    size = 0
    for member in members(archive):
        name = below / inner_path(archive.name, member.name)
        found = _flattened(member, name.parent) if member.suffix == ".zip" else {name: member}
        size += sum(file.size for file in found.values())
        check_size(archive.name, size, MAX_ARCHIVE_BYTES)
        files |= found
    return files


@contextmanager
def readable(name: str) -> Iterator[None]:
    """Turn the errors of a damaged or locked archive into a message."""
    try:
        yield
    # zipfile reports a password as a RuntimeError, and an unknown method as a subclass of it.
    except (
        zipfile.BadZipFile,
        lzma.LZMAError,
        zlib.error,
        EOFError,
        RuntimeError,
        OSError,
    ) as error:
        # gzip and bz2 report damage as an OSError with no number, unlike the system's own faults.
        if isinstance(error, OSError) and error.errno:
            raise
        raise DataError(
            f"{name} can't be unpacked ({error}). Download it again, or unpack it yourself."
        ) from error
