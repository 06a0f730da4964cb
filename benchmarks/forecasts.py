"""`auto` on six forecasts, alone or in half the time that AutoGluon-TimeSeries takes."""

import argparse
import json
import tempfile
from dataclasses import asdict
from pathlib import Path

from forecast_holdouts import FORECASTS, cut
from measure import kagglekit, measure, score

PEER = Path(__file__).with_name("autogluon_timeseries_peer.py")


def main(arguments: argparse.Namespace, scratch: Path) -> None:
    print("| Competition | Method | Holdout | Wall time | Peak memory |\n|---|---|---|---|---|")
    for name in arguments.names or FORECASTS:
        spec, held = FORECASTS[name], cut(name, arguments.data, scratch)
        workspace = scratch / f"{name}-workspace"
        words = ["--data", held.folder, "--metric", spec.metric, "--workspace", workspace]
        if spec.weight:
            words += ["--weight", spec.weight]
        budget, file = arguments.budget, scratch / "peer.csv"
        if arguments.autogluon:
            stated = scratch / "forecast.json"
            stated.write_text(json.dumps(asdict(spec)), encoding="utf-8")
            given = [held.folder, held.rows, stated, 2 * budget, file]
            theirs = measure(arguments.autogluon, PEER, *given)
            budget = theirs.seconds / 2  # It often ends well before its limit.
        ours = kagglekit("submit", name, *words, "--budget", budget, "--no-upload", "--json")
        result = json.loads(ours.stdout)
        found = score(name, result["file"], held.answers, workspace)
        method = f"auto (local {result['local_score']:.4f})"
        print(f"| {name} | {method} | {found:.4f} | {ours} |", flush=True)
        if arguments.autogluon:
            found = score(name, file, held.answers, workspace)
            print(f"| {name} | AutoGluon-TimeSeries | {found:.4f} | {theirs} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="as for holdouts.py")
    parser.add_argument("names", nargs="*", help="without any, all six")
    parser.add_argument("--budget", type=float, default=60)
    parser.add_argument("--autogluon", help="the Python of an environment that has it")
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args(), Path(folder))
