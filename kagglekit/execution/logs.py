"""What came of a job, and the log files that keep what its model printed."""

import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any

from kagglekit.errors import ModelError
from kagglekit.execution.source import ModelSource

LOG_BYTES = 500_000
"""The most that is kept of one job's output, and the size at which a new file is begun."""
LOG_FILES = 30
FIT_LOG = "log.txt"
"""In a fit's folder, what the model printed. It stays with the Run."""


@dataclass(frozen=True)
class Outcome:
    """A job's value or error, with its printed output and traceback. It can be pickled."""

    value: Any = None
    error: ModelError | OSError | None = None
    output: str = ""


class Logs:
    """One command's log files, one for each model that printed or failed."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._files: dict[str, Path] = {}
        self._lock = Lock()

    def unwrap(self, outcome: Outcome, source: ModelSource) -> Any:
        """Keep the output. Return the value, or raise the error with the model and log named."""
        log = None
        # A workspace that takes no log must not fail the job, or hide why it failed.
        with self._lock, suppress(OSError):
            if self._folder and outcome.output.strip():
                self._append(self._folder, source.slug, outcome.output)
            log = self._files.get(source.slug)
        if isinstance(outcome.error, ModelError):
            where = f" Log: {log}" if log else ""
            raise type(outcome.error)(f"Model {source.name}: {outcome.error}{where}")
        if outcome.error:
            raise outcome.error
        return outcome.value

    def _append(self, folder: Path, model: str, text: str) -> None:
        file = self._files.pop(model, None)
        if not (file and file.exists() and file.stat().st_size < LOG_BYTES):
            folder.mkdir(parents=True, exist_ok=True)
            by_age = sorted(folder.glob("*.log"), key=lambda each: each.stat().st_mtime_ns)
            for old in by_age[: 1 - LOG_FILES]:
                old.unlink(missing_ok=True)
            file = folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{model}-{uuid.uuid4().hex[:4]}.log"
        try:
            with file.open("ab") as log:
                log.write(text.encode(errors="backslashreplace"))
        finally:
            if not file.stat().st_size:  # The disk is full.
                file.unlink()
        self._files[model] = file
