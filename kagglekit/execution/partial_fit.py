"""The job that lets one stored fit carry on with new rows."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from kagglekit.contracts.model import Context, Device
from kagglekit.contracts.table import PAIRS_OF_PARTS, Rows
from kagglekit.execution.jobs import Fit, PredictJob, Progress, model_folder
from kagglekit.execution.stacks import starting_from_margin


@dataclass(frozen=True)
class PartialFitJob(PredictJob):
    """Saves the updated models in `out`. Returns False if they must be fitted anew."""

    rows: np.ndarray
    """Those of the table that have a label, with their `target`, `weight` and inner `part`."""
    target: np.ndarray
    weight: np.ndarray | None
    part: np.ndarray
    in_time: bool
    device: Device
    out: Path

    def run(self, progress: Progress) -> bool:  # type: ignore[override]
        started, fit = time.monotonic(), Fit.read(self.fit)
        classes = np.array(fit.classes)
        if len(classes) == 1 or (len(classes) and not np.isin(self.target, classes).all()):
            return False
        target = np.searchsorted(classes, self.target).astype(np.int32) if len(classes) else None
        rows = Rows(
            self.read_table().take(self.rows),
            self.target - fit.offset if target is None else target,
            self.weight,
            self.part,
            PAIRS_OF_PARTS[:1] if self.in_time else PAIRS_OF_PARTS,
        )
        task = replace(self.task, classes=len(classes))
        for seed in self.seeds:
            model = self.model().load(model_folder(self.fit, seed))
            given = starting_from_margin(rows, model, classes) if rows.table.has_margin else rows
            context = Context(task, seed, self.threads, self.device, progress=progress)
            try:
                with threadpool_limits(self.threads):
                    model.partial_fit(given, context)
            except NotImplementedError:
                return False
            (folder := model_folder(self.out, seed)).mkdir(parents=True)
            model.save(folder)
        replace(fit, seconds=time.monotonic() - started).write(self.out)
        return True
