"""How long commands take on large and awkward generated inputs.

python benchmarks/speed.py [CASE ...]
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from kagglekit_sf_crime import SfCrime
from measure import kagglekit

from kagglekit import Competition, Tables

SF_CRIME_ROWS = 878_049
TWENTY_COLUMNS = 12, [2, 3, 5, 8, 12, 30, 100, 500], 2


def row(what: str, result: object) -> None:
    print(f"| {what} | {result} |")


def timed(what: str, call: Callable[[], object]) -> None:
    started = time.perf_counter()
    call()
    row(what, f"{time.perf_counter() - started:.2f} s |")


def write(folder: Path, tables: Tables) -> Path:
    folder.mkdir()
    files = {"train": tables.train, "test": tables.test, "sample_submission": tables.sample}
    for name, table in files.items():
        table.write_csv(folder / f"{name}.csv", datetime_format="%Y-%m-%d %H:%M:%S")
    return folder


def generated(rows: int, numbers: int, cardinalities: list[int], classes: int) -> Tables:
    random, total = np.random.default_rng(0), rows * 4 // 3
    values = random.normal(size=(total, numbers)).round(3)
    codes = [random.integers(size, size=total) for size in cardinalities]
    signal = values[:, 0] + values[:, 1] * values[:, 2] + random.normal(size=total)
    signal += sum(np.sin(each) for each in codes[:3])
    table = pl.from_numpy(values, [f"n{at}" for at in range(numbers)]).with_columns(
        *(("v" + pl.Series(each).cast(str)).alias(f"c{at}") for at, each in enumerate(codes)),
        y=pl.Series(signal.argsort().argsort() * classes // total),
        id=pl.int_range(total),
    )
    asked = ["y"] if classes == 2 else [f"y_{each}" for each in range(classes)]
    sample = table[rows:].select("id", *(pl.lit(1 / classes).alias(name) for name in asked))
    return Tables(table[:rows], table[rows:].drop("y"), sample)


def shape(title: str, models: list[str], *size: object) -> Callable[[Path], None]:
    def case(scratch: Path) -> None:
        data = write(scratch / "data", generated(*size))
        words = ["--data", data, "--metric", "logloss", "--workspace", scratch / "ws"]
        for model in models:
            made = kagglekit("submit", "x", *words, "--model", model, "--json")
            local = json.loads(made.stdout)["local_score"]
            row(f"{title}: `submit --model {model}`, local score {local:.4f}", made)
        row(f"{title}: `explore`", kagglekit("explore", "x", *words))
        row(f"{title}: `report`", kagglekit("report", "x", "best", *words))

    return case


def start(scratch: Path) -> None:
    for words in (["--help"], ["list"]):
        row(f"`{words[0]}`", kagglekit(*words))
    demo = ["sf-crime", "--demo", "--model", "mlp", "--workspace", scratch]
    row("`submit sf-crime --demo --model mlp`", kagglekit("submit", *demo))


def many_runs(scratch: Path) -> None:
    tables = generated(2000, 5, [4], 2)
    competition = Competition("x", tables, workspace=scratch, metric="auc", quiet=True)
    for seed in range(200):
        guess = np.random.default_rng(seed).random
        competition.import_predictions(guess(2000), guess(len(tables.test)), row_order="files")
    row("200 Runs: `leaderboard`", kagglekit("leaderboard", "x", "--workspace", scratch))
    timed("200 Runs: `leaderboard()`", Competition("x", workspace=scratch).leaderboard)


def big_file(scratch: Path) -> None:
    """A file of 884,262 rows by 39 classes, and a blend of five Runs of that size."""
    tables, random = SfCrime().demo(2 * 884_262), np.random.default_rng(0)
    tables = replace(tables, train=tables.train.head(SF_CRIME_ROWS))
    data, workspace = write(scratch / "data", tables), scratch / "ws"
    competition = Competition("sf-crime", data, workspace=workspace, quiet=True)
    classes = tables.sample.columns[1:]
    for _ in range(5):
        oof, test = (
            random.dirichlet(np.ones(39), len(each)) for each in (tables.train, tables.test)
        )
        competition.import_predictions(oof, test, row_order="files", classes=classes)
    where, file, answers = ["--workspace", workspace], scratch / "out.csv", scratch / "answers.csv"
    tables.sample.select("Id", Category=random.choice(classes, len(test))).write_csv(answers)
    row("five Runs: `blend`", kagglekit("blend", "sf-crime", *where))
    size = f"{len(test):,} x 39"
    row(
        f"{size}: `submit --run`",
        kagglekit("submit", "sf-crime", "--run", "best", "--out", file, *where),
    )
    row(f"{size}: `validate`", kagglekit("validate", "sf-crime", file, *where))
    row(f"{size}: `score`", kagglekit("score", "sf-crime", file, "--answers", answers, *where))
    timed(f"{size}: `validate()`", lambda: competition.validate(file))
    timed(f"{size}: `score()`", lambda: competition.score(file, answers))
    writers(competition, scratch)


def writers(competition: Competition, scratch: Path) -> None:
    from kagglekit.scoring.answers import decide
    from kagglekit.submission.writer import write_submission

    frame, dataset = competition.predictions("best", "test"), competition._open().problem.dataset
    shares, layout = (frame.iloc[:, 1:].to_numpy().copy(),), dataset.layout
    rules = competition.run().rules

    def ours() -> None:
        answers = decide(layout, shares, rules)
        write_submission(scratch / "ours.csv", layout, dataset.test_ids, answers)

    timed("the writer", ours)
    timed("pandas' `to_csv`", lambda: frame.to_csv(scratch / "pandas.csv", index=False))


def scale(scratch: Path) -> None:
    for rows in (SF_CRIME_ROWS, 10 * SF_CRIME_ROWS):
        data = write(scratch / str(rows), SfCrime().demo(rows))
        words = ["--data", data, "--model", "mlp", "--workspace", scratch / f"ws{rows}"]
        row(
            f"{rows:,} rows: `submit sf-crime --model mlp`", kagglekit("submit", "sf-crime", *words)
        )


CASES = {
    "start": start,
    "small": shape("9,000 x 20", ["lightgbm"], 9000, *TWENTY_COLUMNS),
    "playground": shape("750,000 x 20", ["lightgbm"], 750_000, *TWENTY_COLUMNS),
    "auto": shape("750,000 x 20", ["auto"], 750_000, *TWENTY_COLUMNS),
    "wide": shape("5,000 x 2,000", ["lightgbm", "mlp"], 5000, 2000, [], 2),
    "classes": shape("500 classes", ["lightgbm", "mlp"], 20_000, 10, [5, 50], 500),
    "categories": shape(
        "a million categories", ["lightgbm", "mlp"], 1_000_000, 4, [5, 2_200_000], 2
    ),
    "runs": many_runs,
    "file": big_file,
    "scale": scale,
}

if __name__ == "__main__":
    print("| Case | Wall time | Peak memory |\n|---|---|---|")
    for name in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as folder:
            CASES[name](Path(folder))
