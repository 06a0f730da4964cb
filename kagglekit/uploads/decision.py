"""Whether a file goes to Kaggle, and if it does not, what the user can do next."""

from dataclasses import dataclass

from kagglekit.errors import KaggleError, SubmissionError
from kagglekit.kaggle.failures import code_only
from kagglekit.kaggle.info import saved_info
from kagglekit.runs.run import Run
from kagglekit.uploads.checked import CheckedFile
from kagglekit.uploads.guards import doubts
from kagglekit.uploads.ledger import Upload
from kagglekit.uploads.options import UploadOptions
from kagglekit.uploads.practice import is_scored_here, practice_refusal
from kagglekit.uploads.preflight import preflight
from kagglekit.uploads.public import PublicLeaderboard, Rank
from kagglekit.uploads.sending import send
from kagglekit.workspace.outputs import is_from_demo, is_from_practice
from kagglekit.workspace.workspace import Workspace


@dataclass(frozen=True)
class Outcome:
    """What became of a checked file."""

    next_step: str
    upload: Upload | None = None
    rank: Rank | None = None


def destination(
    workspace: Workspace, options: UploadOptions, run: Run | None, before_training: bool
) -> str | None:
    """The slug to send to, if the file is to be sent and nothing known so far stands in the way."""
    if not (options.upload or (options.upload is None and workspace.can_ask)):
        return None
    if workspace.is_demo:
        if options.upload:
            raise SubmissionError("Demo data is never uploaded. Leave out --demo or --upload.")
        return None
    if is_scored_here(workspace) or (run and _kept_for_practice(workspace, run, options)):
        return None
    try:
        if not (slug := workspace.adapter.slug):
            raise SubmissionError(f"The adapter of {workspace.name} names no Kaggle `slug`.")
        if before_training or not options.upload:
            preflight(workspace, slug)
    except (KaggleError, SubmissionError) as error:
        if options.upload:
            error.args = (f"{error}\nWith --no-upload it stops at the checked file.",)
            raise
        workspace.reporter.warn(f"{error}\nSo this stops at the checked file.")
        return None
    return slug


def upload_or_keep(
    workspace: Workspace, checked: CheckedFile, slug: str | None, options: UploadOptions
) -> Outcome:
    """Send the file to `slug`, if there is one and neither a guard nor the user objects."""
    if checked.problem.demo:
        return Outcome("Use the real data: leave out --demo.")
    if refusal := _kept_for_practice(workspace, checked.run, options):
        return Outcome(refusal)
    if checked.run is None and is_from_demo(workspace, checked.path):
        raise SubmissionError(f"{checked.path} was made from demo data, and is never uploaded.")
    if checked.outside and is_from_practice(workspace, checked.path):
        raise SubmissionError(
            f"{checked.path} was made for a practice competition, and is never uploaded."
        )
    refuse = bool(slug) and not checked.is_forced(workspace, options.force)
    doubted = _check_doubts(workspace, checked, refuse)
    if slug and (upload := send(workspace, slug, checked, options)):
        return _uploaded(workspace, checked, upload)
    if not workspace.adapter.slug:
        return Outcome("")
    if (info := saved_info(workspace.downloads)) and info.code_only:
        return Outcome(code_only(workspace.adapter.slug))
    force = options.force and bool(slug or doubted or checked.forced)
    return Outcome(f"Send it: {checked.command(workspace, options.message, force)}")


def _kept_for_practice(workspace: Workspace, run: Run | None, options: UploadOptions) -> str | None:
    """As `practice_refusal`, but raises if the user asked for an upload."""
    refusal = practice_refusal(workspace, run)
    if refusal and options.upload:
        raise SubmissionError(refusal)
    return refusal


def _check_doubts(workspace: Workspace, checked: CheckedFile, refuse: bool) -> bool:
    """Whether a guard doubts the file. With `refuse` that is an error, and else a warning."""
    found = list(doubts(workspace, checked.dataset, checked.run, checked.answers))
    if found and refuse:
        lines = "".join(f"\n  {doubt}" for doubt in found)
        raise SubmissionError(
            f"{checked.path} would probably waste an upload:{lines}\n"
            "Nothing was uploaded; --force sends it anyway."
        )
    for doubt in found:
        workspace.reporter.warn(f"{doubt} An upload takes --force.")
    return bool(found)


def _uploaded(workspace: Workspace, checked: CheckedFile, upload: Upload) -> Outcome:
    public = PublicLeaderboard.saved(workspace, checked.problem)
    if public and (leak := public.leak_warning()):
        workspace.reporter.note(leak)
    later = ""
    if upload.status == "pending":
        later = f"The score is pending. Fetch it: {workspace.command('leaderboard', '--refresh')}"
    return Outcome(later, upload, public.rank(upload.public_score) if public else None)
