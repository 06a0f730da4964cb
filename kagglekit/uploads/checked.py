"""The file to submit: written from a Run or named by the user, then read back and validated."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from kagglekit.data.dataset import Dataset
from kagglekit.errors import SubmissionError
from kagglekit.kaggle.download import in_notebook
from kagglekit.runs.run import ProblemInfo, Run
from kagglekit.scoring.answers import Arrays, decide
from kagglekit.storage.digests import file_digest
from kagglekit.submission.faults import Fault
from kagglekit.submission.validator import check_submission
from kagglekit.submission.writer import check_ending, write_submission
from kagglekit.uploads.ledger import Ledger
from kagglekit.wording import number
from kagglekit.workspace.outputs import run_behind, writable_path, writing
from kagglekit.workspace.workspace import Workspace


@dataclass(frozen=True)
class CheckedFile:
    """A submission file that Kaggle would accept, with the answers that were read from it."""

    path: Path
    digest: str
    """Of the file's bytes when it was checked."""
    answers: Arrays
    dataset: Dataset
    problem: ProblemInfo
    run: Run | None
    """None for a file that no stored Run wrote."""
    outside: bool
    """Whether the user named the file, and not a Run."""
    forced: bool
    """Whether it has faults that only --force lets pass."""

    @cached_property
    def fingerprint(self) -> str:
        """Of the answers, whatever the file's name, row order and packing."""
        hashed = hashlib.sha256()
        for each in self.answers:
            hashed.update(np.ascontiguousarray(each).data)
        return hashed.hexdigest()[:12]

    @property
    def description(self) -> str:
        if self.run:
            return f"{self.run.label}, local {self.run.metric} {number(self.run.local_score)}"
        return self.path.name

    def command(self, workspace: Workspace, message: str | None, force: bool) -> str:
        """The command that uploads it."""
        words = ["--run", self.run.id] if self.run and not self.outside else ["--file", self.path]
        if message:
            words.append(f"--message={message}")
        if force:
            words.append("--force")
        return workspace.command("submit", *words, "--upload")

    def is_forced(self, workspace: Workspace, force: bool) -> bool:
        """An upload that was cut off has passed the guards, so its retry needs no --force."""
        return force or Ledger(workspace).unfinished(self.fingerprint) is not None


def output_path(workspace: Workspace, out: str | Path | None, force: bool) -> Path | None:
    """Where the user or a Kaggle notebook wants the file; None if neither says."""
    if not out and not in_notebook():
        return None
    path = Path(out or "submission.csv")
    check_ending(path)
    return writable_path(workspace, path, force)


def write_and_check(workspace: Workspace, run: Run, path: Path | None, force: bool) -> CheckedFile:
    path = path or workspace.home / "submissions" / f"{run.id}.csv"
    dataset = workspace.problem_of(run).dataset
    with workspace.reporter.stage("Writing the file"), writing(workspace, path, run) as draft:
        answers = decide(dataset.layout, workspace.store.predictions(run, "test"), run.rules)
        write_submission(draft, dataset.layout, dataset.test_ids, answers)
    if workspace.has_data and workspace.info != run.problem:
        # An old Run's file must fit today's sample.
        dataset = replace(dataset, sample=workspace.dataset.sample)
    return _checked(workspace, path, dataset, run.problem, run, force)


def check_outside_file(workspace: Workspace, file: str | Path, force: bool) -> CheckedFile:
    path, dataset = Path(file).expanduser().resolve(), workspace.dataset
    problem = workspace.required_info
    return _checked(workspace, path, dataset, problem, None, force)


def _checked(
    workspace: Workspace,
    path: Path,
    dataset: Dataset,
    problem: ProblemInfo,
    writer: Run | None,
    force: bool,
) -> CheckedFile:
    digest = file_digest(path) if path.is_file() else ""
    with workspace.reporter.stage("Checking the file"):
        found = check_submission(path, dataset.layout, dataset.sample)
    # A Run's own answers may equal the sample's, as `prior`'s often do.
    faults = [fault for fault in found.faults if not (writer and fault.kind == "sample")]
    if not all(fault.wasteful for fault in faults):
        raise _unfit(path, faults)
    assert found.answers
    run = writer or run_behind(workspace, path)
    checked = CheckedFile(
        path, digest, found.answers, dataset, problem, run, writer is None, bool(faults)
    )
    if faults and not checked.is_forced(workspace, force):
        raise _unfit(path, faults, "\n--force takes it anyway.")
    return checked


def _unfit(path: Path, faults: list[Fault], advice: str = "") -> SubmissionError:
    lines = "".join(f"\n  {fault.message}" for fault in faults)
    return SubmissionError(f"{path} is not fit to send:{lines}{advice}")
