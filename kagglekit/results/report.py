"""What `explore` and `report` return: a page on disk, and its findings."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from html import escape
from pathlib import Path
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from kagglekit.progress import plain
from kagglekit.reports.drawing.page import Finding
from kagglekit.results.views import Result, demo_lines

_STYLES = {"alarm": "bold red", "check": "yellow", "note": "blue", "clear": "green"}


@dataclass(frozen=True)
class Report(Result):
    """An HTML page. A notebook shows it inline, and a terminal its findings."""

    file: Path
    findings: list[Finding]
    """The gravest first."""
    demo: bool
    html: str = field(repr=False)

    def lines(self) -> Iterator[RenderableType]:
        yield from demo_lines(self.demo)
        for each in self.findings:
            yield Text.assemble((f"{each.level:<7}", _STYLES[each.level]), plain(each.text))
        yield Text.assemble(("Wrote  ", "dim"), plain(self.file))

    def summary(self) -> dict[str, Any]:
        findings = [asdict(finding) for finding in self.findings]
        return {"file": str(self.file), "findings": findings, "demo": self.demo}

    def _repr_mimebundle_(self, *_: Any, **__: Any) -> dict[str, str]:
        # In a frame, the page's style and the notebook's leave each other alone.
        frame = f'<iframe sandbox srcdoc="{escape(self.html)}" width="100%" height="800"></iframe>'
        return {"text/html": frame, "text/plain": "\n".join(each.text for each in self.findings)}
