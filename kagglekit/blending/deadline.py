"""The time by which a blend is due."""

import math
import time
from dataclasses import dataclass


@dataclass
class Deadline:
    """A time limit that remembers whether it has changed a result."""

    at: float = math.inf
    """On the clock of `time.monotonic`."""
    cut_short: bool = False

    def cuts(self) -> bool:
        """Whether time is up. Ask only before a step that would change the result."""
        self.cut_short = self.cut_short or time.monotonic() > self.at
        return self.cut_short
