"""Where a model's code comes from: an entry point, a file, or an object in memory."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import EntryPoint
from pathlib import Path
from typing import Any, Self

from kagglekit import extensions
from kagglekit.errors import ModelError, nearest
from kagglekit.storage.digests import code_digest, digest, package_digest
from kagglekit.storage.objects import object_digest, pack, unpack


@dataclass(frozen=True)
class ModelSource:
    """Enough to load a model in another process, without loading it in this one."""

    name: str
    entry: str | None = None
    script: Path | None = None
    pickled: bytes | None = None
    original: Path | None = None
    """The file that `script` is a copy of. It is the one to run, until someone edits it."""

    @classmethod
    def find(cls, model: object) -> Self:
        if not isinstance(model, str):
            name = getattr(model, "__name__", type(model).__name__)
            return cls(name, pickled=pack(model))
        if extensions.is_reference(model):
            script, name = extensions.split_reference(model)
            return cls(name, script=script)
        if entry := extensions.find_entry(extensions.MODELS, model):
            return cls(model, entry=entry.value)
        names = ["auto", *extensions.installed(extensions.MODELS)]
        raise ModelError(
            f"There is no model {model!r}. {nearest(model, names)} `kagglekit list` shows them all."
        )

    @property
    def slug(self) -> str:
        return re.sub(r"[^a-z0-9]+", "-", self.name.lower()).strip("-") or "model"

    @cached_property
    def family(self) -> str:
        """Models of one family may share a worker."""
        if self.entry:
            return self.entry.partition(":")[0].strip()
        return self.fingerprint()

    def fingerprint(self) -> str:
        if self.entry:
            return digest(self.entry, package_digest(self.family.partition(".")[0]))
        if self.script:
            return digest(self.name, code_digest(self.script))
        return object_digest(unpack(self.pickled or b""))

    def load(self) -> Any:
        if self.entry:
            return EntryPoint(self.name, self.entry, extensions.MODELS).load()
        if self.script:
            first = self.original
            unedited = first and first.is_file() and code_digest(first) == code_digest(self.script)
            return extensions.load_reference(f"{first if unedited else self.script}:{self.name}")
        return unpack(self.pickled or b"")

    def keep(self, folder: Path) -> Self:
        """Copy what no installed package holds into `folder`, and return the copy's source."""
        folder.mkdir(parents=True, exist_ok=True)
        if self.pickled:
            (folder / "model.pickle").write_bytes(self.pickled)
        if not self.script:
            return self
        return replace(self, script=extensions.copy_code(self.script, folder), original=self.script)

    @classmethod
    def kept(cls, name: str, script_name: str | None, folder: Path) -> Self:
        """The source that `keep` left in `folder`."""
        if script_name:
            return cls(name, script=folder / script_name)
        pickle = folder / "model.pickle"
        return cls(name, pickled=pickle.read_bytes()) if pickle.exists() else cls.find(name)
