"""The time that a budget counts."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Clock:
    """A command's time so far, without its waits for the network or for the user."""

    def __init__(self) -> None:
        self._started = time.monotonic()

    def deadline(self, budget: float | None) -> float:
        return self._started + (budget or math.inf)

    @contextmanager
    def paused(self) -> Iterator[None]:
        since = time.monotonic()
        try:
            yield
        finally:
            self._started += time.monotonic() - since
