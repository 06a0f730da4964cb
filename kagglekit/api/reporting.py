"""`explore` and `report`: a page on disk, its findings in the terminal, and both in a notebook."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from html import escape
from pathlib import Path
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from kagglekit.errors import DataError
from kagglekit.extensions import blamed_on
from kagglekit.progress import plain
from kagglekit.reports.drawing.page import Finding, Page
from kagglekit.results.views import DEMO, Shown
from kagglekit.runs.ranking import ranked
from kagglekit.runs.run import Run
from kagglekit.workspace.outputs import free_path, writing
from kagglekit.workspace.workspace import Workspace

_STYLES = {"alarm": "bold red", "check": "yellow", "note": "blue", "clear": "green"}


@dataclass(frozen=True)
class Report(Shown):
    file: Path
    findings: list[Finding]
    """The gravest first."""
    demo: bool
    html: str = field(repr=False)

    def lines(self) -> Iterator[RenderableType]:
        yield from [plain(DEMO, "yellow")] * self.demo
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


def explore(workspace: Workspace, out: str | Path | None, force: bool) -> Report:
    path = _path(workspace, out or workspace.home / "reports" / "explore.html", force)
    # In this order the files are read once: `problem` lets go of the tables.
    tables, problem = workspace.tables, workspace.problem
    vars(workspace).pop("tables", None)
    with workspace.reporter.stage("Exploring the data"):
        from kagglekit.reports.data.explore import data_page

        with blamed_on("The adapter's `plots`"):
            charts = list(workspace.adapter.plots(problem.dataset.train))
        return _written(workspace, path, data_page(workspace.name, problem, tables, charts))


def report(workspace: Workspace, wanted: str | Run, out: str | Path | None, force: bool) -> Report:
    run = workspace.find(wanted)
    path = _path(workspace, out or workspace.home / "reports" / f"{run.id}.html", force)
    board = ranked([each for each in workspace.store.all() if each.problem.id == run.problem.id])
    with workspace.reporter.stage(f"Examining {run.label}"):
        from kagglekit.reports.run.report import run_page

        page = run_page(
            workspace.name, workspace.problem_of(run), run, board, workspace.contenders(board)
        )
        return _written(workspace, path, page)


def _path(workspace: Workspace, out: str | Path, force: bool) -> Path:
    if Path(out).suffix.lower() not in (".html", ".htm"):
        raise DataError(f"A report is a web page, but {out} does not end in .html. Rename it.")
    return free_path(workspace, out, force)


def _written(workspace: Workspace, path: Path, page: Page) -> Report:
    demo = workspace.demo_rows is not None
    html = page.html(DEMO * demo)
    with writing(workspace, path) as draft:
        draft.write_text(html, encoding="utf-8")
    return Report(path, page.findings, demo, html)
