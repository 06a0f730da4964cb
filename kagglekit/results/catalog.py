"""What `list` returns."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from rich.console import RenderableType

from kagglekit.progress import plain
from kagglekit.results.views import Result, table


@dataclass(frozen=True)
class Installed:
    """One entry point, and why it can't be used, if so."""

    kind: str
    name: str
    package: str
    problem: str | None


@dataclass(frozen=True)
class Catalog(Result):
    """The installed models, features and competitions."""

    entries: list[Installed]
    checked: bool

    def lines(self) -> Iterator[RenderableType]:
        shown = table("Kind", "Name", "From", "Status" if self.checked else "")
        for entry in self.entries:
            ready = "ready" if self.checked else ""
            status = plain(entry.problem, "red") if entry.problem else ready
            shown.add_row(entry.kind, plain(entry.name, "bold"), plain(entry.package), status)
        yield shown

    def summary(self) -> list[dict[str, Any]]:
        return [asdict(entry) for entry in self.entries]
