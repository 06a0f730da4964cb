"""Deleting what can be made again."""

import shutil
import time
from contextlib import suppress

from rich.filesize import decimal

from kagglekit.workspace.workspace import Workspace

# Side tables read more recently than this stay, since a running command may be scanning them.
_SIDE_TABLE_SECONDS = 24 * 3600


def free_space(workspace: Workspace) -> None:
    """Delete cached features and side tables, and unfinished Runs that no command works on."""
    shutil.rmtree(workspace.home / "cache", ignore_errors=True)
    _discard_old_side_tables(workspace)
    if freed := workspace.store.discard_unfinished():
        workspace.reporter.note(f"Also deleted {decimal(freed)} of unfinished Runs.")


def _discard_old_side_tables(workspace: Workspace) -> None:
    """No Run loses one: its snapshot holds hard links to the files."""
    with workspace.scratch() as doomed:
        for entry in (workspace.home / "sides").glob("[!.]*"):
            with suppress(FileNotFoundError):  # Another command may be clearing too.
                if entry.stat().st_mtime < time.time() - _SIDE_TABLE_SECONDS:
                    entry.rename(doomed / entry.name)  # So that a kill leaves no half table.
