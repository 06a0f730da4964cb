"""Asks the models for candidates, and makes the moves that the schedule picks."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

from kagglekit.errors import KagglekitError, ModelUnavailable, listed
from kagglekit.execution.source import ModelSource
from kagglekit.extensions import MODELS, installed
from kagglekit.features.generated.screen import booster_class
from kagglekit.runs.recipe import Recipe
from kagglekit.runs.run import Run
from kagglekit.training.auto.attempts import Attempts
from kagglekit.training.auto.final_choice import final_choice
from kagglekit.training.auto.judge import Judge
from kagglekit.training.auto.proposals import earlier_runs, is_worth_a_search, proposals_of
from kagglekit.training.auto.schedule import next_move
from kagglekit.training.auto.stacker import Stacker
from kagglekit.training.auto.state import Move, Proposal, Result, State, Work
from kagglekit.training.auto.text import with_embeddings
from kagglekit.training.costs import seconds_to_finish
from kagglekit.training.trainer import Pace, Probe, Trainer
from kagglekit.wording import number

_ROWS_TO_RACE = 3_000
# With fewer rows, each fold's fit adds much to the mean that predicts the test rows.
_FEWEST_ROWS_COVERED = 50_000
_SEARCH_SECONDS_A_ROW = 1.5e-5


_Reply = tuple[list[tuple[Proposal, Run]], list[Proposal]]
"""A model's earlier Runs, and its proposals."""


@dataclass
class _Running:
    move: Move
    times: list[float]
    """When it started, and when each of its fits ended."""

    @property
    def open_fits(self) -> int:
        return max(0, self.move.fits + 1 - len(self.times))


class Portfolio:
    """One run of `auto`."""

    def __init__(self, trainer: Trainer, base: Recipe, deadline: float) -> None:
        """`base` gives the features, seeds and the like, and the booster that goes first."""
        self._trainer, self._deadline, self._reporter = trainer, deadline, trainer.reporter
        self._base = with_embeddings(base, trainer, deadline)
        self._work = _work(trainer, base, max(deadline - time.monotonic(), 1e-3))
        judge = Judge(trainer.problem, 1 if self._work.races else self._work.fold_count)
        self._attempts = Attempts(trainer, judge, base.extra_rows > 0 and base.extra_weight == 1)
        self._stacker = Stacker(trainer, self._base, self._work)
        self._stored = trainer.store.all()
        self._running: dict[Future[Run | Probe], _Running] = {}
        self._changed = threading.Event()
        self._folds: int | None = None
        self._probing = 0.0
        self._accounted_for = {"prior"}
        self._unsuited: list[str] = []

    def run(self) -> Run:
        # So that a tiny budget still yields a real model.
        first = self._base.model and self._base.model.name
        models = sorted(installed(MODELS), key=lambda name: name != first)
        self._train([name for name in models if name != "prior"])
        self._name_the_left_out(models)
        if not (runs := list(self._attempts.runs.values())):
            late = time.monotonic() >= self._last_moment()
            cause = "No model finished in time. Raise --budget." if late else "No model could run."
            self._reporter.warn(f"{cause} This is the baseline.")
        self._trainer.resume()
        ids = {run.id for run in runs}
        for run in self._stored:  # Oldest first, so a stack comes after its blend.
            if run.needs and ids.issuperset(run.needs) and run.kind != "tuned":
                ids.add(run.id)
        earlier = [run for run in self._stored if run.needs and run.id in ids and run not in runs]
        return final_choice(self._trainer, self._base, runs, earlier, self._stacker, self._deadline)

    def _train(self, unasked: list[str]) -> None:
        # A thread for each move that can be under way, and one to ask the models.
        with ThreadPoolExecutor(4 * self._work.slots + 1) as pool:
            asking: Future[_Reply] | None = None
            if is_worth_a_search(self._base, self._trainer.shape):
                # Loaded apart, or its time would be taken for that of every fold's search.
                pool.submit(booster_class)
            try:
                while (left := self._last_moment() - time.monotonic()) > 0:
                    self._changed.clear()
                    self._collect()
                    if asking and asking.done():
                        self._take(*asking.result())
                        asking = None
                    if unasked and not asking:
                        asking = pool.submit(self._ask, unasked.pop(0))
                        asking.add_done_callback(lambda _: self._changed.set())
                    self._launch(pool, more_to_come=bool(asking))
                    if not (self._running or asking):
                        break
                    self._changed.wait(left)
                while self._running and time.monotonic() < self._last_moment(stacking=False):
                    self._changed.wait(0.05)
                    self._changed.clear()
                    self._collect()
            finally:
                self._trainer.stop()
        self._collect(stopped=True)

    def _ask(self, name: str) -> _Reply:
        """If the model has nothing to offer, the user is told why."""
        try:
            source = ModelSource.find(name)
            proposals = proposals_of(source, self._base, self._trainer, self._work)
        except KagglekitError as error:
            if time.monotonic() < self._last_moment():
                is_broken = isinstance(error, ModelUnavailable)
                (self._reporter.warn if is_broken else self._reporter.note)(f"Left out: {error}")
                self._accounted_for.add(name)
            return [], []
        if not proposals:
            self._unsuited.append(name)
            self._accounted_for.add(name)
        earlier = earlier_runs(source, self._base, self._trainer, self._stored)
        needed = 1 if self._work.races else self._work.fold_count
        return [(proposal, run) for proposal, run in earlier if run.covered >= needed], proposals

    def _take(self, earlier: list[tuple[Proposal, Run]], proposals: list[Proposal]) -> None:
        for proposal, run in earlier:
            self._accounted_for.add(run.model)
            self._attempts.add_run(proposal, run)
        for proposal in proposals:
            self._attempts.propose(proposal)
        if earlier:
            self._reporter.note(f"Carrying on from {listed(run.label for _, run in earlier)}.")
            self._attempts.weigh()

    def _launch(self, pool: ThreadPoolExecutor, more_to_come: bool) -> None:
        while sum(each.open_fits for each in self._running.values()) < self._work.slots:
            if (move := next_move(self._state(more_to_come))) is None:
                return
            self._attempts.start(move.proposal)
            running = _Running(move, [time.monotonic()])

            def fit_ended(running: _Running = running) -> None:
                running.times.append(time.monotonic())
                # After a probe's last fit, the next move should wait for its result.
                if running.open_fits or running.move.folds:
                    self._changed.set()

            pace = Pace(self._last_moment(stacking=False) - 0.3, move.limit, fit_ended)
            future: Future
            if move.folds:
                self._folds = self._folds or move.folds
                recipe = replace(move.proposal.recipe, folds=move.folds)
                future = pool.submit(self._trainer.train, recipe, pace)
            else:
                self._probing += move.fits * move.seconds
                future = pool.submit(self._trainer.probe, move.proposal.recipe, pace)
            self._running[future] = running
            future.add_done_callback(lambda _: self._changed.set())

    def _state(self, more_to_come: bool) -> State:
        now, running = time.monotonic(), list(self._running.values())
        moves = [each.move for each in running]
        finishing = {each.proposal for each in moves}
        plain, generated = self._setup()

        def seconds(move: Move) -> float:
            return move.seconds + plain + (generated if move.proposal.generated else 0)

        backlog = sum(
            each.open_fits * seconds(each.move)
            - min(each.open_fits, 1) * min(now - each.times[-1], 0.8 * each.move.seconds)
            for each in running
        )
        # Features that a Run under way is building are in the backlog, and cost no other Run.
        building = [each.proposal for each in moves if each.folds]
        is_generating = any(each.generated for each in building)
        results = [
            replace(each, folds=self._work.fold_count) if each.proposal in finishing else each
            for each in self._attempts.results.values()
        ]
        return State(
            self._work,
            list(self._attempts.waiting.values()),
            results,
            max(self._last_moment() - now, 1e-3),
            moves,
            backlog,
            self._probing,
            (0 if building else plain, 0 if is_generating else generated),
            self._folds,
            more_to_come,
        )

    def _setup(self) -> tuple[float, float]:
        """The seconds that a fold's features have yet to take: the plain, and the generated."""
        data = self._trainer.data(self._base)
        folds = self._folds or self._work.fold_count
        plain, generated = data.seconds_a_fold(folds, False) or 0, data.seconds_a_fold(folds, True)
        if generated is None:
            generated = _SEARCH_SECONDS_A_ROW * data.test_rows.stop
        return plain, generated

    def _collect(self, stopped: bool = False) -> None:
        done = [each for each in self._running if each.done()]
        for future in done:
            move = self._running.pop(future).move
            proposal = move.proposal
            self._accounted_for.add(proposal.model)
            try:
                made = future.result()
            except KagglekitError as error:
                self._attempts.drop(proposal)
                if not (
                    self._attempts.runs or any(each.move.folds for each in self._running.values())
                ):
                    self._folds = None
                if stopped:
                    self._reporter.note(f"Left out: a Run of {proposal.model} ran out of time.")
                else:
                    self._reporter.warn(f"Left out: {error}")
                continue
            if isinstance(made, Probe):
                seconds = sum(fit.seconds for fit in made.fits) / len(made.fits)
                self._probing += move.fits * (seconds - move.seconds)
                self._attempts.add(Result(proposal, 0, seconds, move.limit), made.oof)
            else:
                self._attempts.add_run(proposal, made)
                self._reporter.note(f"{made.id}: {made.metric} {number(made.local_score)}")
        if done and not stopped:
            self._attempts.weigh()

    def _name_the_left_out(self, models: list[str]) -> None:
        say, results = self._reporter.note, self._attempts.results.values()
        if self._unsuited:
            say(f"Left out as unsuited to this data: {listed(self._unsuited, 20)}.")
        if untrained := [name for name in models if name not in self._accounted_for]:
            say(f"Left out for lack of time: {listed(untrained, 20)}.")
        if probed := [each.proposal.model for each in results if not each.folds]:
            counts = [f"{name} ({probed.count(name)})" for name in dict.fromkeys(probed)]
            say(f"Left out after one fold, as not worth the time left: {listed(counts, 20)}.")

    def _last_moment(self, stacking: bool = True) -> float:
        """On a busy machine, stopping the workers and blending take longer than planned."""
        runs = list(self._attempts.runs.values())
        kept_back = 0.02 * self._work.budget + seconds_to_finish(self._trainer.problem, len(runs))
        if stacking:
            kept_back += self._stacker.seconds(runs)
        return self._deadline - kept_back


def _work(trainer: Trainer, base: Recipe, budget: float) -> Work:
    folds, count = trainer.problem.folds, trainer.most_folds(base)
    rows = max(1, len(folds.scored(0)))
    # In time the first fold has the least history, and says little about the last.
    races = rows >= _ROWS_TO_RACE and not folds.ordered
    fewest = min(count, max(2, -(-_FEWEST_ROWS_COVERED // rows))) if races else count
    return Work(trainer.slots, trainer.targets, count, fewest, races, budget)
