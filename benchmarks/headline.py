"""`submit sf-crime --model mlp` beside the tutorial recipe, on the week holdout.

python benchmarks/headline.py DATA
"""

import json
import sys
import tempfile
from pathlib import Path

from holdouts import SF_CRIME, holdout
from measure import kagglekit, measure, score


def main(data: Path, scratch: Path) -> None:
    held = holdout(SF_CRIME, data, scratch)
    print("| Method | Holdout | Local | Wall time | Peak memory |\n|---|---|---|---|---|")
    seconds = {}
    for model in ("mlp", "lightgbm"):
        workspace = scratch / model
        words = ["--data", held.folder, "--workspace", workspace, "--no-upload", "--json"]
        ours = kagglekit("submit", SF_CRIME, "--model", model, *words)
        result, seconds[model] = json.loads(ours.stdout), ours.seconds
        holdout_score = score(SF_CRIME, result["file"], held.answers, workspace)
        print(f"| `{model}` | {holdout_score:.4f} | {result['local_score']:.4f} | {ours} |")
    file = scratch / "tutorial.csv"
    theirs = measure(sys.executable, Path(__file__).with_name("tutorial.py"), held.folder, file)
    print(f"| tutorial | {score(SF_CRIME, file, held.answers, workspace):.4f} | | {theirs} |")
    print(f"\n`mlp` is {theirs.seconds / seconds['mlp']:.1f} times as fast as the tutorial.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
