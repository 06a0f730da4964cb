"""What `auto` has tried and what it may still try."""

import math
from dataclasses import replace

from kagglekit.runs.run import Run
from kagglekit.runs.store import Predictions
from kagglekit.training.auto.judge import Judge
from kagglekit.training.auto.proposals import follow_ups, seconds_a_fit
from kagglekit.training.auto.state import Proposal, Result
from kagglekit.training.notes import CUT_SHORT
from kagglekit.training.trainer import Trainer

# Among fewer results than these, a large weight says little.
_RESULTS_TO_COMPARE = 4


class Attempts:
    """Each recipe stands once: waiting, running, or with a result."""

    def __init__(self, trainer: Trainer, judge: Judge, free_extra_weight: bool) -> None:
        self._trainer, self._judge, self._free_extra_weight = trainer, judge, free_extra_weight
        self.waiting: dict[str, Proposal] = {}
        self.results: dict[str, Result] = {}
        self.runs: dict[str, Run] = {}
        self._started: set[str] = set()
        self._keys: dict[Proposal, str] = {}

    def key(self, proposal: Proposal) -> str:
        if proposal not in self._keys:
            self._keys[proposal] = self._trainer.probe_id(proposal.recipe)
        return self._keys[proposal]

    def propose(self, proposal: Proposal) -> None:
        key = self._trainer.probe_id(proposal.recipe)
        if key in self._started:
            return
        if key in self.results and CUT_SHORT not in self.runs[key].notes:
            # An earlier command has made it, and its follow-ups are now known too.
            self.results[key] = replace(self.results[key], proposal=proposal)
        else:
            self.waiting[key] = proposal

    def start(self, proposal: Proposal) -> None:
        self._started.add(key := self.key(proposal))
        self.waiting.pop(key, None)

    def drop(self, proposal: Proposal) -> None:
        """One that failed is not tried again."""
        if (key := self.key(proposal)) in self.runs:
            # An earlier command's Run stays as it is.
            self.results[key] = replace(self.results[key], folds=self._trainer.problem.folds.count)
        else:
            self.results.pop(key, None)
            self._judge.remove(key)

    def add(self, result: Result, oof: Predictions, run: Run | None = None) -> None:
        self.results[key := self.key(result.proposal)] = result
        self._judge.add(key, oof)
        if run:
            self.runs[key] = run

    def add_run(self, proposal: Proposal, run: Run) -> None:
        seconds, limit = seconds_a_fit(run, self._trainer), run.seconds_allowed or math.inf
        result = Result(proposal, run.covered, seconds, limit)
        self.add(result, self._trainer.store.predictions(run, "oof"), run)

    def weigh(self) -> None:
        """Give every result its weight, and propose more of the best."""
        weights = self._judge.weights()
        self.results = {key: replace(r, weight=weights[key]) for key, r in self.results.items()}
        ranked = sorted(self.results.values(), key=lambda each: -each.weight)
        self.waiting = {key: each for key, each in self.waiting.items() if each.candidate}
        if len(ranked) < _RESULTS_TO_COMPARE and self.waiting:
            return
        for result in ranked:
            for proposal in follow_ups(result, result is ranked[0], self._free_extra_weight):
                self.propose(proposal)
