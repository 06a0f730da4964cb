"""`--model auto` beside AutoGluon, which gets twice the time or more, on the holdouts."""

import argparse
import json
import tempfile
from pathlib import Path

from holdouts import METRICS, SF_CRIME, holdout
from measure import kagglekit, measure, score

PEER = Path(__file__).with_name("autogluon_peer.py")


def main(arguments: argparse.Namespace, scratch: Path) -> None:
    print("| Competition | Method | Holdout | Wall time | Peak memory |\n|---|---|---|---|---|")
    for name in arguments.names or [each for each in METRICS if each != SF_CRIME]:
        held, workspace = holdout(name, arguments.data, scratch), scratch / f"{name}-workspace"
        words = ["--data", held.folder, "--metric", held.metric, "--workspace", workspace]
        words += ["--extra-train", arguments.extra_train] if arguments.extra_train else []
        ours = kagglekit(
            "submit", name, *words, "--budget", arguments.budget, "--no-upload", "--json"
        )
        result = json.loads(ours.stdout)
        holdout_score = score(name, result["file"], held.answers, workspace)
        print(
            f"| {name} | auto (local {result['local_score']:.4f}) | {holdout_score:.4f} | {ours} |"
        )
        [snapshot] = workspace.glob("*/snapshots/*/dataset.json")
        layout, file = scratch / "layout.json", scratch / "peer.csv"
        layout.write_text(json.dumps(json.loads(snapshot.read_bytes())["layout"]), encoding="utf-8")
        for preset in arguments.presets.split(",") if arguments.autogluon else []:
            limit = arguments.times * arguments.budget
            theirs = measure(arguments.autogluon, PEER, held.folder, layout, preset, limit, file)
            holdout_score = score(name, file, held.answers, workspace)
            print(f"| {name} | AutoGluon `{preset}` | {holdout_score:.4f} | {theirs} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="as for holdouts.py")
    parser.add_argument("names", nargs="*", help="without any, all but sf-crime")
    parser.add_argument("--budget", type=float, default=60)
    parser.add_argument("--autogluon", help="the Python of an environment that has AutoGluon")
    parser.add_argument("--times", type=float, default=2, help="its time, as a multiple of ours")
    parser.add_argument("--extra-train", type=Path, help="for `auto` alone")
    parser.add_argument("--presets", default="medium,best")
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args(), Path(folder))
