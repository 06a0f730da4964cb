"""The job that lets one stored fit carry on with new rows."""

import json
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from kagglekit.contracts.model import Context, Device
from kagglekit.contracts.table import PAIRS_OF_PARTS, Rows
from kagglekit.execution.jobs import Fit, PredictJob, Progress
from kagglekit.execution.stacks import has_margin, on_margin


@dataclass(frozen=True)
class PartialFitJob(PredictJob):
    """Fills the folder `out` as a `FitJob` does, but for predictions. False if the fit can't."""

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
            model = self.model().load(self.fit / f"seed-{seed}")
            given = on_margin(rows, model, classes) if has_margin(rows.table) else rows
            context = Context(task, seed, self.threads, self.device, progress=progress)
            try:
                with threadpool_limits(self.threads):
                    model.partial_fit(given, context)
            except NotImplementedError:
                return False
            (folder := self.out / f"seed-{seed}").mkdir(parents=True)
            model.save(folder)
        record = vars(replace(fit, seconds=time.monotonic() - started))
        (self.out / "fit.json").write_text(json.dumps(record), encoding="utf-8")
        return True
