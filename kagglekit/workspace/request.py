"""What a user said when they named a competition."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from kagglekit.contracts.adapter import Adapter
from kagglekit.data.settings import Settings
from kagglekit.errors import DataError
from kagglekit.extensions import is_reference
from kagglekit.shell import shell_line
from kagglekit.workspace.adapters import name_of


@dataclass(frozen=True)
class Request:
    """A competition, its workspace, and the settings that are to change."""

    competition: str | Adapter | type[Adapter]
    name: str
    root: Path
    root_as_given: str | Path | None
    data: Any
    settings: Settings
    demo: bool | int
    """A number gives the demo's training rows."""

    @classmethod
    def of(
        cls,
        competition: str | Adapter | type[Adapter],
        workspace: str | Path | None,
        data: Any,
        settings: Settings,
        demo: bool | int,
    ) -> Self:
        if demo and data is not None:
            raise DataError("--demo makes its own data. Leave out --demo or --data.")
        root = Path(workspace or os.environ.get("KAGGLEKIT_WORKSPACE") or ".kagglekit")
        name = name_of(competition)
        return cls(competition, name, root.expanduser().resolve(), workspace, data, settings, demo)

    @property
    def home(self) -> Path:
        return self.root / self.name / ("demo" if self.demo else "")

    @property
    def downloads(self) -> Path:
        return self.home / "data"

    def once_saved(self) -> Self:
        """Without the settings that are now saved, so that they don't override a later edit."""
        return replace(self, data=None, settings=Settings(), demo=bool(self.demo))

    def command(self, verb: str, *words: object) -> str:
        """A command for this competition and workspace that can be pasted into a shell."""
        is_file = isinstance(self.competition, str) and is_reference(self.competition)
        line = ["kagglekit", verb, self.competition if is_file else self.name, *words]
        if self.demo:
            line.append("--demo")
        if self.root_as_given:
            line += ["--workspace", self.root_as_given]
        return shell_line(line)
