"""What `--pseudo` gains: one model alone, then taught by that first Run, on the holdouts."""

import argparse
import json
import tempfile
from pathlib import Path

from holdouts import holdout
from measure import kagglekit, score

NAMES = [
    "playground-series-s3e26",
    "house-prices-advanced-regression-techniques",
    "spaceship-titanic",
]


def main(arguments: argparse.Namespace, scratch: Path) -> None:
    print("| Competition | Run | Local | Holdout | Wall time | Peak memory |\n" + "|---" * 6 + "|")
    for name in arguments.names or NAMES:
        held, workspace = holdout(name, arguments.data, scratch), scratch / f"{name}-workspace"
        words = ["--data", held.folder, "--metric", held.metric, "--workspace", workspace]
        words += ["--model", arguments.model, "--no-upload", "--json"]
        for run, more in {"alone": [], "pseudo": ["--pseudo", "alone"]}.items():
            ran = kagglekit("submit", name, *words, "--name", run, *more)
            result = json.loads(ran.stdout)
            on_holdout = score(name, result["file"], held.answers, workspace)
            print(f"| {name} | {run} | {result['local_score']:.4f} | {on_holdout:.4f} | {ran} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="as for holdouts.py")
    parser.add_argument("names", nargs="*", help="without any, three small ones")
    parser.add_argument("--model", default="lightgbm")
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args(), Path(folder))
