"""Sending a checked file to Kaggle exactly once, and waiting for its score."""

import shutil
import time
import zipfile
from contextlib import suppress
from dataclasses import replace

from kagglekit.errors import KaggleError, SubmissionError
from kagglekit.kaggle.client import Client, KaggleSubmission
from kagglekit.kaggle.failures import CallFailed
from kagglekit.kaggle.slug import page
from kagglekit.storage.digests import file_digest
from kagglekit.uploads.checked import CheckedFile
from kagglekit.uploads.ledger import Ledger, Upload
from kagglekit.uploads.options import UploadOptions
from kagglekit.uploads.preflight import check_open, check_quota
from kagglekit.wording import number
from kagglekit.workspace.workspace import Workspace

ZIP_FROM_BYTES = 5_000_000
LOOKS = (0, 2, 3, 5)
"""Seconds before each look for a submission that Kaggle may be slow to show."""


def refresh(workspace: Workspace, slug: str) -> None:
    """Fetch the scores that were pending, and today's leaderboard."""
    ledger = Ledger(workspace)
    with workspace.reporter.stage("Asking Kaggle for scores"), Client(slug) as client:
        client.save_info(client.status().info, workspace.downloads, workspace.reporter)
        if ledger.all():
            with ledger.lock():
                ledger.reconcile(client.submissions())


def send(
    workspace: Workspace, slug: str, checked: CheckedFile, options: UploadOptions
) -> Upload | None:
    """None if the user declines."""
    with workspace.clock.paused(), Client(slug) as client:
        sender = _Sender(workspace, client, checked, options)
        try:
            upload = sender.deliver(confirmed=bool(options.upload))
        except KaggleError as error:
            # A retry with --force would send again what may have arrived.
            force = options.force and not sender.ledger.unfinished(checked.fingerprint)
            retry = checked.command(workspace, options.message, force)
            raise KaggleError(
                f"{error}\nThe file is kept at {checked.path}. Retry with: {retry}"
            ) from None
        return upload and sender.scored(upload, options.wait)


class _Sender:
    """The steps of one upload. It is in the ledger before it can count, so a retry finds it."""

    def __init__(
        self, workspace: Workspace, client: Client, checked: CheckedFile, options: UploadOptions
    ) -> None:
        self.workspace, self.client, self.checked = workspace, client, checked
        self.ledger, self.reporter = Ledger(workspace), workspace.reporter
        self.force, self.message = options.force, options.message or checked.description
        self.run = checked.run.id if checked.run else None

    def deliver(self, confirmed: bool, replaces: Upload | None = None) -> Upload | None:
        """`replaces` is an attempt of unknown fate that the user has chosen to send again."""
        with self.ledger.lock():
            upload = Upload.new(
                self.checked.fingerprint, self.run, self.checked.path.name, self.message
            )
            with self.reporter.stage("Checking with Kaggle"):
                check_open(self.workspace, self.client)
                on_kaggle = self._reconciled(upload)
                last = self.ledger.unfinished(upload.fingerprint)
                if last and last.ref:
                    self.reporter.note("Kaggle has this file from the last try. It is not resent.")
                    return replace(last, run=last.run or self.run)
                risky = last is not None and last != replaces and not self.force
                if risky and not self.workspace.can_ask:
                    raise KaggleError(
                        f"{self._risk()} Nothing was uploaded; --force sends it again."
                    )
                if not (last or self.force):
                    self._refuse_repeat(upload, on_kaggle)
                quota = check_quota(self.workspace, self.client)
            if confirmed and not risky:
                return self._create(upload, self._put(upload), last)
        # The lock is not held during the question, and a login may expire, so check anew after it.
        self.client.close()
        question = f"Upload {upload.name} to {self.client.slug}?"
        if risky:
            question = f"{self._risk()} Send {upload.name} again anyway?"
        if quota and quota.left:
            question += f" You have {quota.left} left."
        if self.workspace.ask(question, ["y", "n"]) != "y":
            return None
        return self.deliver(confirmed=True, replaces=last)

    def scored(self, upload: Upload, wait: float) -> Upload:
        with self.reporter.stage("Waiting for the score"):
            listed = self._poll(upload, wait)
        upload = self.ledger.save(
            self.ledger.record(upload, listed) if listed else upload, reported=True
        )
        if upload.status == "error":
            evaluation = page(self.client.slug, "overview/evaluation")
            raise SubmissionError(
                f"Kaggle took the file but could not score it: {upload.error or 'no reason given'}"
                f"\nCompare {self.checked.path} with {evaluation}"
            )
        return upload

    def _risk(self) -> str:
        return (
            "The last upload of these answers got no reply. Kaggle does not list it, but its list "
            "can lag, and sending again may spend a second submission. Look at "
            f"{page(self.client.slug, 'submissions')} first."
        )

    def _reconciled(self, upload: Upload) -> list[KaggleSubmission]:
        """Kaggle's list, with the ledger brought up to date from it."""
        last = self.ledger.unfinished(upload.fingerprint)
        on_kaggle = self._look_for(last) if last and not last.ref else self.client.submissions()
        self.ledger.reconcile(on_kaggle)
        return on_kaggle

    def _look_for(self, upload: Upload) -> list[KaggleSubmission]:
        """Kaggle's list, once it shows this upload or has had some seconds to."""
        for pause in LOOKS:
            time.sleep(pause)
            on_kaggle = self.client.submissions()
            if any(map(upload.is_listed_as, on_kaggle)):
                break
        return on_kaggle

    def _refuse_repeat(self, upload: Upload, on_kaggle: list[KaggleSubmission]) -> None:
        arrived = [each for each in self.ledger.attempts(upload.fingerprint) if each.ref]
        repeats: list[Upload | KaggleSubmission] = [*arrived, *filter(upload.repeats, on_kaggle)]
        if not repeats:
            return
        first = repeats[0]
        self.ledger.set_public_score(self.run, first.public_score)
        outcome = {"error": f"failed: {first.error}", "complete": "has no public score"}
        told = outcome.get(first.status, "is waiting for its score")
        told = told if first.public_score is None else f"scored {number(first.public_score)}"
        raise SubmissionError(
            f"These answers were already sent, as submission {first.ref}, which {told}. "
            "Nothing was uploaded; --force sends them again."
        )

    def _put(self, upload: Upload) -> str:
        file = self.checked.path
        packed = file.suffix.lower() in (".zip", ".gz")
        if packed or file.stat().st_size < ZIP_FROM_BYTES:
            try:
                return self._put_copy(upload, zipped=False)
            except CallFailed as error:
                # Each competition has a size limit of its own, which only a refusal reveals.
                if packed or error.failure.status not in (400, 413):
                    raise
                self.reporter.warn(f"{error} Trying it as a zip.")
        return self._put_copy(upload, zipped=True)

    def _put_copy(self, upload: Upload, zipped: bool) -> str:
        """What is sent is the ledger's copy, which nothing else writes to."""
        file, folder = self.checked.path, self.ledger.folder(upload)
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
                if file_digest(file) != self.checked.digest:
                    raise SubmissionError(f"{file} changed after it was checked. Submit it again.")
                return self.client.put(copy, on_progress)
        except BaseException:
            shutil.rmtree(folder)
            raise

    def _create(self, upload: Upload, token: str, replaces: Upload | None) -> Upload:
        self.ledger.save(upload)
        if replaces:
            self.ledger.save(replaces, status="lost")
        try:
            ref = self.client.create(token, f"{upload.tag} {upload.message}")
        except CallFailed as error:
            if error.failure.is_refusal:
                shutil.rmtree(self.ledger.folder(upload))
                raise
            with self.reporter.stage("Looking for it on Kaggle"), suppress(CallFailed):
                if listed := next(filter(upload.is_listed_as, self._look_for(upload)), None):
                    return self.ledger.record(upload, listed)
            raise KaggleError(
                f"{error} The submission may yet have arrived; a retry looks for it, and "
                "sends it again only if you say so."
            ) from None
        return self.ledger.save(upload, status="pending", ref=ref)

    def _poll(self, upload: Upload, wait: float) -> KaggleSubmission | None:
        assert upload.ref
        started, pause, listed = time.monotonic(), 0.5, None
        while True:
            try:
                listed = self.client.submission(upload.ref)
            except CallFailed as error:
                if error.failure.status != 404:  # A new submission can give 404 at first.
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
