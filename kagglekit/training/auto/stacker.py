"""The stack that `auto` sets against its blend: a booster on what the blend leaves open."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from kagglekit.contracts.table import MARGIN
from kagglekit.errors import ModelError
from kagglekit.features.catalog import with_stack
from kagglekit.runs.recipe import Recipe
from kagglekit.runs.run import Run
from kagglekit.training.auto.proposals import seconds_a_fit
from kagglekit.training.auto.state import Work
from kagglekit.training.costs import seconds_a_pass
from kagglekit.training.trainer import Pace, Trainer

_SHARE_OF_THE_BUDGET = 0.06
# It has few columns and starts from a good fit, so it is far quicker than the booster's other fits.
_SHARE_OF_A_FIT = 0.1
_MOST_COLUMNS = 60


@dataclass(frozen=True)
class Stacker:
    """`base` names the booster."""

    trainer: Trainer
    base: Recipe
    work: Work

    def seconds(self, runs: Sequence[Run]) -> float:
        """The wall time to keep back for it; 0 where it isn't worth trying."""
        trainer, name = self.trainer, self.base.model and self.base.model.name
        own = [run for run in runs if run.model == name]
        # Runs of one model err too alike for a stack to find anything.
        if not self.work.races or self.base.stack["runs"] or not 0 < len(own) < len(runs):
            return 0
        quickest = min(own, key=lambda run: seconds_a_fit(run, trainer))
        waves = math.ceil((quickest.covered + self.base.refit) * trainer.targets / trainer.slots)
        seconds = waves * (0.3 + _SHARE_OF_A_FIT * seconds_a_fit(quickest, trainer))
        seconds += 3 * seconds_a_pass(trainer.problem)
        return seconds if seconds < _SHARE_OF_THE_BUDGET * self.work.budget else 0

    def stack(self, blend: Run, runs: Sequence[Run], deadline: float) -> Run | None:
        """It sees only the predictions of the blend and of its weightiest members.

        With the features too, it would learn again the noise that the members have learnt.
        """
        trainer = self.trainer
        if not 0 < 0.7 * self.seconds(runs) < deadline - time.monotonic():
            return None
        members = list(blend.members)[: _MOST_COLUMNS // max(1, trainer.shape.task.classes)]
        steps = with_stack(self.base.features, [blend.id, *members], margin=True)
        selection = replace(self.base.selection, keep=(f"{MARGIN}*",))
        recipe = replace(self.base, features=tuple(steps), selection=selection)
        try:
            with trainer.until(deadline):
                recipe = trainer.resolved(recipe)
                return trainer.train(recipe, Pace(deadline - seconds_a_pass(trainer.problem)))
        except ModelError as error:
            cause = "it ran out of time." if time.monotonic() >= deadline else error
            trainer.reporter.note(f"Left out: the stack, as {cause}")
            return None
        finally:
            trainer.resume()
