"""The wall time of `show` and `features` on one LightGBM Run."""

import argparse
import shutil
import tempfile
from pathlib import Path

from measure import kagglekit


def main(arguments: argparse.Namespace, scratch: Path) -> None:
    where, out = ["--workspace", scratch], ["--out", scratch / "table.csv"]
    data = ["--data", arguments.folder, "--metric", arguments.metric]
    kagglekit("train", "comp", *data, "--model", "lightgbm", *where)
    commands = {
        "show": ["show", "comp", "best"],
        "show --importance": ["show", "comp", "best", "--importance"],
        "features": ["features", "comp", "best", *out],
        "features --test": ["features", "comp", "best", "--test", *out],
    }
    print("| Command | Wall time | Peak memory |\n|---|---|---|")
    for title, words in commands.items():
        print(f"| `{title}` | {kagglekit(*words, *where)} |")
    shutil.rmtree(scratch / "comp" / "cache")
    print(f"| `features`, with an empty cache | {kagglekit(*commands['features'], *where)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a competition's files")
    parser.add_argument("--metric", default="auc")
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args(), Path(folder))
