"""`explore` and `report`: a page on disk, its findings in the terminal, and both in a notebook."""

from pathlib import Path

from kagglekit.errors import DataError
from kagglekit.extensions import blamed_on
from kagglekit.reports.drawing.page import Page
from kagglekit.results.report import Report
from kagglekit.results.views import DEMO
from kagglekit.runs.ranking import contenders, ranked
from kagglekit.runs.run import Run
from kagglekit.workspace.outputs import writable_path, writing
from kagglekit.workspace.workspace import Workspace


def explore(workspace: Workspace, out: str | Path | None, force: bool) -> Report:
    path = _path(workspace, out or workspace.home / "reports" / "explore.html", force)
    problem, tables = workspace.read()
    with workspace.reporter.stage("Exploring the data"):
        from kagglekit.reports.data.explore import data_page

        with blamed_on("The adapter's `plots`"):
            charts = list(workspace.adapter.plots(problem.dataset.train_for(workspace.adapter)))
        return _written(workspace, path, data_page(workspace.name, problem, tables, charts))


def report(workspace: Workspace, wanted: str | Run, out: str | Path | None, force: bool) -> Report:
    run = workspace.find(wanted)
    path = _path(workspace, out or workspace.home / "reports" / f"{run.id}.html", force)
    peers = ranked([each for each in workspace.store.all() if each.problem.id == run.problem.id])
    with workspace.reporter.stage(f"Examining {run.label}"):
        from kagglekit.api.showing import show
        from kagglekit.reports.run.report import run_page

        problem, details = workspace.problem_of(run), show(workspace, run)
        page = run_page(workspace.name, problem, details, peers, contenders(peers))
        return _written(workspace, path, page)


def _path(workspace: Workspace, out: str | Path, force: bool) -> Path:
    if Path(out).suffix.lower() not in (".html", ".htm"):
        raise DataError(f"A report is a web page, but {out} does not end in .html. Rename it.")
    return writable_path(workspace, out, force)


def _written(workspace: Workspace, path: Path, page: Page) -> Report:
    html = page.html(DEMO if workspace.is_demo else "")
    with writing(workspace, path) as draft:
        draft.write_text(html, encoding="utf-8")
    return Report(path, page.findings, workspace.is_demo, html)
