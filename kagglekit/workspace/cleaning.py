"""Deleting what can be made again."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from rich.filesize import decimal

from kagglekit.storage.atomic import scratch_folder
from kagglekit.workspace.workspace import Workspace

# A running command scans the side tables that it read, so the recent ones must stay.
_SIDE_TABLE_SECONDS = 24 * 3600


def free_space(workspace: Workspace) -> None:
    """Delete cached features and side tables, and unfinished Runs that no command works on."""
    shutil.rmtree(workspace.home / "cache", ignore_errors=True)
    _discard_old_side_tables(workspace.home)
    if freed := workspace.store.discard_unfinished():
        workspace.reporter.note(f"Also deleted {decimal(freed)} of unfinished Runs.")


def _discard_old_side_tables(home: Path) -> None:
    """Snapshots have links of their own to those that Runs need."""
    with scratch_folder(home / "scratch") as doomed:
        for entry in (home / "sides").glob("[!.]*"):
            with suppress(FileNotFoundError):  # Another command may be clearing too.
                if entry.stat().st_mtime < time.time() - _SIDE_TABLE_SECONDS:
                    entry.rename(doomed / entry.name)  # So that a kill leaves no half table.
