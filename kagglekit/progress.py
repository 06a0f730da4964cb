"""Progress and remarks, on stderr or in the notebook."""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: object, style: str = "") -> Text:
    """Text that a terminal shows as typed: no markup, and control characters spelled out."""
    return Text(_CONTROL.sub(lambda found: repr(found[0])[1:-1], str(text)), style)


class Reporter:
    """Live bars where a person watches; one line for each stage in a log."""

    def __init__(self, quiet: bool = False) -> None:
        # A notebook draws live bars only with ipywidgets. Without them it gets a log.
        jupyter = None if find_spec("ipywidgets") else False
        self.console = Console(
            stderr=True, quiet=quiet, highlight=False, soft_wrap=True, force_jupyter=jupyter
        )
        self._live = not quiet and (self.console.is_jupyter or self.console.file.isatty())
        self._lock = threading.Lock()
        self._bars = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=24),
            TextColumn("{task.fields[note]}", markup=False),
            TimeElapsedColumn(),
            console=self.console,
            transient=True,
            redirect_stdout=False,
            disable=not self._live,
        )

    def note(self, text: str) -> None:
        self.console.print(plain(text))

    def warn(self, text: str) -> None:
        self.console.print(plain(text, "yellow"))

    @contextmanager
    def stage(self, title: str) -> Iterator[Callable[[float, str], None]]:
        """Show a step while it runs. Yields a function that takes the share done and a note."""
        if not self._live:
            self.note(title)
        with self._lock:
            bar = self._bars.add_task(plain(title).plain, total=None, note="")
            self._bars.start()
        try:
            yield lambda share, note: self._bars.update(
                bar, total=1, completed=min(share, 0.999), note=plain(note).plain
            )
        finally:
            with self._lock:
                self._bars.remove_task(bar)
                if self._live and not self._bars.tasks:
                    self._bars.stop()
