"""`update` with 5% new rows, against training anew on all of them.

    python benchmarks/update.py [MODEL [FOLDER METRIC]]

Without a competition's FOLDER, the data is generated and drifts: two of its effects turn round as
the new rows begin. The scores are on 5% further rows, which no Run has seen.
"""

import json
import resource
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from measure import kagglekit

ROWS = 100_000


def drifting(rows: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    x, shop = random.normal(size=(12, rows)).round(3), random.integers(200, size=rows)
    turn = np.where(np.arange(rows) < rows / 1.1, 1, -0.5)
    steady = np.sin(2 * x[0]) + x[1] * x[2] + np.abs(x[3]) + np.sin(shop) - 0.8
    y = steady + turn * (x[4] + 0.5 * (x[5] > 0)) + random.logistic(0, 0.5, rows) > 0
    columns = {f"x{number}": each for number, each in enumerate(x)}
    return pl.DataFrame(columns | {"shop": [f"shop {each}" for each in shop], "y": y.astype(int)})


def timed(*words: object) -> tuple[float, float]:
    """Wall and CPU seconds. Those of the workers count, as the command waits for them."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    seconds = kagglekit(*words).seconds
    return seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main(folder: Path, model: str = "lightgbm", source: str = "", metric: str = "auc") -> None:
    if source:
        rows, test, sample = (
            pl.read_csv(Path(source, f"{name}.csv"), infer_schema=False)
            for name in ("train", "test", "sample_submission")
        )
    else:
        rows = drifting(ROWS * 11 // 10).with_row_index("id")
        test = drifting(ROWS // 2).drop("y").with_row_index("id", 2 * ROWS)
        sample = test.select("id", y=0.5)
    old, step = len(rows) * 10 // 11, len(rows) // 22
    later = rows[old + step :]
    rows[old : old + step].write_csv(folder / "new.csv")
    later[test.columns].write_csv(folder / "later.csv")
    later[sample.columns].write_csv(folder / "answers.csv")
    times = {}
    for name, count in (("old", old), ("anew", old + step)):
        (data := folder / name).mkdir()
        for file, table in {
            "train": rows[:count],
            "test": test,
            "sample_submission": sample,
        }.items():
            table.write_csv(data / f"{file}.csv")
        where = [name, "--workspace", folder / "ws"]
        options = ["--data", data, "--metric", metric, "--model", model, "--name", name]
        times[name] = timed("train", *where, *options)
    where = ["--workspace", folder / "ws"]
    times["updated"] = timed(
        "update", "old", "old", folder / "new.csv", "--name", "updated", *where
    )
    print(f"| Run | Wall s | CPU s | {metric} on {len(later):,} later rows |\n|---|---|---|---|")
    for name, (wall, cpu) in times.items():
        competition, out = "anew" if name == "anew" else "old", folder / f"{name}.csv"
        kagglekit("predict", competition, name, folder / "later.csv", "--out", out, *where)
        truth = ["--answers", folder / "answers.csv", "--metric", metric, "--json"]
        found = json.loads(kagglekit("score", "later", out, *truth, *where).stdout)["score"]
        print(f"| {name} | {wall:.1f} | {cpu:.1f} | {found:.5f} |")
    wall, cpu = np.divide(times["anew"], times["updated"])
    print(f"The update is {wall:.1f} times faster than training anew, and {cpu:.1f} in CPU time.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
