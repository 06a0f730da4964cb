"""Deleting what can be made again."""

import shutil

from rich.filesize import decimal

from kagglekit.workspace.workspace import Workspace


def free_space(workspace: Workspace) -> None:
    """Delete the cached features, and the unfinished Runs that no command is working on."""
    shutil.rmtree(workspace.home / "cache", ignore_errors=True)
    if freed := workspace.store.discard_unfinished():
        workspace.reporter.note(f"Also deleted {decimal(freed)} of unfinished Runs.")
