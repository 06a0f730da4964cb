"""`list`: the installed models and competitions."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from typing import Any

from rich.console import RenderableType

from kagglekit import extensions
from kagglekit.errors import KagglekitError
from kagglekit.progress import plain
from kagglekit.results.views import Shown, table


@dataclass(frozen=True)
class Installed:
    kind: str
    name: str
    package: str
    problem: str | None


@dataclass(frozen=True)
class Catalog(Shown):
    entries: list[Installed]
    checked: bool

    def lines(self) -> Iterator[RenderableType]:
        shown = table("Kind", "Name", "From", "Status" if self.checked else "")
        for entry in self.entries:
            status = plain(entry.problem, "red") if entry.problem else "ready" * self.checked
            shown.add_row(entry.kind, plain(entry.name, "bold"), plain(entry.package), status)
        yield shown

    def summary(self) -> list[dict[str, Any]]:
        return [asdict(entry) for entry in self.entries]


def installed(check: bool = False) -> Catalog:
    """What is installed, and by which package. Only with `check` is any of it loaded."""
    entries = []
    for kind, group in (("model", extensions.MODELS), ("competition", extensions.COMPETITIONS)):
        for name, claims in extensions.installed(group).items():
            packages = ", ".join(map(extensions.package_of, claims))
            entries.append(
                Installed(kind, name, packages, "It is claimed twice." if claims[1:] else None)
            )
    return Catalog(_checked(entries) if check else entries, check)


def _checked(entries: list[Installed]) -> list[Installed]:
    from kagglekit.execution.jobs import Job
    from kagglekit.execution.source import ModelSource
    from kagglekit.execution.workers import Workers
    from kagglekit.workspace.adapters import adapter_of

    def load(entry: Installed) -> Installed:
        try:
            if entry.kind == "model":
                workers.run(Job(ModelSource.find(entry.name), {}))
            else:
                adapter_of(entry.name)
        except KagglekitError as error:
            return replace(entry, problem=str(error))
        return entry

    with closing(Workers()) as workers:
        return [load(entry) for entry in entries]
