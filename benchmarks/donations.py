"""`lightgbm` and `auto` on the donations competition, scored on all its test rows.

python benchmarks/donations.py input.csv
"""

import json
import sys
import tempfile

from measure import kagglekit

TUTORIAL = ["--test-size", 0.95, "--split-seed", 666]
CASES = [
    ("5,000", TUTORIAL, ["--model", "lightgbm"]),
    ("80,000", [], ["--model", "lightgbm"]),
    ("5,000", TUTORIAL, ["--model", "auto", "--budget", 60]),
]

if __name__ == "__main__":
    print("| Training rows | Method | AUC | Wall time | Peak memory |\n|---|---|---|---|---|")
    for rows, split, method in CASES:
        with tempfile.TemporaryDirectory() as workspace:
            where = ["donations", "--workspace", workspace, "--json"]
            ours = kagglekit("submit", *where, "--data", sys.argv[1], *split, *method)
            scored = kagglekit("score", *where, json.loads(ours.stdout)["file"], "--part", "all")
            auc = json.loads(scored.stdout)["score"]
            print(f"| {rows} | `{' '.join(map(str, method))}` | {auc:.4f} | {ours} |")
