"""Fitting a model fold by fold into a Run."""

import json
import math
import shutil
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from kagglekit.contracts.model import Plan
from kagglekit.data.layout import Layout
from kagglekit.errors import listed
from kagglekit.execution.jobs import FitJob, PlanJob
from kagglekit.execution.source import ModelSource
from kagglekit.runs.run import Run
from kagglekit.runs.store import Predictions
from kagglekit.storage.atomic import atomic, write_json
from kagglekit.storage.digests import digest
from kagglekit.storage.objects import pack
from kagglekit.storage.records import DamagedError, intact
from kagglekit.training.bench import Bench
from kagglekit.training.scoring import blank, from_training, scored_run, task_of
from kagglekit.training.setup import Setup


class Trainer:
    """Runs the fits of any number of Runs through the bench's slots, first come first served."""

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self._queue: ThreadPoolExecutor | None = None
        self._lock = threading.Lock()

    def stop(self) -> None:
        """End the fits that run, and refuse more until `resume`. Finished fits stay on disk."""
        self.bench.machines.stop()

    def resume(self) -> None:
        self.bench.machines.resume()

    def close(self) -> None:
        self.stop()
        if self._queue:
            self._queue.shutdown(cancel_futures=True)

    @contextmanager
    def until(self, deadline: float) -> Iterator[None]:
        """Stop at the deadline, whether or not the model heeds it."""
        timer = threading.Timer(min(deadline - time.monotonic(), threading.TIMEOUT_MAX), self.stop)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def pinned(self, source: ModelSource) -> ModelSource:
        """The model as it is now, since people edit its file while it trains."""
        return source.keep(self.bench.scratch / f"code-{uuid.uuid4().hex}")

    def run_id(self, setup: Setup) -> str:
        return f"{setup.source.slug}-{digest(self.bench.fingerprint, setup.fingerprint)[:8]}"

    def plan(self, setup: Setup) -> Plan:
        return self.bench.machines.run(PlanJob(setup.source, setup.params, self.bench.shape))

    def covered(self, plan: Plan) -> int:
        """Folds that fit beside the planned ones take no longer, so they are covered too."""
        count = self.bench.problem.folds.count
        if plan.fits is None or self.bench.problem.folds.ordered:
            return count
        return min(count, max(2, plan.fits, self.bench.slots // self.bench.targets))

    def refits(self, setup: Setup) -> bool:
        """Folds in time never train on the latest rows, which the test rows need most."""
        return setup.refit or self.bench.problem.folds.ordered

    def train(
        self,
        setup: Setup,
        deadline: float = math.inf,
        promising: Callable[[Predictions, int], bool] | None = None,
        plan: Plan | None = None,
    ) -> Run | None:
        """The stored Run, or None if `promising` turned it down after the first folds."""
        bench, run_id = self.bench, self.run_id(setup)
        with bench.store.drafting(run_id, bench.reporter.note) as draft:
            if run := bench.store.whole(run_id):
                bench.reporter.note(f"Nothing has changed since {run.label}, so it is used again.")
                if promising:
                    promising(bench.store.predictions(run, "oof"), self._early(run.covered))
                return run
            started = time.monotonic()
            covered = self.covered(plan or self.plan(setup))
            folds = list(range(covered))
            if promising:
                early = self._early(covered)
                self._fit_all(setup, folds[:early], draft, deadline)
                if not promising(self._oof(draft, early), early):
                    shutil.rmtree(draft)
                    return None
            predicting = [bench.problem.folds.count] if self.refits(setup) else folds
            self._fit_all(setup, sorted({*folds, *predicting}), draft, deadline)
            return self._store(setup, draft, covered, predicting, time.monotonic() - started)

    def _early(self, covered: int) -> int:
        """How many folds a trial is judged on."""
        return min(covered, max(2, self.bench.slots // self.bench.targets))

    def _fit_all(self, setup: Setup, folds: list[int], draft: Path, deadline: float) -> None:
        bench = self.bench
        with self._lock:
            queue = self._queue = self._queue or ThreadPoolExecutor(bench.slots)
        pairs = [(fold, target) for fold in folds for target in range(bench.targets)]
        allowed = (deadline - time.monotonic()) / math.ceil(len(pairs) / bench.slots)
        due = [pair for pair in pairs if not _finished(fit_folder(draft, *pair), allowed)]
        if len(due) < len(pairs) and setup.kind != "trial":
            done = len(pairs) - len(due)
            bench.reporter.note(f"{setup.source.name}: resuming, {done} of {len(pairs)} fits done.")
        fits = []
        for number, (fold, target) in enumerate(due):
            waves = math.ceil((len(due) - number) / bench.slots)
            fits.append(queue.submit(self._fit, setup, fold, target, draft, deadline, waves))
        wait(fits, return_when=FIRST_EXCEPTION)
        started = [fit for fit in fits if not fit.cancel()]
        wait(started)
        for fit in started:
            fit.result()

    def _fit(
        self, setup: Setup, fold: int, target: int, draft: Path, deadline: float, waves: int
    ) -> None:
        bench = self.bench
        layout, count = bench.problem.dataset.layout, bench.problem.folds.count
        title = f"{setup.source.name}, " + (f"fold {fold + 1}/{count}" if fold < count else "refit")
        title += f", {layout.targets[target].name}" if bench.targets > 1 else ""
        folder = fit_folder(draft, fold, target)
        shutil.rmtree(folder, ignore_errors=True)
        with bench.reporter.stage(title) as progress, atomic(folder) as out:
            job = FitJob(
                setup.source,
                setup.params,
                table=bench.inputs.table,
                side=bench.inputs.side(fold, target),
                task=task_of(layout, target),
                seeds=setup.all_seeds,
                threads=bench.threads,
                wanted=range(0) if self.refits(setup) and fold < count else bench.inputs.test_rows,
                out=out,
                device=setup.device,
                seconds=(deadline - time.monotonic()) / waves,
            )
            bench.machines.run(job, progress)

    def _oof(self, draft: Path, covered: int) -> Predictions:
        layout, folds = self.bench.problem.dataset.layout, self.bench.problem.folds
        oof = tuple(blank(layout, target, len(folds.fold)) for target in range(self.bench.targets))
        for target, array in enumerate(oof):
            for fold in range(covered):
                values = np.load(fit_folder(draft, fold, target) / "scored.npy")
                array[folds.scored(fold)] = from_training(layout, target, values)
        return oof

    def _store(
        self, setup: Setup, draft: Path, covered: int, predicting: list[int], seconds: float
    ) -> Run:
        bench, run_id = self.bench, draft.name
        fits = {
            (fold, target): json.loads((fit_folder(draft, fold, target) / "fit.json").read_bytes())
            for fold in sorted({*range(covered), *predicting})
            for target in range(bench.targets)
        }
        notes = self._absent_classes(covered)
        times = [fit["seconds"] for fit in fits.values()]
        hurried = [fit["seconds"] for fit in fits.values() if fit["hurried"]]
        if hurried:
            notes.append("The budget may have cut its training short.")
            # What a deadline cut short must not pass for what the same setup gives with time.
            run_id = f"{setup.source.slug}-{uuid.uuid4().hex[:8]}"
        write_json(draft / "insight.json", self._insight(fits))
        setup.source.keep(draft / "code")
        if setup.has_objects:
            (draft / "params.pickle").write_bytes(pack(dict(setup.params)))
        oof = self._oof(draft, covered)
        run = scored_run(
            bench.problem,
            oof,
            covered,
            bench.adapter.other_metrics,
            id=run_id,
            kind=setup.kind,
            model=setup.source.name,
            seconds=seconds,
            params=setup.shown_params,
            made_with={
                "script": setup.source.script and setup.source.script.name,
                "seeds": list(setup.all_seeds),
                "fits": predicting,
                "fit_seconds": sum(times),
                "lopsided": any(each < 0.6 * max(times) for each in hurried),
                "feature_code": bench.feature_code,
                "additions": bench.additions.keep(draft),
            },
            notes=notes,
        )
        bench.problem.keep()
        test = mean_of_fits(bench.problem.dataset.layout, draft, predicting)
        return bench.store.publish(draft, run, oof, test)

    def _insight(self, fits: dict[tuple[int, int], dict[str, Any]]) -> dict[str, Any]:
        """For reports: each fit's curves, and each column's mean share of the importance."""
        shares: dict[str, float] = defaultdict(float)
        for pair, fit in fits.items():
            weights = np.nan_to_num(fit["importance"]).clip(0)
            for name, weight in zip(self.bench.inputs.column_names(*pair), weights, strict=False):
                shares[name] += float(weight / (weights.sum() or 1) / len(fits))
        curves = [
            {"fold": fold, "target": target, "curves": fit["curves"]}
            for (fold, target), fit in fits.items()
        ]
        return {
            "importance": dict(sorted(shares.items(), key=lambda pair: -pair[1])),
            "fits": curves,
        }

    def _absent_classes(self, covered: int) -> list[str]:
        dataset, folds = self.bench.problem.dataset, self.bench.problem.folds
        absent = set()
        for target, truth in zip(dataset.layout.targets, dataset.truth, strict=True):
            for fold in range(0 if target.is_numeric else covered):
                counts = np.bincount(truth[folds.training(fold)], minlength=len(target.classes))
                absent |= {target.classes[number] for number in np.flatnonzero(counts == 0)}
        note = f"Too rare to be in every fold's training rows: {listed(sorted(absent))}."
        return [note] if absent else []


def fit_folder(run_folder: Path, fold: int, target: int) -> Path:
    return run_folder / "fits" / f"{fold}-{target}"


def mean_of_fits(layout: Layout, folder: Path, folds: list[int]) -> Predictions:
    """The mean of what those folds' fits left in `test.npy`, taken on the training scale."""
    means = []
    for target in range(len(layout.targets)):
        total = np.load(fit_folder(folder, folds[0], target) / "test.npy")
        for fold in folds[1:]:
            total += np.load(fit_folder(folder, fold, target) / "test.npy", mmap_mode="r")
        total /= len(folds)
        means.append(from_training(layout, target, total))
    return tuple(means)


def _finished(folder: Path, allowed: float) -> bool:
    """Whether this fit is whole. A hurried one is not, once far more seconds are allowed."""
    try:
        with intact(folder, ""):
            for name in ("scored.npy", "test.npy"):
                np.load(folder / name, mmap_mode="r")
            fit = json.loads((folder / "fit.json").read_bytes())
            return not fit["hurried"] or allowed < 3 * fit["seconds"]
    except DamagedError:
        return False
