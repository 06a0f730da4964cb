"""Every upload of a competition: the file as it was sent, and what Kaggle made of it."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from kagglekit.storage.records import DamagedError, intact, read_record, write_record
from kagglekit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from kagglekit.kaggle.client import KaggleSubmission

_RECORD = "upload.json"


@dataclass(frozen=True)
class Upload:
    """One attempt to submit a file, and what is known of its fate."""

    fingerprint: str
    """Of the answers, whatever the file's name, row order and packing."""
    attempt: str
    created: str
    run: str | None
    name: str
    message: str
    status: Literal["unconfirmed", "lost", "pending", "complete", "error"] = "unconfirmed"
    """`unconfirmed` is written before Kaggle is asked; `lost` once a later attempt replaces it."""
    ref: int | None = None
    public_score: float | None = None
    private_score: float | None = None
    error: str = ""
    reported: bool = False
    """Whether the user was told the outcome. Until then, the next `submit` resumes this attempt."""

    @classmethod
    def new(cls, fingerprint: str, run: str | None, name: str, message: str) -> Upload:
        now = datetime.now(UTC).isoformat()
        return cls(fingerprint, uuid.uuid4().hex[:4], now, run, name, message)

    @property
    def tag(self) -> str:
        """Leads the description on Kaggle, so that the upload can be found without its reply."""
        return f"[kk-{self.fingerprint}-{self.attempt}]"

    def write(self, folder: Path) -> None:
        write_record(folder / _RECORD, asdict(self))

    def is_listed_as(self, listed: KaggleSubmission) -> bool:
        return listed.ref == self.ref or self.tag in listed.description

    def repeats(self, listed: KaggleSubmission) -> bool:
        """Whether Kaggle has the same answers, from this workspace or any other."""
        return f"[kk-{self.fingerprint}-" in listed.description


def read_uploads(root: Path) -> dict[Path, Upload]:
    """By folder, without damaged records and the hidden drafts of a merge."""
    uploads = {}
    for path in root.glob(f"[!.]*/{_RECORD}"):
        with suppress(DamagedError), intact(path, ""):
            uploads[path.parent] = Upload(**read_record(path, ""))
    return uploads


class Ledger:
    """A competition's uploads, each in a folder with the file that was sent."""

    def __init__(self, workspace: Workspace) -> None:
        self._root = workspace.home / "uploads"
        self._store = workspace.store

    def folder(self, upload: Upload) -> Path:
        return self._root / f"{upload.created[:10]}-{upload.fingerprint}-{upload.attempt}"

    def all(self) -> list[Upload]:
        """Oldest first. A damaged record is passed over: Kaggle's list still shows a repeat."""
        return sorted(read_uploads(self._root).values(), key=lambda upload: upload.created)

    def attempts(self, fingerprint: str) -> list[Upload]:
        """The uploads of the same answers, oldest first."""
        return [upload for upload in self.all() if upload.fingerprint == fingerprint]

    def unfinished(self, fingerprint: str) -> Upload | None:
        """The last attempt with these answers, if the user has not been told how it ended."""
        attempts = self.attempts(fingerprint)
        return attempts[-1] if attempts and not attempts[-1].reported else None

    def save(self, upload: Upload, **changes: Any) -> Upload:
        upload = replace(upload, **changes)
        upload.write(self.folder(upload))
        return upload

    def record(self, upload: Upload, listed: KaggleSubmission) -> Upload:
        """Save the status and scores that Kaggle lists."""
        self.set_public_score(upload.run, listed.public_score)
        said = asdict(listed)
        del said["description"]
        return self.save(upload, **said)

    def set_public_score(self, run: str | None, public_score: float | None) -> None:
        if run and public_score is not None:
            with suppress(DamagedError):  # The Run may have been removed since.
                self._store.update(self._store.read(run), public_score=public_score)

    def reconcile(self, on_kaggle: Sequence[KaggleSubmission]) -> None:
        """Update the uploads that Kaggle lists. The others are left, since its list can lag."""
        for upload in self.all():
            if listed := next(filter(upload.is_listed_as, on_kaggle), None):
                self.record(upload, listed)

    def lock(self) -> Any:
        """Held from the look at Kaggle's list until the reply to an upload is on record."""
        from filelock import FileLock

        self._root.mkdir(parents=True, exist_ok=True)
        return FileLock(self._root / ".lock")
