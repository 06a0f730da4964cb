"""`auto` on generated sales of M5's size, beside `seasonal-naive`."""

import argparse
import json
import tempfile
from pathlib import Path

from m5 import SERIES, write_competition
from measure import kagglekit, score


def main(series: int, budget: float, scratch: Path) -> None:
    data, answers, workspace = scratch / "data", scratch / "answers.csv", scratch / "workspace"
    write_competition(data, answers, series)
    common = ["--data", data, "--metric", "rmse", "--workspace", workspace, "--no-upload", "--json"]
    print("| Method | Local score | Holdout | Wall time | Peak memory |\n|---|---|---|---|---|")
    for model, *more in (["auto", "--budget", budget], ["seasonal-naive"]):
        measured = kagglekit("submit", "m5", *common, "--model", model, *more)
        result = json.loads(measured.stdout)
        found = score("m5", result["file"], answers, workspace)
        print(f"| {model} | {result['local_score']:.4f} | {found:.4f} | {measured} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=SERIES)
    parser.add_argument("--budget", type=float, default=600)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        main(arguments.series, arguments.budget, Path(folder))
