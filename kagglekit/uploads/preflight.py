"""What would stop any upload, asked of Kaggle before the training and again before the upload."""

from dataclasses import replace
from datetime import UTC, datetime

from kagglekit.errors import KaggleError, SubmissionError
from kagglekit.kaggle.client import Client, CompetitionStatus, Quota
from kagglekit.kaggle.failures import CallFailed, code_only
from kagglekit.kaggle.info import saved_info
from kagglekit.kaggle.slug import page
from kagglekit.uploads.ledger import Ledger
from kagglekit.uploads.public import kaggles_metric
from kagglekit.workspace.workspace import Workspace


def preflight(workspace: Workspace, slug: str) -> None:
    """Raise what would stop the upload, and name a local metric that is not Kaggle's."""
    stage = workspace.reporter.stage("Asking Kaggle whether it takes an upload")
    with workspace.clock.paused(), stage, Client(slug) as client:
        status = check_open(workspace, client)
        if not status.joined:
            client.submissions()  # Raises if the rules are not accepted.
        # A cut-off upload may have used the last of today's quota, and must still be resumed.
        today = datetime.now(UTC).date().isoformat()
        if all(each.reported or each.created < today for each in Ledger(workspace).all()):
            check_quota(workspace, client)
    problem = workspace.required_info
    if (theirs := kaggles_metric(workspace, status.info)) not in (None, problem.metric):
        workspace.reporter.warn(
            f"Kaggle scores {slug} by {theirs}, but the local metric is "
            f"{problem.metric}. To match it, use --metric {theirs}."
        )


def check_open(workspace: Workspace, client: Client) -> CompetitionStatus:
    """Raise unless the competition takes files, and keep what Kaggle says of it."""
    status, slug = client.status(), client.slug
    saved = saved_info(workspace.downloads)
    if not (saved and saved.scores) or replace(saved, scores=()) != status.info:
        client.save_info(status.info, workspace.downloads, workspace.reporter)
    if status.info.code_only:
        raise SubmissionError(code_only(slug))
    if status.closed:
        raise SubmissionError(f"{slug} takes no submissions now. See {page(slug, 'overview')}")
    return status


def check_quota(workspace: Workspace, client: Client) -> Quota | None:
    """Raise if it is spent. None if Kaggle won't say, as it enforces the limit by itself."""
    try:
        quota = client.quota()
    except CallFailed:
        workspace.reporter.note("Kaggle did not say how many submissions are left.")
        return None
    if quota.is_spent and quota.capped:
        raise SubmissionError(f"Your team has used all the submissions that {client.slug} allows.")
    if quota.is_spent:
        raise KaggleError(
            f"Today's quota for {client.slug} is spent: {quota.today} sent. It renews at 00:00 UTC."
        )
    return quota
