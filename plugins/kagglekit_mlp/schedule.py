"""The learning rate over a fit, and how a fit keeps to its deadline."""

import time
from collections.abc import Callable

from kagglekit import ModelError

WARM_UP = 0.1  # The share of the schedule in which the rate rises.
FEWEST_STEPS = 150  # A shorter schedule leaves a network far from what it could be.
TIMED_STEPS = 8  # After this many steps, a fit that can't end in time is refused.
GRACE = 0.5  # Seconds. It is better to be this late than to waste the fit.


class Schedule:
    """Shares of the top learning rate, one for each step: up, then down to nothing.

    It follows the clock when that runs ahead of the steps, so a fit short of time still settles.
    """

    def __init__(
        self,
        steps: int,
        deadline: float,
        steps_to_predict: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """The time of `steps_to_predict` steps is kept back from the deadline."""
        self._steps, self._fewest = steps, min(steps, FEWEST_STEPS)
        self._deadline, self._steps_to_predict, self._clock = deadline, steps_to_predict, clock
        self._step, self._began, self._last, self._quickest = 0, 0.0, 0.0, float("inf")
        self.done = 0.0

    def advance(self) -> float:
        """The next step's share. Raises `ModelError` if no whole schedule fits in the time."""
        now = self._clock()
        if self._step < 2:  # The first step's tracing says nothing about the pace.
            self._began = now
        else:
            self._quickest = min(self._quickest, now - self._last)
        self._step, self._last = self._step + 1, now
        if self._step == TIMED_STEPS:
            self._require_time(now)
        before = self.done
        self.done = max(before, self._step / self._steps, self._share_spent(now))
        self.done = min(self.done, before + 1 / self._fewest, 1)
        middle = (before + self.done) / 2
        return min(middle / WARM_UP, (1 - middle) / (1 - WARM_UP))

    @property
    def finished(self) -> bool:
        return self.done > 1 - 1e-9

    def _share_spent(self, now: float) -> float:
        pace = (now - self._began) / max(self._step - 2, 1)
        end = self._deadline - pace * self._steps_to_predict
        return (now - self._began) / (end - self._began) if now < end else 1

    def _require_time(self, now: float) -> None:
        needed = self._quickest * (self._fewest - self._step + self._steps_to_predict)
        left = max(self._deadline - now, 0)
        if needed > left + GRACE:
            raise ModelError(
                f"its shortest useful training takes {needed:.1f} s a fit here, and the budget "
                f"leaves {left:.1f} s. Raise --budget, or lower its width or members."
            )
