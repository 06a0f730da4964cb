"""`submit`: from a model, a Run or a file to a checked submission."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from kagglekit.api import training
from kagglekit.api.deferred import ready_to_submit
from kagglekit.errors import DataError
from kagglekit.results.submission import Submission
from kagglekit.runs.run import Run
from kagglekit.training.options import Options
from kagglekit.uploads.options import UploadOptions
from kagglekit.uploads.practice import is_scored_here
from kagglekit.workspace.acceptance import NotAccepted
from kagglekit.workspace.workspace import Workspace


def submit(
    workspace: Workspace,
    model: Any,
    run: str | Run | None,
    file: str | Path | None,
    out: str | Path | None,
    sending: UploadOptions,
    options: Options,
) -> Submission:
    from kagglekit.uploads.checked import check_outside_file, output_path, write_and_check
    from kagglekit.uploads.decision import destination, upload_or_keep

    if sum(each is not None for each in (model, run, file)) > 1:
        raise DataError("Name one thing to submit: a model, a Run or a file.")
    if "" in (run, file):  # Such as a script's unset variable, which must not start `auto`.
        raise DataError("The name of the Run or file to submit is empty. Give one.")
    if ((run or file) and options.keys() - {"name"}) or (file and (out or options)):
        raise DataError("A stored Run or a file is sent as it is. Leave out the training options.")

    if file:
        checked = check_outside_file(workspace, file, sending.force)
        slug = destination(workspace, sending, checked.run, before_training=False)
    else:
        path = output_path(workspace, out, sending.force)
        stored = workspace.store.named(workspace.find(run), options.get("name")) if run else None
        slug = destination(workspace, sending, stored, before_training=not stored)
        source = stored or training.train_one(workspace, model, options)
        source = ready_to_submit(workspace, source)
        checked = write_and_check(workspace, source, path, sending.force)

    problem, rows = checked.problem, len(checked.answers[0])
    submission = Submission(checked.path, rows, problem.metric, problem.demo, checked.run)
    if is_scored_here(workspace):
        return _scored_in_practice(workspace, submission)
    outcome = upload_or_keep(workspace, checked, slug, sending)
    if not outcome.upload:
        return replace(submission, next_step=outcome.next_step)
    return replace(
        submission,
        run=checked.run and workspace.store.read(checked.run.id),
        uploaded=True,
        public_score=outcome.upload.public_score,
        private_score=outcome.upload.private_score,
        rank=outcome.rank,
        next_step=outcome.next_step,
    )


def _scored_in_practice(workspace: Workspace, submission: Submission) -> Submission:
    from kagglekit.api.checking import score

    try:
        public = score(workspace, submission.file, None, "public").score
    except NotAccepted as error:
        return replace(submission, next_step=f"It has no public score. {error}")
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
