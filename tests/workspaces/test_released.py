"""A workspace of each released format, made from demo data. Later versions must open them all.

To add one, run this file with the format's number. Never change one that is there.
"""

import hashlib
import json
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

import kagglekit
from kagglekit.storage.records import FORMAT

HERE = Path(__file__).parent


def open_demo(workspace):
    return kagglekit.Competition("donations", workspace=workspace, demo=True)


def contents(competition):
    """Each Run's score, and a fingerprint of its submission."""
    runs = [standing.run for standing in competition.leaderboard(trials=True).standings]
    return {
        run.id: [
            run.name,
            run.local_score,
            hashlib.sha256(competition.submit(run=run).file.read_bytes()).hexdigest(),
        ]
        for run in runs
    }


def test_the_present_format_has_its_workspace():
    assert (HERE / f"format-{FORMAT}.zip").exists()


@pytest.mark.parametrize("archive", sorted(HERE.glob("*.zip")), ids=lambda path: path.stem)
def test_a_released_workspace_opens_whole(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    competition = open_demo(tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_bytes())
    assert contents(competition) == expected
    assert {competition.run(id).kind for id in expected} == {
        "model",
        "trial",
        "tuned",
        "blend",
        "import",
    }
    assert competition.blend("trees", competition.train("prior"), method="mean").covered == 2
    assert competition.report("trees").file.exists()


def make(number, workspace):
    competition = kagglekit.Competition("donations", workspace=workspace, demo=200, folds=2)
    trees = competition.train("lightgbm", params={"n_estimators": 5}, name="trees")
    tuned = competition.tune("tree", 2)
    parts = [competition.predictions(tuned, part) for part in ("oof", "test")]
    competition.blend(trees, competition.import_predictions(*parts), method="mean")
    (workspace / "expected.json").write_text(json.dumps(contents(competition)), encoding="utf-8")
    shutil.make_archive(HERE / f"format-{number}", "zip", workspace)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make(int(sys.argv[1]), Path(folder))
