"""Sending a checked file to Kaggle exactly once, and waiting for its score."""

import hashlib
import shutil
import time
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kagglekit.errors import KaggleError, SubmissionError
from kagglekit.kaggle.client import Client, Listed, Quota
from kagglekit.kaggle.failures import CallFailed, code_only, rules_not_accepted
from kagglekit.kaggle.info import Info, saved_info
from kagglekit.kaggle.slug import page
from kagglekit.metrics.descriptions import metric_from_description
from kagglekit.storage.digests import file_digest
from kagglekit.uploads.ledger import Ledger, Upload
from kagglekit.wording import number
from kagglekit.workspace.workspace import Workspace

ZIP_FROM_BYTES = 5_000_000
LOOKS = (0, 2, 3, 5)
"""Seconds before each look for a submission that Kaggle may be slow to show."""


@dataclass(frozen=True)
class Parcel:
    file: Path
    digest: str
    """Of the file's bytes when it was checked."""
    answers: Sequence[np.ndarray]
    run: str | None
    message: str
    retry: str
    """The command that sends it."""

    def fingerprint(self) -> str:
        hashed = hashlib.sha256()
        for each in self.answers:
            hashed.update(np.ascontiguousarray(each).data)
        return hashed.hexdigest()[:12]


def preflight(workspace: Workspace, slug: str) -> None:
    """Raise what would stop any upload, so that it is known before training."""
    stage = workspace.reporter.stage("Asking Kaggle whether it takes an upload")
    with workspace.waiting(), stage, Client(slug) as client:
        info = _check_entry(workspace, client)
        # A cut-off upload may have used the last of the quota, and must still be taken up.
        if all(each.reported or each.status == "lost" for each in Ledger(workspace).all()):
            _quota(client)
    theirs, problem = metric_from_description(info.metric), workspace.info
    if theirs and problem and theirs != problem.metric:
        workspace.reporter.warn(
            f"Kaggle scores {slug} by {info.metric}, but the local metric is {problem.metric}. "
            f"To match it, use --metric {theirs}."
        )


def refresh(workspace: Workspace, slug: str) -> None:
    """Fetch the scores that were pending, and today's leaderboard."""
    ledger = Ledger(workspace)
    with workspace.reporter.stage("Asking Kaggle for scores"), Client(slug) as client:
        client.save_info(client.standing().info, workspace.downloads)
        if ledger.all():
            with ledger.lock():
                ledger.reconcile(client.submissions())


def send(
    workspace: Workspace, slug: str, parcel: Parcel, ask: bool, force: bool, wait: float
) -> Upload | None:
    """None if the user declines."""
    with workspace.waiting(), Client(slug) as client:
        sender = _Sender(workspace, client, parcel, force)
        try:
            upload = sender.deliver(ask)
        except KaggleError as error:
            raise KaggleError(
                f"{error}\nThe file is kept at {parcel.file}. Retry with: {parcel.retry}"
            ) from None
        return upload and sender.scored(upload, wait)


class _Sender:
    def __init__(self, workspace: Workspace, client: Client, parcel: Parcel, force: bool) -> None:
        self.workspace, self.client, self.parcel, self.force = workspace, client, parcel, force
        self.ledger, self.reporter = Ledger(workspace), workspace.reporter
        self.upload = Upload.new(parcel.fingerprint(), parcel.run, parcel.file.name, parcel.message)

    def deliver(self, ask: bool) -> Upload | None:
        with self.ledger.lock():
            with self.reporter.stage("Checking with Kaggle"):
                _check_entry(self.workspace, self.client)
                if earlier := self._cut_off():
                    self.reporter.note("Kaggle has this file from the last try. It is not resent.")
                    return earlier
                quota = _quota(self.client)
            if not ask:
                return self._create(self._put())
        # The lock is not held while a person thinks, so everything is checked again after.
        left = f" You have {quota.left} left." if quota.left else ""
        question = f"Upload {self.parcel.file.name} to {self.client.slug}?{left}"
        return self.deliver(ask=False) if self.workspace.ask(question, ["y", "n"]) == "y" else None

    def scored(self, upload: Upload, wait: float) -> Upload:
        with self.reporter.stage("Waiting for the score"):
            listed = self._poll(upload, wait)
        upload = self.ledger.save(
            self.ledger.note(upload, listed) if listed else upload, reported=True
        )
        if upload.status == "error":
            raise SubmissionError(
                f"Kaggle took the file but could not score it: {upload.error or 'no reason given'}"
                f"\nCompare {self.parcel.file} with {page(self.client.slug, 'overview/evaluation')}"
            )
        return upload

    def _same(self) -> list[Upload]:
        return [each for each in self.ledger.all() if each.fingerprint == self.upload.fingerprint]

    def _cut_off(self) -> Upload | None:
        """An earlier try that arrived unknown to the user. Refuses any other repeat."""
        unconfirmed = [each for each in self._same() if each.status == "unconfirmed"]
        on_kaggle = self._look_for(unconfirmed)
        self.ledger.reconcile(on_kaggle)
        arrived = [each for each in self._same() if each.ref]
        if untold := [each for each in arrived if not each.reported]:
            return replace(untold[-1], run=untold[-1].run or self.parcel.run)
        repeats: list[Upload | Listed] = [*arrived, *filter(self.upload.repeats, on_kaggle)]
        if repeats and not self.force:
            first = repeats[0]
            self.ledger.credit(self.parcel.run, first.public_score)
            outcome = {"error": f"failed: {first.error}", "complete": "has no public score"}
            told = outcome.get(first.status, "is waiting for its score")
            told = told if first.public_score is None else f"scored {number(first.public_score)}"
            raise SubmissionError(
                f"These answers were already sent, as submission {first.ref}, which {told}. "
                "Nothing was uploaded; --force sends them again."
            )
        return None

    def _look_for(self, uploads: list[Upload]) -> list[Listed]:
        """Kaggle's list, once it shows all these uploads or has had time to."""
        for pause in LOOKS:
            time.sleep(pause)
            on_kaggle = self.client.submissions()
            if all(any(map(upload.is_listed_as, on_kaggle)) for upload in uploads):
                break
        return on_kaggle

    def _put(self) -> str:
        file = self.parcel.file
        packed = file.suffix.lower() in (".zip", ".gz")
        if packed or file.stat().st_size < ZIP_FROM_BYTES:
            try:
                return self._put_copy(zipped=False)
            except CallFailed as error:
                # Each competition has a size limit of its own, which only a refusal reveals.
                if packed or error.failure.status not in (400, 413):
                    raise
                self.reporter.warn(f"{error} Trying it as a zip.")
        return self._put_copy(zipped=True)

    def _put_copy(self, zipped: bool) -> str:
        """What is sent is the ledger's copy, which nothing else writes to."""
        file, folder = self.parcel.file, self.ledger.folder(self.upload)
        folder.mkdir(parents=True)
        try:
            with self.reporter.stage(f"Uploading {file.name}") as on_progress:
                copy = folder / (f"{file.stem}.zip" if zipped else file.name)
                if zipped:
                    with zipfile.ZipFile(
                        copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
                    ) as archive:
                        archive.write(file, f"{file.stem}.csv")
                else:
                    shutil.copyfile(file, copy)
                if file_digest(file) != self.parcel.digest:
                    raise SubmissionError(f"{file} changed after it was checked. Submit it again.")
                return self.client.put(copy, on_progress)
        except BaseException:
            shutil.rmtree(folder)
            raise

    def _create(self, token: str) -> Upload:
        upload = self.ledger.save(self.upload)
        try:
            ref = self.client.create(token, f"{upload.tag} {upload.message}")
        except CallFailed as error:
            if error.failure.is_refusal:
                shutil.rmtree(self.ledger.folder(upload))
                raise
            with self.reporter.stage("Looking for it on Kaggle"), suppress(CallFailed):
                if listed := next(filter(upload.is_listed_as, self._look_for([upload])), None):
                    return self.ledger.note(upload, listed)
            raise KaggleError(
                f"{error} The submission may yet have arrived; a retry looks for it first."
            ) from None
        return self.ledger.save(upload, status="pending", ref=ref)

    def _poll(self, upload: Upload, wait: float) -> Listed | None:
        assert upload.ref
        started, pause, listed = time.monotonic(), 0.5, None
        while True:
            try:
                listed = self.client.submission(upload.ref)
            except CallFailed as error:
                if error.failure.status != 404:  # Which a new submission can be for a moment.
                    self.reporter.warn(f"The file is sent, but its score can't be read. {error}")
                    return listed
            left = started + (wait if listed else max(wait, sum(LOOKS))) - time.monotonic()
            if listed and (listed.status != "pending" or left <= 0):
                return listed
            if left <= 0:
                self.ledger.save(upload, reported=True)
                raise KaggleError(
                    f"Kaggle answered with submission {upload.ref}, but does not show it. Look at "
                    f"{page(self.client.slug, 'submissions')}; if it is not there, send it again "
                    "with --force."
                )
            time.sleep(min(pause, left))
            pause = min(2 * pause, 10)


def _check_entry(workspace: Workspace, client: Client) -> Info:
    standing, slug = client.standing(), client.slug
    saved = saved_info(workspace.downloads)
    if not saved or replace(saved, scores=()) != standing.info:
        client.save_info(standing.info, workspace.downloads)
    if standing.info.code_only:
        raise SubmissionError(code_only(slug))
    if standing.closed:
        raise SubmissionError(f"{slug} takes no submissions now. See {page(slug, 'overview')}")
    if not standing.joined:
        raise KaggleError(rules_not_accepted(slug))
    return standing.info


def _quota(client: Client) -> Quota:
    quota = client.quota()
    if quota.is_spent and quota.capped:
        raise SubmissionError(f"Your team has used all the submissions that {client.slug} allows.")
    if quota.is_spent:
        raise KaggleError(
            f"Today's quota for {client.slug} is spent: {quota.today} sent. It renews at 00:00 UTC."
        )
    return quota
