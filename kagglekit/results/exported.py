"""What `export` returns."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import RenderableType
from rich.filesize import decimal

from kagglekit.errors import listed
from kagglekit.results.views import Result, demo_lines, fact, note_lines
from kagglekit.runs.run import Run


@dataclass(frozen=True)
class Exported(Result):
    """A folder that predicts with no workspace and no network."""

    folder: Path
    size: int
    runs: list[Run]
    """The exported Run, then those that it needs."""
    libraries: dict[str, str]
    """Those that it carries, with their versions."""
    notes: list[str]

    def lines(self) -> Iterator[RenderableType]:
        yield from demo_lines(self.runs[0].problem.demo)
        yield fact("Wrote", f"{self.folder} ({decimal(self.size, precision=0)})", "bold")
        yield fact("Runs", listed((run.label for run in self.runs), 10))
        if self.libraries:
            yield fact("Carries", listed((" ".join(each) for each in self.libraries.items()), 10))
        yield from note_lines(self.notes)
        yield fact(
            "Next",
            "Upload the folder to Kaggle as a dataset. Import notebook.ipynb as a notebook of the "
            "competition, attach that dataset, and submit it.",
        )

    def summary(self) -> dict[str, Any]:
        return {
            "folder": str(self.folder),
            "bytes": self.size,
            "runs": [run.id for run in self.runs],
            "libraries": self.libraries,
            "notes": self.notes,
        }
