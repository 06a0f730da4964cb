"""`submit`: from a model, a Run or a file to a checked submission."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import RenderableType

from kagglekit.api import training
from kagglekit.api.outputs import free_path, run_behind, writing
from kagglekit.api.project import Project
from kagglekit.api.views import DEMO, Shown, fact, number, run_lines
from kagglekit.errors import DataError, SubmissionError
from kagglekit.progress import plain
from kagglekit.runs.run import Run

if TYPE_CHECKING:
    from kagglekit.runs.ground import Ground
    from kagglekit.submission.validator import Checked


@dataclass(frozen=True)
class Submission(Shown):
    file: Path
    rows: int
    metric: str
    demo: bool
    run: Run | None
    """None for a file that no stored Run wrote."""
    uploaded: bool = False
    public_score: float | None = None
    """From Kaggle, or from the public part of a practice competition's answers."""
    next_step: str = ""

    def lines(self) -> Iterator[RenderableType]:
        if self.run:
            yield from run_lines(self.run)
        else:
            yield from [plain(DEMO, "yellow")] * self.demo
            yield fact("Local score", "none: no stored Run wrote this file")
        yield fact("File", f"{self.file} ({self.rows:,} rows, checked)")
        if self.public_score is not None:
            yield fact("Public score", number(self.public_score), "bold green")
        if self.next_step:
            yield fact("Next", self.next_step)

    def summary(self) -> dict[str, Any]:
        about = self.run.summary() if self.run else {"run": None, "local_score": None}
        return about | {
            "metric": self.metric,
            "demo": self.demo,
            "file": str(self.file),
            "rows": self.rows,
            "uploaded": self.uploaded,
            "public_score": self.public_score,
        }


def submit(
    project: Project,
    model: Any,
    run: str | Run | None,
    file: str | Path | None,
    out: str | Path | None,
    force: bool,
    options: training.Options,
) -> Submission:
    if sum(each is not None for each in (model, run, file)) > 1:
        raise DataError("Name one thing to submit: a model, a Run or a file.")
    if ((run or file) and replace(options, name=None) != training.Options()) or (file and out):
        raise DataError("A stored Run or a file is sent as it is. Leave out the training options.")
    path = _out_path(project, out, force) if not file else None
    if file:
        path, ground = Path(file).expanduser().resolve(), project.ground
        checked = _checked(project, ground, path, forgive=False)
        source = run_behind(project, path)
    else:
        source = _run_to_send(project, model, run, options)
        ground = project.ground_of(source)
        path = path or project.home / "submissions" / f"{source.id}.csv"
        _write(project, ground, source, path)
        checked = _checked(project, _todays(project, ground), path, forgive=True)
    submission = Submission(path, checked.rows, ground.basis.metric, ground.basis.demo, source)
    if project.has_data and project.answers is not None:
        return _scored_in_practice(project, submission)
    if submission.demo:
        return replace(submission, next_step="Use the real data: leave out --demo.")
    what = ("--run", source.id) if source and not file else ("--file", path)
    return replace(submission, next_step=f"Send it: {project.command('submit', *what, '--upload')}")


def _out_path(project: Project, out: str | Path | None, force: bool) -> Path | None:
    from kagglekit.kaggle.download import in_notebook

    if not (out := out or ("submission.csv" if in_notebook() else None)):
        return None
    from kagglekit.submission.writer import check_ending

    check_ending(Path(out))
    return free_path(project, out, force)


def _run_to_send(
    project: Project, model: Any, run: str | Run | None, options: training.Options
) -> Run:
    if run:
        return training.named(project, project.find(run), options.name)
    return training.train_one(project, training.AUTO if model is None else model, options)


def _write(project: Project, ground: Ground, run: Run, path: Path) -> None:
    from kagglekit.submission.answers import decide
    from kagglekit.submission.writer import write_submission

    dataset = ground.dataset
    with project.reporter.stage("Writing the file"), writing(project, path, run) as draft:
        answers = decide(dataset.layout, project.store.predictions(run, "test"), run.rules)
        write_submission(draft, dataset.layout, dataset.test_ids, answers)


def _todays(project: Project, ground: Ground) -> Ground:
    """An old Run's file must fit today's sample, if the data is still at hand."""
    if not project.has_data:
        return ground
    return replace(ground, dataset=replace(ground.dataset, sample=project.ground.dataset.sample))


def _checked(project: Project, ground: Ground, path: Path, forgive: bool) -> Checked:
    """`forgive` is for our own files: `prior` may well equal the sample."""
    from kagglekit.submission.validator import check_submission

    with project.reporter.stage("Checking the file"):
        checked = check_submission(path, ground.dataset.layout, ground.dataset.sample)
    if faults := [each for each in checked.faults if not (forgive and each.kind == "sample")]:
        lines = "".join(f"\n  {fault.message}" for fault in faults)
        raise SubmissionError(f"{path} is not fit to send:{lines}")
    return checked


def _scored_in_practice(project: Project, submission: Submission) -> Submission:
    from kagglekit.api.checking import score

    public = score(project, submission.file, None, "public").score
    run = submission.run
    if run and run.metric == project.ground.basis.metric:
        run = project.store.update(run, public_score=public)
    private = project.command("score", submission.file, "--part", "private")
    return replace(
        submission,
        run=run,
        public_score=public,
        next_step=f"This is a practice competition. When you are done: {private}",
    )
