"""`merge` of 200 Runs, from a folder and from a zip.

    python benchmarks/merge.py [FOLDER METRIC]

The Runs are copies of one `lightgbm` Run under 200 ids, on generated data or a competition's.
"""

import json
import os
import resource
import shutil
import sys
import tempfile
from pathlib import Path

from measure import kagglekit

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import generated

RUNS = 200


def main(folder: Path, data: str = "", metric: str = "auc") -> None:
    files = data or generated.write(folder / "data", generated.tables(rows=2_000))
    setup = ["toy", "--data", files, "--metric", metric]
    kagglekit("train", *setup, "--model", "lightgbm", "--workspace", folder / "theirs")
    [run] = folder.glob("theirs/toy/runs/*")
    record = json.loads((run / "run.json").read_bytes())
    for number in range(1, RUNS):
        copy = shutil.copytree(run, run.with_name(f"lightgbm-{number:08x}"))
        (copy / "run.json").write_text(json.dumps(record | {"id": copy.name}), encoding="utf-8")
    sizes = [path.stat().st_size for path in folder.glob("theirs/toy/runs/**/*") if path.is_file()]
    print(f"{RUNS} Runs in {len(sizes):,} files of {sum(sizes) / 1e6:,.0f} MB")
    packed = shutil.make_archive(str(folder / "theirs"), "zip", folder / "theirs")
    for name, source in (("folder", folder / "theirs"), ("zip", packed)):
        kagglekit("leaderboard", *setup, "--workspace", folder / name)
        os.sync()  # Or the disk would still be busy with the files that were made above.
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        merged = kagglekit("merge", "toy", source, "--workspace", folder / name, "--json")
        cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        assert len(json.loads(merged.stdout)["runs"]) == RUNS
        print(f"From a {name}: {merged.seconds:.1f} s, and {cpu:.1f} s of CPU")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
