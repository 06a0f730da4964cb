"""Results kept by a key of all that they depend on, so that no command computes them again."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from kagglekit.storage.atomic import atomic
from kagglekit.storage.digests import file_digest
from kagglekit.storage.folders import checksum, files_in, share, size_of
from kagglekit.storage.locks import KeyedLocks
from kagglekit.storage.records import DamagedError, read_record, write_record

_MANIFEST = "checksums.json"
_MOST_UNUSED_BYTES = 2 * 10**9


class Cache:
    """Folders of results by key, shared between commands.

    A command works on its own links to the entries, so the cache may be emptied at any time.
    """

    def __init__(self, root: Path, scratch: Path) -> None:
        self._root, self._own = root, scratch / "cache"
        self._making = KeyedLocks()

    def get(self, key: str) -> Path | None:
        if (own := self._own / key).exists():
            return own
        with suppress(OSError, DamagedError, KeyError), atomic(own) as draft:
            share(self._root / key, draft)
            if read_record(draft / _MANIFEST, "")["files"] != _checksums(draft):
                raise DamagedError(key)
            os.utime(self._root / key)
        return own if own.exists() else None

    def put(self, key: str, write: Callable[[Path], object]) -> Path:
        with atomic(own := self._own / key) as draft:
            draft.mkdir()
            write(draft)
            write_record(draft / _MANIFEST, {"key": key, "files": _checksums(draft)})
        shutil.rmtree(self._root / key, ignore_errors=True)
        # Another command may be emptying the cache, which must not fail this one.
        with suppress(OSError), atomic(self._root / key) as draft:
            share(own, draft)
        return own

    def fetch(self, key: str, write: Callable[[Path], object]) -> Path:
        """The entry's folder, which `write` fills if there is none yet."""
        with self._making[key]:
            return self.get(key) or self.put(key, write)

    def trim(self) -> None:
        """Keep what this command used, and the most recently used of the rest."""
        with suppress(OSError):  # Another command may be trimming too.
            unused = [
                each for each in self._root.glob("[!.]*") if not (self._own / each.name).exists()
            ]
            total = 0
            for entry in sorted(unused, key=lambda entry: -entry.stat().st_mtime):
                total += size_of(entry)
                if total > _MOST_UNUSED_BYTES:
                    shutil.rmtree(entry)


def content_of(entry: Path) -> str:
    """A fingerprint of an entry, for the keys of what is made from it."""
    return file_digest(entry / _MANIFEST)


def _checksums(folder: Path) -> dict[str, int]:
    files = [path for path in files_in(folder) if path != folder / _MANIFEST]
    return {path.relative_to(folder).as_posix(): checksum(path) for path in files}
