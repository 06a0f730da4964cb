"""A workspace of each released format. Later versions must open them all.

To add one, run `make.py format-N`. Never change one that is there.
"""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
from workspaces.make import contents

import kagglekit
from kagglekit import DataError
from kagglekit.storage.records import FORMAT

HERE = Path(__file__).parent
KINDS = {"model", "trial", "tuned", "blend", "import"}


@pytest.fixture(params=["format-1-wider", *(f"format-{each}" for each in range(2, FORMAT + 1))])
def unpacked(request, tmp_path):
    shutil.unpack_archive(HERE / f"{request.param}.zip", tmp_path)
    return request.param, tmp_path, json.loads((tmp_path / "expected.json").read_bytes())


def opened(workspace, name, **more):
    return kagglekit.Competition(name, workspace=workspace, frames="polars", **more)


@pytest.mark.parametrize("name", ["tables", "time", "own"])
def test_a_released_workspace_opens_whole_and_its_runs_stay_as_they_were(unpacked, name):
    _, workspace, expected = unpacked
    stored = {path: path.read_bytes() for path in workspace.glob(f"{name}/runs/*/run.json")}
    competition = opened(workspace, name)
    assert contents(competition) == expected[name]
    assert {competition.run(id).kind for id in expected[name]} == KINDS
    assert stored == {path: path.read_bytes() for path in stored}


@pytest.mark.parametrize("name", ["tables", "time", "own"])
def test_old_runs_are_rebuilt_and_rank_and_blend_with_new_ones(unpacked, name):
    format, workspace, expected = unpacked
    competition = opened(workspace, name, ask=lambda question, choices: "yes")
    old, test = competition.run("trees"), workspace / name / "files/test.csv"
    if format == "format-1-wider":
        with pytest.raises(DataError, match=f"kagglekit train {name} --like {old.id}"):
            competition.predict(old, test)
    else:
        assert (
            competition.predict(old, test).write_csv()
            == competition.submit(run=old).file.read_text()
        )
    new = competition.train(like="trees")
    assert (new.params, new.recipe.extra_weight) == (old.params, old.recipe.extra_weight)
    assert competition.compare(new, old).better != old
    assert (
        competition.predict(new, test).write_csv() == competition.submit(run=new).file.read_text()
    )
    blend = competition.blend(old, competition.train("prior"), method="mean")
    ranked = {each.run.id for each in competition.leaderboard(trials=True).standings}
    assert ranked >= {*expected[name], new.id, blend.id}
    assert competition.report("trees").file.exists()


def test_an_old_blend_is_rebuilt_member_by_member_and_can_be_renamed(unpacked):
    competition = opened(unpacked[1], "time")
    old = competition.run("all")
    assert len(competition.train(like=old).members) == 3
    assert competition.submit(run=old, name="renamed").run.local_score == old.local_score
    assert competition.run("renamed").members == old.members


def test_the_demo_runs_of_format_1_open(tmp_path):
    shutil.unpack_archive(HERE / "format-1.zip", tmp_path)
    competition = opened(tmp_path, "donations", demo=True)
    runs = [each.run for each in competition.leaderboard(trials=True).standings]
    files = [competition.submit(run=run).file.read_bytes() for run in runs]
    assert json.loads((tmp_path / "expected.json").read_bytes()) == {
        run.id: [run.name, run.local_score, hashlib.sha256(file).hexdigest()]
        for run, file in zip(runs, files, strict=True)
    }
    assert competition.blend("trees", competition.train("prior"), method="mean").covered == 2
