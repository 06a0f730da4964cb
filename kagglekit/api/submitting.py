"""`submit`: from a model, a Run or a file to a checked submission."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import RenderableType

from kagglekit.api import training
from kagglekit.errors import DataError, KaggleError, SubmissionError
from kagglekit.kaggle.info import saved_info
from kagglekit.progress import plain
from kagglekit.results.views import DEMO, Shown, fact, run_lines
from kagglekit.runs.run import Run
from kagglekit.storage.digests import file_digest
from kagglekit.wording import number
from kagglekit.workspace.outputs import free_path, is_from_demo, run_behind, writing
from kagglekit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from kagglekit.runs.problem import Problem
    from kagglekit.scoring.answers import Arrays
    from kagglekit.submission.validator import Checked, Fault
    from kagglekit.uploads.ledger import Upload
    from kagglekit.uploads.public import Rank


@dataclass(frozen=True)
class Sending:
    upload: bool | None
    """None asks, where someone can answer."""
    message: str | None
    force: bool
    wait: float
    """Seconds to wait for the score."""

    def __post_init__(self) -> None:
        if not self.wait >= 0:
            raise DataError(f"The wait is {self.wait}. Give a number of seconds, 0 or more.")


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
    private_score: float | None = None
    """Kaggle tells it once a competition is over."""
    rank: Rank | None = None
    next_step: str = ""

    def lines(self) -> Iterator[RenderableType]:
        if self.run:
            yield from run_lines(self.run)
        else:
            yield from [plain(DEMO, "yellow")] * self.demo
            yield fact("Local score", "none: no stored Run wrote this file")
        yield fact(
            "File", f"{self.file} ({self.rows:,} rows, checked{', uploaded' * self.uploaded})"
        )
        if self.public_score is not None:
            yield fact("Public score", number(self.public_score), "bold green")
        if self.private_score is not None:
            yield fact("Private", number(self.private_score))
        if self.rank:
            yield fact("Public rank", f"{self.rank.place:,} of {self.rank.teams:,} teams")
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
            "private_score": self.private_score,
            "rank": self.rank and asdict(self.rank),
        }


def submit(
    workspace: Workspace,
    model: Any,
    run: str | Run | None,
    file: str | Path | None,
    out: str | Path | None,
    sending: Sending,
    options: training.Options,
) -> Submission:
    if sum(each is not None for each in (model, run, file)) > 1:
        raise DataError("Name one thing to submit: a model, a Run or a file.")
    if "" in (run, file):  # Such as a script's unset variable, which must not start `auto`.
        raise DataError("The name of the Run or file to submit is empty. Give one.")
    if ((run or file) and options.chosen() - {"name"}) or (file and (out or options.name)):
        raise DataError("A stored Run or a file is sent as it is. Leave out the training options.")
    path = _out_path(workspace, out, sending.force) if not file else None
    slug = _destination(workspace, sending, before_training=not (run or file))
    if file:
        path, problem = Path(file).expanduser().resolve(), workspace.problem
        digest = file_digest(path) if slug and path.is_file() else ""
        checked = _checked(workspace, problem, path, lambda fault: sending.force and fault.wasteful)
        source = run_behind(workspace, path)
    else:
        source = _run_to_send(workspace, model, run, options)
        problem = workspace.problem_of(source)
        path = path or workspace.home / "submissions" / f"{source.id}.csv"
        _write(workspace, problem, source, path)
        digest = file_digest(path) if slug else ""
        # `prior` may well equal the sample.
        checked = _checked(
            workspace,
            _todays(workspace, problem),
            path,
            lambda fault: fault.kind == "sample" or (sending.force and fault.wasteful),
        )
    submission = Submission(path, checked.rows, problem.info.metric, problem.info.demo, source)
    if _is_practice(workspace):
        return _scored_in_practice(workspace, submission)
    if submission.demo:
        return replace(submission, next_step="Use the real data: leave out --demo.")
    assert checked.answers
    doubted = _guard(
        workspace, problem, submission, checked.answers, bool(slug) and not sending.force
    )
    words = ["--run", source.id] if source and not file else ["--file", str(path)]
    words += [f"--message={sending.message}"] * bool(sending.message)
    words += ["--force"] * (sending.force and bool(slug or doubted or checked.faults))
    command = workspace.command("submit", *words, "--upload")
    if slug:
        from kagglekit.uploads.sending import Parcel, send

        run_id = source.id if source else None
        message = sending.message or _description(submission)
        parcel = Parcel(path, digest, checked.answers, run_id, message, command)
        if upload := send(workspace, slug, parcel, not sending.upload, sending.force, sending.wait):
            return _uploaded(workspace, problem, submission, upload)
    return replace(submission, next_step=_how_to_send(workspace, command))


def _destination(workspace: Workspace, sending: Sending, before_training: bool) -> str | None:
    """The slug to send to, if the file is to be sent and nothing known so far stands in the way."""
    if not (sending.upload or (sending.upload is None and workspace.can_ask)):
        return None
    if workspace.demo_rows is not None and sending.upload:
        raise SubmissionError("Demo data is never uploaded. Leave out --demo or --upload.")
    if workspace.demo_rows is not None or _is_practice(workspace):
        return None
    try:
        if not (slug := workspace.adapter.slug):
            raise SubmissionError(f"The adapter of {workspace.name} names no Kaggle `slug`.")
        if before_training or not sending.upload:
            from kagglekit.uploads.sending import preflight

            preflight(workspace, slug)
    except (KaggleError, SubmissionError) as error:
        if sending.upload:
            error.args = (f"{error}\nWith --no-upload it stops at the checked file.",)
            raise
        workspace.reporter.warn(f"{error}\nSo this stops at the checked file.")
        return None
    return slug


def _is_practice(workspace: Workspace) -> bool:
    return workspace.has_data and workspace.answers is not None


def _guard(
    workspace: Workspace, problem: Problem, submission: Submission, answers: Arrays, refuse: bool
) -> bool:
    """Whether there are doubts about a valid file. They only warn where nothing is refused."""
    from kagglekit.uploads.guards import doubts

    if submission.run is None and is_from_demo(workspace, submission.file):
        raise SubmissionError(f"{submission.file} was made from demo data, and is never uploaded.")
    found = list(doubts(workspace, problem.dataset, submission.run, answers))
    if found and refuse:
        lines = "".join(f"\n  {doubt}" for doubt in found)
        raise SubmissionError(
            f"{submission.file} would probably waste an upload:{lines}\n"
            "Nothing was uploaded; --force sends it anyway."
        )
    for doubt in found:
        workspace.reporter.warn(f"{doubt} An upload takes --force.")
    return bool(found)


def _description(submission: Submission) -> str:
    if run := submission.run:
        return f"{run.label}, local {run.metric} {number(run.local_score)}"
    return submission.file.name


def _how_to_send(workspace: Workspace, command: str) -> str:
    from kagglekit.kaggle.failures import code_only

    if not (slug := workspace.adapter.slug):
        return ""
    info = saved_info(workspace.downloads)
    return code_only(slug) if info and info.code_only else f"Send it: {command}"


def _uploaded(
    workspace: Workspace, problem: Problem, submission: Submission, upload: Upload
) -> Submission:
    from kagglekit.uploads.public import KaggleBoard

    board = KaggleBoard.saved(workspace, problem.info)
    if board and (leak := board.leak()):
        workspace.reporter.note(leak)
    later = f"The score is pending. Fetch it: {workspace.command('leaderboard', '--refresh')}"
    return replace(
        submission,
        run=submission.run and workspace.store.read(submission.run.id),
        uploaded=True,
        public_score=upload.public_score,
        private_score=upload.private_score,
        rank=board.rank(upload.public_score) if board else None,
        next_step=later * (upload.status == "pending"),
    )


def _out_path(workspace: Workspace, out: str | Path | None, force: bool) -> Path | None:
    from kagglekit.kaggle.download import in_notebook

    if not (out := out or ("submission.csv" if in_notebook() else None)):
        return None
    from kagglekit.submission.writer import check_ending

    check_ending(Path(out))
    return free_path(workspace, out, force)


def _run_to_send(
    workspace: Workspace, model: Any, run: str | Run | None, options: training.Options
) -> Run:
    if run:
        return training.named(workspace, workspace.find(run), options.name)
    return training.train_one(workspace, training.AUTO if model is None else model, options)


def _write(workspace: Workspace, problem: Problem, run: Run, path: Path) -> None:
    from kagglekit.scoring.answers import decide
    from kagglekit.submission.writer import write_submission

    dataset = problem.dataset
    with workspace.reporter.stage("Writing the file"), writing(workspace, path, run) as draft:
        answers = decide(dataset.layout, workspace.store.predictions(run, "test"), run.rules)
        write_submission(draft, dataset.layout, dataset.test_ids, answers)


def _todays(workspace: Workspace, problem: Problem) -> Problem:
    """An old Run's file must fit today's sample, if the data is still at hand."""
    if not workspace.has_data:
        return problem
    return replace(
        problem, dataset=replace(problem.dataset, sample=workspace.problem.dataset.sample)
    )


def _checked(
    workspace: Workspace, problem: Problem, path: Path, forgive: Callable[[Fault], bool]
) -> Checked:
    from kagglekit.submission.validator import check_submission

    with workspace.reporter.stage("Checking the file"):
        checked = check_submission(path, problem.dataset.layout, problem.dataset.sample)
    if faults := [each for each in checked.faults if not forgive(each)]:
        lines = "".join(f"\n  {fault.message}" for fault in faults)
        anyway = "\n--force takes it anyway." * all(fault.wasteful for fault in faults)
        raise SubmissionError(f"{path} is not fit to send:{lines}{anyway}")
    return checked


def _scored_in_practice(workspace: Workspace, submission: Submission) -> Submission:
    from kagglekit.api.checking import score

    public = score(workspace, submission.file, None, "public").score
    run = submission.run
    if run and run.metric == workspace.problem.info.metric:
        run = workspace.store.update(run, public_score=public)
    private = workspace.command("score", submission.file, "--part", "private")
    return replace(
        submission,
        run=run,
        public_score=public,
        next_step=f"This is a practice competition. When you are done: {private}",
    )
