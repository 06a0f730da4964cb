"""Whether code that a workspace names may run. A workspace can come from anyone."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from kagglekit.errors import DataError
from kagglekit.extensions import split_reference
from kagglekit.shell import shell_line
from kagglekit.storage.digests import code_digest, digest
from kagglekit.workspace.request import Request

Ask = Callable[[str, list[str]], str]
"""Puts a question to the user, and returns one of the choices."""


class NotAccepted(DataError):
    """The user has neither named nor accepted this code."""


def accept(request: Request, reference: str) -> None:
    """Note that the user vouches for this code in this workspace."""
    _touch(_code_mark(request, reference))


def accept_run(home: Path, run_id: str) -> None:
    """Note that the user has run this Run's code, so that `submit` may run it again."""
    _touch(_mark(home, run_id))


def is_accepted_run(home: Path, run_id: str) -> bool:
    return _mark(home, run_id).exists()


def require_accepted(request: Request, reference: str, option: str, ask: Ask | None) -> None:
    """Raise unless the code at `file.py:name` may run. `option` is how a user would name it."""
    script, name = split_reference(reference)
    if not (_is_users_own(request, reference) or _code_mark(request, reference).exists()):
        problem = (
            f"This needs to run {script}, which came with the workspace and could do anything."
        )
        if not ask or ask(f"{problem} Run it?", ["yes", "no"]) != "yes":
            words = shell_line([option, f"{script}:{name}"])
            raise NotAccepted(f"{problem} Read it, and if you trust it, name it once: {words}")
    accept(request, reference)


def _is_users_own(request: Request, reference: str) -> bool:
    """Whether the user owns the file, and it is named by a full path outside the workspace."""
    script = split_reference(reference)[0]
    if Path(reference.rpartition(":")[0]) != script or script.is_relative_to(request.root):
        return False
    return os.name == "nt" or script.stat().st_uid == os.getuid()


def _code_mark(request: Request, reference: str) -> Path:
    return _mark(request.home, code_digest(split_reference(reference)[0]))


def _mark(home: Path, code: str) -> Path:
    """The file that records consent. Outside the workspace, so it does not travel with a copy."""
    return Path.home() / ".config" / "kagglekit" / "accepted" / digest(str(home), code)


def _touch(mark: Path) -> None:
    with suppress(OSError):  # The user is then asked again next time.
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()
