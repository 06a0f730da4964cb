"""`auto`: as much of a varied portfolio as the budget allows."""

import math
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace

from kagglekit.errors import KagglekitError, ModelError, ModelUnavailable, listed
from kagglekit.execution.jobs import CandidatesJob
from kagglekit.execution.source import ModelSource
from kagglekit.extensions import MODELS, installed
from kagglekit.runs.recipe import Recipe
from kagglekit.runs.run import Run
from kagglekit.training.costs import seconds_a_pass, seconds_to_finish
from kagglekit.training.final_choice import final_choice
from kagglekit.training.schedule import MOST_RUNNING, Proposal, Result, next_launch
from kagglekit.training.trainer import Pace, Trainer
from kagglekit.wording import number


class Portfolio:
    """Collects the models' candidates, and trains those that the schedule picks."""

    def __init__(self, trainer: Trainer, base: Recipe, deadline: float) -> None:
        """`base` gives the features, seeds and the like."""
        self._trainer, self._base, self._deadline = trainer, base, deadline
        self._reporter = trainer.reporter
        # On a busy machine, stopping the workers and blending take longer than planned.
        self._slack = 0.025 * max(0.0, deadline - time.monotonic())
        self._waiting: list[Proposal] = []
        self._running: dict[Future[Run], tuple[Proposal, float]] = {}
        self._results: list[Result] = []
        self._runs: list[Run] = []
        self._accounted_for = {"prior"}
        self._unsuited: list[str] = []

    def run(self, first: str) -> Run:
        """The model `first` is asked first, so that a tiny budget still yields a real one."""
        models = sorted(installed(MODELS), key=lambda name: name != first)
        self._train([name for name in models if name != "prior"])
        if self._unsuited:
            self._reporter.note(f"Left out as unsuited to this data: {listed(self._unsuited, 20)}.")
        if untrained := [name for name in models if name not in self._accounted_for]:
            self._reporter.note(f"Left out for lack of time: {listed(untrained, 20)}.")
        if not self._runs:
            late = time.monotonic() >= self._last_moment()
            cause = "No model finished in time. Raise --budget." if late else "No model could run."
            self._reporter.warn(f"{cause} This is the baseline.")
        self._trainer.machines.resume()
        return final_choice(self._trainer, self._base, self._runs, self._deadline)

    def _train(self, unasked: list[str]) -> None:
        with ThreadPoolExecutor(MOST_RUNNING + 1) as pool:
            asking: Future[list[Proposal]] | None = None
            try:
                while (left := self._last_moment() - time.monotonic()) > 0:
                    if asking and asking.done():
                        self._waiting += asking.result()
                        asking = None
                    if unasked and not asking:
                        asking = pool.submit(self._proposals, unasked.pop(0))
                    self._launch(pool, more_to_come=bool(asking))
                    pending: list[Future] = [*self._running, *filter(None, [asking])]
                    if not pending:
                        break
                    wait(pending, timeout=left, return_when=FIRST_COMPLETED)
                    self._collect()
            finally:
                self._trainer.machines.stop()
        self._collect(stopped=True)

    def _proposals(self, name: str) -> list[Proposal]:
        """A model's candidates. If it has none, the user is told why."""
        trainer = self._trainer
        try:
            source = ModelSource.find(name)
            offered = trainer.machines.run(CandidatesJob(source, {}, trainer.shape))
        except KagglekitError as error:
            if time.monotonic() < self._last_moment():
                say = (
                    self._reporter.warn
                    if isinstance(error, ModelUnavailable)
                    else self._reporter.note
                )
                say(f"Left out: {error}")
                self._accounted_for.add(name)
            return []
        if not offered:
            self._unsuited.append(name)
            self._accounted_for.add(name)
        proposals = []
        for place, (candidate, plan) in enumerate(offered):
            # With seeds of their own, a model's candidates err less alike.
            seeds = tuple(seed + place * len(self._base.seeds) for seed in self._base.seeds)
            recipe = replace(self._base, model=source, seeds=seeds).with_params(candidate.params)
            recipe = trainer.resolved(recipe, plan)
            fits = (recipe.folds + recipe.refit) * trainer.targets
            seconds = fits * len(seeds) * plan.seconds / trainer.threads**0.7
            share, overhead = (
                math.ceil(fits / trainer.slots) / fits,
                seconds_a_pass(trainer.problem),
            )
            proposals.append(Proposal(recipe, name, candidate.value, seconds, share, overhead))
        return proposals

    def _launch(self, pool: ThreadPoolExecutor, more_to_come: bool) -> None:
        while True:
            start = max([time.monotonic(), *(end for _, end in self._running.values())])
            left, running = self._last_moment() - start, len(self._running)
            launch = next_launch(self._waiting, self._results, running, left, more_to_come)
            if launch is None:
                return
            self._waiting.remove(proposal := launch.proposal)
            future = pool.submit(self._trainer.train, proposal.recipe, Pace(start + launch.allowed))
            self._running[future] = proposal, start + launch.expected

    def _collect(self, stopped: bool = False) -> None:
        for future in [each for each in self._running if each.done()]:
            proposal, _ = self._running.pop(future)
            self._accounted_for.add(proposal.model)
            try:
                run = future.result()
            except ModelError as error:
                if stopped:
                    self._reporter.note(f"Left out: a Run of {proposal.model} ran out of time.")
                else:
                    self._reporter.warn(f"Left out: {error}")
                continue
            self._runs.append(run)
            gain = run.gain(run.local_score - run.baseline)
            self._results.append(Result(proposal, run.fit_seconds, gain))
            self._reporter.note(f"{run.id}: {run.metric} {number(run.local_score)}")

    def _last_moment(self) -> float:
        kept_back = seconds_to_finish(self._trainer.problem, len(self._runs))
        return self._deadline - self._slack - kept_back
