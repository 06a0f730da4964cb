"""A model, feature or adapter that someone supplied, and the copy that a Run keeps of it."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import EntryPoint
from pathlib import Path
from typing import Any, Self

from kagglekit import extensions
from kagglekit.errors import KagglekitError
from kagglekit.storage.digests import (
    code_digest,
    code_files,
    digest,
    file_digest,
    package_digest,
    strings_in,
)
from kagglekit.storage.libraries import libraries_of_files, libraries_of_modules
from kagglekit.storage.objects import modules_of, object_digest, pack, strings_of, unpack
from kagglekit.storage.records import intact

_DATA_FILE = re.compile(
    r"(~/|[^~\0])[^\0]{0,200}\.(csv|tsv|json|parquet|feather|xlsx?|np[yz]|pkl|zip|gz)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Code:
    """An entry point, a thing in a file, or an object in memory. Making one runs none of it."""

    name: str
    fingerprint: str
    entry: str | None = None
    file: str | None = None
    """Where its copy lies within `root`: a script, or a pickle."""
    original: str | None = field(default=None, compare=False)
    """The user's own script."""
    root: Path | None = field(default=None, compare=False)
    given: Any = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, thing: object, group: str = "") -> Self | None:
        """None for a name that no package claims in the entry-point group."""
        if not isinstance(thing, str):
            name = getattr(thing, "__name__", type(thing).__name__)
            fingerprint = _object_fingerprint(thing)
            return cls(name, fingerprint, file=f"code/{fingerprint[:12]}.pickle", given=thing)
        if extensions.is_reference(thing):
            script, name = extensions.split_reference(thing)
            fingerprint = digest(name, code_digest(script))
            file = f"code/{fingerprint[:12]}/{script.name}"
            return cls(name, fingerprint, file=file, original=str(script))
        if entry := extensions.find_entry(group, thing):
            return cls(thing, _entry_fingerprint(entry.value), entry.value)
        return None

    @property
    def script(self) -> Path | None:
        """The file to run: the user's own until it is edited, since it may read files beside it."""
        if not (self.file or "").endswith(".py"):
            return None
        original = Path(self.original or "")
        if self.root is None or (
            original.is_file() and digest(self.name, code_digest(original)) == self.fingerprint
        ):
            return original
        return self.root / (self.file or "")

    def reference(self) -> Any:
        """What a user would give to name it."""
        if script := self.script:
            return f"{script}:{self.name}"
        return self.name if self.entry else self.load()

    def load(self) -> Any:
        if self.entry:
            return EntryPoint(self.name, self.entry, "").load()
        while script := self.script:
            # If the user saved their file while it loaded, the copy is loaded instead.
            try:
                thing = extensions.load_reference(f"{script}:{self.name}")
            except (KagglekitError, SystemExit):
                if script == self.script:
                    raise
            if script == self.script:
                return thing
        if self.given is not None:
            return self.given
        assert self.root and self.file
        with intact(path := self.root / self.file, "Give the object again, and train anew."):
            return unpack(path.read_bytes())

    def has_changed(self) -> bool:
        """A script's copy can't change, but a package can, and so can what a pickle imports."""
        if self.entry:
            return _entry_fingerprint(self.entry) != self.fingerprint
        return not self.script and _object_fingerprint(self.load()) != self.fingerprint

    @cached_property
    def libraries(self) -> dict[str, str]:
        """The version of each library that it imports."""
        if self.entry:
            return libraries_of_modules({self.entry.partition(":")[0].strip()}, follow=True)
        if script := self.script:
            return libraries_of_files(code_files(script))
        return libraries_of_modules(modules_of(self.load()))

    def data_files(self) -> list[str]:
        """The digests of the data files that it names, from its own folder or the working one."""
        if script := self.script:
            texts = {text for file in code_files(script) for text in strings_in(file)}
        else:
            texts = set() if self.entry else strings_of(self.load())
        folders = [Path(), *([script.parent] if script else [])]
        names = [Path(text).expanduser() for text in texts if _DATA_FILE.fullmatch(text)]
        files = {folder / name for folder in folders for name in names}
        return sorted({file_digest(file) for file in files if file.is_file()})

    def kept_in(self, root: Path) -> Self:
        """Copy into `root` what no installed package holds, so that later edits don't reach it."""
        if self.file is None:
            return self
        (copy := root / self.file).parent.mkdir(parents=True, exist_ok=True)
        if script := self.script:
            extensions.copy_code(self.root / self.file if self.root else script, copy.parent)
        else:
            copy.write_bytes(pack(self.load()))
        return replace(self, root=root)

    def record(self) -> dict[str, Any]:
        """As JSON. With the `root` of its copy, these fields make it again."""
        return {
            key: getattr(self, key) for key in ("name", "fingerprint", "entry", "file", "original")
        }


def _entry_fingerprint(entry: str) -> str:
    return digest(entry, package_digest(re.split(r"[.:\s]", entry)[0]))


def _object_fingerprint(thing: object) -> str:
    # An object and its unpickled copy may pickle differently, so the copy is always digested.
    return object_digest(unpack(pack(thing)))
