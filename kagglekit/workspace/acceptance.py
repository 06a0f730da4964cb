"""Whether code that a workspace names may run. A workspace can come from anyone."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from kagglekit.errors import DataError
from kagglekit.extensions import split_reference
from kagglekit.storage.digests import code_digest, digest
from kagglekit.wording import shell_line
from kagglekit.workspace.request import Request

ACCEPTED = Path(".config", "kagglekit", "accepted")
"""Below the user's home folder."""


class NotAccepted(DataError):
    """The user has neither named nor accepted this code."""


def accept(request: Request, reference: str) -> None:
    """Note that the user vouches for this code in this workspace."""
    with suppress(OSError):  # They are then asked again next time.
        (mark := _mark(request, reference)).parent.mkdir(parents=True, exist_ok=True)
        mark.touch()


def require_accepted(
    request: Request, reference: str, option: str, ask: Callable[[str, list[str]], str] | None
) -> None:
    """Raise unless the code at `file.py:name` may run. `option` is how a user would name it."""
    script, name = split_reference(reference)
    if not (_is_users_own(request, reference) or _mark(request, reference).exists()):
        problem = (
            f"This needs to run {script}, which came with the workspace and could do anything."
        )
        if not ask or ask(f"{problem} Run it?", ["yes", "no"]) != "yes":
            words = shell_line([option, f"{script}:{name}"])
            raise NotAccepted(f"{problem} Read it, and if you trust it, name it once: {words}")
    accept(request, reference)


def _is_users_own(request: Request, reference: str) -> bool:
    """Named by its full path, which a sender can't foresee, and no colleague's on a shared disk."""
    script = split_reference(reference)[0]
    if Path(reference.rpartition(":")[0]) != script or script.is_relative_to(request.root):
        return False
    return os.name == "nt" or script.stat().st_uid == os.getuid()


def _mark(request: Request, reference: str) -> Path:
    """Outside the workspace, so that it does not travel with a copy."""
    key = digest(str(request.home), code_digest(split_reference(reference)[0]))
    return Path.home() / ACCEPTED / key
