"""Counting a booster's rounds, for early stopping, progress and the deadline."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from kagglekit.contracts.model import Context


@dataclass
class Rounds:
    """One pass of boosting. The library's callback asks `done` after each round."""

    most: int
    rate: float
    patience: int
    context: Context
    shares: tuple[float, float] = (0.0, 1.0)
    """The stretch of the whole fit's time and progress that this pass takes."""
    losses: list[float] = field(default_factory=list)
    count: int = 0
    best: int = 0
    """How many rounds to keep."""
    params: Mapping[str, Any] = field(default_factory=dict)
    """Where `grow` may leave the parameters that it gave the library, for `show`."""

    def done(self, loss: float | None = None) -> bool:
        """`loss` is on the validation rows, if there are any, and lower is better."""
        self.count += 1
        if loss is not None:
            self.losses.append(loss)
        if loss is None or not self.best or loss < self.losses[self.best - 1]:
            self.best = self.count
        if self.count % 10 == 1:
            start, end = self.shares
            share = start + (end - start) * self.count / self.most
            self.context.progress(share, f"round {self.count}")
        return self.count - self.best >= self.patience > 0 or self.context.seconds_left <= 0
