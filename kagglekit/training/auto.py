"""`auto`: as much of a varied portfolio as the budget allows, then its blend."""

import time
from collections import defaultdict
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from math import ceil

from kagglekit.contracts.model import Plan
from kagglekit.errors import KagglekitError, ModelError
from kagglekit.execution.jobs import CandidatesJob
from kagglekit.execution.source import ModelSource
from kagglekit.extensions import MODELS, installed
from kagglekit.runs.ranking import ranked
from kagglekit.runs.run import Run
from kagglekit.training.blends import blend_runs
from kagglekit.training.setup import Setup
from kagglekit.training.trainer import Trainer

# Two Runs at once, so that the last folds of one share the cores with the first of the next.
_IN_FLIGHT = 2
# A Run of more seconds than this waits until every model has said what it offers.
_LONG = 60


@dataclass(frozen=True)
class _Option:
    setup: Setup
    value: float
    plan: Plan


class Portfolio:
    def __init__(self, trainer: Trainer, choices: Setup, deadline: float) -> None:
        """`choices` gives the seed, the device and the like; its model is the last resort."""
        self._trainer, self._bench, self._choices = trainer, trainer.bench, choices
        self._deadline = deadline
        # On a busy machine, stopping the workers and blending take longer than planned.
        self._slack = 0.025 * max(0.0, deadline - time.monotonic())
        self._options: list[_Option] = []
        self._runs: list[Run] = []
        self._refusals: list[str] = []
        self._flying: dict[Future[Run | None], tuple[_Option, float]] = {}
        # By model, the seconds that fits took and the seconds that their plans promised.
        self._took: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])

    def run(self, first: str) -> Run:
        unasked = sorted(installed(MODELS), key=lambda name: name != first)
        unasked.remove(self._choices.source.name)
        with ThreadPoolExecutor(_IN_FLIGHT + 1) as pool:
            asking: Future[list[_Option]] | None = None
            try:
                while (left := self._last_moment() - time.monotonic()) > 0:
                    if asking and asking.done():
                        self._options += asking.result()
                        asking = None
                    if unasked and not asking:
                        asking = pool.submit(self._ask, unasked.pop(0))
                    self._launch(pool, patient=bool(asking))
                    pending: list[Future] = [*self._flying, *filter(None, [asking])]
                    if not pending:
                        break
                    wait(pending, timeout=left, return_when=FIRST_COMPLETED)
                    self._collect()
            finally:
                self._trainer.stop()
        self._collect(quietly=True)
        return self._finish()

    def _ask(self, name: str) -> list[_Option]:
        """A model's candidates; none if it is not installed in full or refuses the task."""
        try:
            source = ModelSource.find(name)
            offered = self._bench.machines.run(CandidatesJob(source, {}, self._bench.shape))
        except KagglekitError as error:
            self._refusals.append(f"{name}: {error}")
            return []
        first = replace(self._choices, source=source)
        return [
            _Option(replace(first, params=each.params, seed=seed), each.value, plan)
            for number, (each, plan) in enumerate(offered)
            for seed in [first.seed + number * first.seeds]
        ]

    def _launch(self, pool: ThreadPoolExecutor, patient: bool) -> None:
        """`patient` while models are still being asked: then only one Run goes ahead."""
        while len(self._flying) < (1 if patient else _IN_FLIGHT):
            now = time.monotonic()
            start = max([now, *(end for _, end in self._flying.values())])
            left = self._last_moment() - start
            options = [each for each in self._options if self._seconds(each) <= left]
            if not options and not self._flying and not (patient and self._runs):
                # Nothing fits whole, but a model may keep what it has at its deadline.
                limit = 2 * left if self._runs else float("inf")
                options = [each for each in self._options if self._seconds(each) <= limit]
            options = [each for each in options if not patient or self._seconds(each) <= _LONG]
            if not options:
                return
            option = max(options, key=lambda each: self._worth(each, left))
            self._options.remove(option)
            seconds = self._seconds(option)
            # A wrong guess may overrun, but not so far as to starve all that follows.
            deadline = start + min(left, max(4 * seconds, left / 2)) - 0.05 * min(left, seconds)
            flight = pool.submit(self._trainer.train, option.setup, deadline, plan=option.plan)
            self._flying[flight] = option, start + seconds

    def _collect(self, quietly: bool = False) -> None:
        for flight in [each for each in self._flying if each.done()]:
            option, _ = self._flying.pop(flight)
            try:
                run = flight.result()
            except ModelError as error:
                if not quietly:
                    self._bench.reporter.warn(f"{error} Going on without it.")
                continue
            assert run
            self._runs.append(run)
            self._bench.reporter.note(f"{run.id}: {run.metric} {run.local_score:.5f}")
            took = self._took[run.model]
            took[0] += run.made_with["fit_seconds"]
            took[1] += self._planned(option)

    def _planned(self, option: _Option) -> float:
        each = option.setup.seeds * option.plan.seconds / self._bench.threads**0.7
        return self._fits(option) * each

    def _fits(self, option: _Option) -> int:
        folds = self._trainer.covered(option.plan) + self._trainer.refits(option.setup)
        return folds * self._bench.targets

    def _seconds(self, option: _Option) -> float:
        """Wall time, going by how this model's plans, or else all plans, have held so far."""
        known = [self._took[name]] if (name := option.setup.source.name) in self._took else []
        took, promised = map(sum, zip([0.5, 0.5], *known or self._took.values(), strict=True))
        fits = self._fits(option)
        waves = ceil(fits / self._bench.slots) / fits
        return self._planned(option) * took / promised * waves + self._bench.seconds_a_pass

    def _worth(self, option: _Option, left: float) -> float:
        """Value, less for what eats much of the time left or has so far done badly."""
        worth = option.value / (1 + 2 * self._seconds(option) / max(left, 1e-3))
        gains = {run.id: max(run.gain(run.local_score - run.baseline), 0) for run in self._runs}
        own = [gains[run.id] for run in self._runs if run.model == option.setup.source.name]
        if own and (best := max(gains.values())):
            worth *= (max(own) / best) ** 4
        return worth

    def _last_moment(self) -> float:
        return self._deadline - self._slack - self._bench.seconds_to_finish(len(self._runs))

    def _finish(self) -> Run:
        bench = self._bench
        if not self._runs:
            if time.monotonic() < self._last_moment():
                for refusal in self._refusals:
                    bench.reporter.warn(refusal)
                bench.reporter.warn("Every model failed or refused, so this is `prior`.")
            else:
                bench.reporter.warn(
                    "No model finished in time, so this is `prior`. Raise --budget."
                )
            self._trainer.resume()
            run = self._trainer.train(self._choices)
            assert run
            return run
        # Weights chosen on a fold that had its time would be wrong for one that had none.
        runs = [run for run in self._runs if not run.made_with["lopsided"]] or self._runs
        if len(runs) == 1:
            return runs[0]
        with bench.reporter.stage(f"Blending {len(runs)} Runs"):
            deadline = self._deadline - 4 * self._bench.seconds_a_pass
            others = bench.adapter.other_metrics
            return blend_runs(bench.problem, ranked(runs), "hill-climb", others, deadline)
