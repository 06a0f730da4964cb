"""How many fits one Dask worker and four finish in a budget, with a model that only waits.

python benchmarks/cluster.py [--budget SECONDS] [--pause SECONDS] [tune] [auto]
"""

import argparse
import logging
import os
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from distributed import Client
from speed import generated

from kagglekit import Competition

PLUGIN = """
import os, time
import numpy as np
from kagglekit import Candidate, Model, Plan, Range

PAUSE = float(os.environ["PAUSE"])


class Waits(Model):
    defaults = {"slope": 1.0}

    def fit(self, rows, context):
        time.sleep(PAUSE)
        with open(os.environ["FITS"], "a") as fits:
            fits.write(".")

    def predict(self, table):
        share = 1 / (1 + np.exp(-self.params["slope"] * table.numbers[:, 0]))
        return np.column_stack([1 - share, share])

    def plan(self, shape):
        return Plan(PAUSE)

    def search_space(self, shape):
        return {"slope": Range(0.5, 1.5)}

    def candidates(self, shape):
        return [Candidate({"slope": 0.5 + step / 200}) for step in range(200)]
"""


def install(folder: Path) -> None:
    (folder / "waits.py").write_text(PLUGIN, encoding="utf-8")
    (info := folder / "waits-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: waits\nVersion: 1.0\n", encoding="utf-8")
    (info / "entry_points.txt").write_text("[kagglekit.models]\nwaits = waits:Waits\n", "utf-8")
    sys.path.append(str(folder))


def fits_finished(command: str, workers: int, budget: float, folder: Path) -> int:
    (fits := folder / "fits").write_text("")
    os.environ["FITS"] = str(fits)
    competition = Competition(
        "x",
        generated(1000, 3, [], 2),
        workspace=folder / f"{command}-{workers}",
        metric="logloss",
        quiet=True,
    )
    local = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with Client(n_workers=workers, silence_logs=logging.CRITICAL, **local) as client:
        if command == "tune":
            competition.tune("waits", budget=budget, cluster=client)
        else:
            # Real models would measure this machine's cores.
            with patch("kagglekit.training.auto.portfolio.installed", lambda group: ["waits"]):
                competition.train(budget=budget, cluster=client)
    return len(fits.read_text())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", default=["tune", "auto"])
    parser.add_argument("--budget", type=float, default=60)
    parser.add_argument("--pause", default="1")
    arguments = parser.parse_args()
    os.environ["PAUSE"] = arguments.pause
    print("| Command | Fits, one worker | Fits, four workers | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        install(Path(scratch))
        for name in arguments.commands:
            one, four = (fits_finished(name, n, arguments.budget, Path(scratch)) for n in (1, 4))
            print(f"| `{name}` | {one} | {four} | {four / one:.1f} |")
