"""What `merge` returns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rich.console import RenderableType

from kagglekit.errors import listed
from kagglekit.results.views import Result, fact, note_lines
from kagglekit.runs.run import Run
from kagglekit.uploads.ledger import Upload
from kagglekit.wording import counted


@dataclass(frozen=True)
class Merged(Result):
    """The Runs and uploads that arrived, and how each clash was settled."""

    runs: list[Run]
    present: list[Run]
    """Those that both workspaces had."""
    uploads: list[Upload]
    notes: list[str]
    left_out: list[str]
    """A sentence for each Run or upload that could not be taken."""

    def lines(self) -> Iterator[RenderableType]:
        arrived = f"{counted(len(self.runs), 'Run')} and {counted(len(self.uploads), 'upload')}"
        yield fact("Merged", arrived, "bold")
        for label, runs in (("New", self.runs), ("Here already", self.present)):
            if runs:
                yield fact(label, listed((run.label for run in runs), 10))
        yield from note_lines(self.notes)
        for sentence in self.left_out:
            yield fact("Left out", sentence, "red")

    def summary(self) -> dict[str, Any]:
        return {
            "runs": [run.id for run in self.runs],
            "already_here": [run.id for run in self.present],
            "uploads": [upload.tag for upload in self.uploads],
            "notes": self.notes,
            "left_out": self.left_out,
        }
