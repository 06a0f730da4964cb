"""Other workspaces' Runs: merged, and blended although their folds differ."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from generated import competition, run, run_json, tables, toy
from workspaces.make import UPLOAD, contents

import kagglekit
from kagglekit import DataError, Tables
from kagglekit.uploads.ledger import read_uploads
from kagglekit.workspace.copying import Copier

FEATURES = """import os, pathlib
if "FEATURES_RAN" in os.environ:
    pathlib.Path(os.environ["FEATURES_RAN"]).touch()

def square(rows):
    return {"xx": rows["x"] ** 2}
"""


@pytest.fixture(scope="module")
def sent(tmp_path_factory):
    """A teammate's folder: `a`, `b` and their blend `ab`, an upload, and `ten` on ten folds."""
    theirs = competition(folder := tmp_path_factory.mktemp("theirs"), folds=10)
    (script := folder / "mine.py").write_text(FEATURES)
    theirs.train(toy("Ridge"), name="ten")
    theirs = competition(folder, folds=2)
    a = theirs.train(toy("Ridge"), features=f"{script}:square", name="a")
    theirs.blend(
        a, theirs.train(toy("Ridge"), params={"columns": 1}, name="b"), method="mean", name="ab"
    )
    (upload := folder / "ws/toy/uploads/2026-12-01-0123456789ab-cdef").mkdir(parents=True)
    (upload / "upload.json").write_text(json.dumps(UPLOAD | {"run": a.id}))
    return folder


def imported(toy_data, noise=1.0, name=None, **columns):
    made, random = tables(), np.random.default_rng(9)
    oof, test = (
        each.select("id", y=pl.col("x") + noise * random.normal(size=len(each)))
        for each in (made.train, made.test)
    )
    return toy_data.import_predictions(oof.with_columns(**columns), test, name=name)


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("packed", [False, True])
def test_all_arrives_once_and_nothing_is_overwritten_or_run(sent, tmp_path, monkeypatch, packed):
    monkeypatch.setenv("FEATURES_RAN", str(tmp_path / "ran"))
    mine = competition(tmp_path, folds=2)
    own, before, source = imported(mine, name="a"), files_of(tmp_path / "ws/toy"), files_of(sent)
    given = shutil.make_archive(tmp_path / "theirs", "zip", sent) if packed else sent
    said = run_json("merge", "toy", given, "--workspace", tmp_path / "ws")
    assert (len(said["runs"]), len(said["uploads"]), said["left_out"]) == (4, 1, [])
    assert "is a-2" in said["notes"][0]
    assert "other folds" in said["notes"][1]
    assert before.items() <= files_of(tmp_path / "ws/toy").items()
    assert source == files_of(sent)
    board = {each.run.name: each for each in mine.leaderboard().standings}
    assert set(board) == {"a", "a-2", "b", "ab"}
    assert (board["a"].run.id, board["a-2"].upload) == (own.id, "complete")
    again = mine.merge(given)
    assert (again.runs, again.uploads, len(again.present)) == ([], [], 4)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "names", [["../runs/a-1/run.json"], ["runs/a-1/run.json", "runs/a-1/../../../../x"]]
)
def test_a_zip_writes_nothing_outside_its_folder(tmp_path, names):
    with zipfile.ZipFile(tmp_path / "theirs.zip", "w") as archive:
        for name in names:
            archive.writestr(name, "{}")
    with pytest.raises(DataError, match="leads out of its folder"):
        competition(tmp_path).merge(tmp_path / "theirs.zip")
    assert not list(tmp_path.rglob("run.json"))


def test_no_bytecode_arrives_and_no_upload_leaves_the_workspace(sent, tmp_path):
    theirs = shutil.copytree(sent / "ws", tmp_path / "theirs")
    (folder := next(theirs.glob("toy/runs/*/code")) / "__pycache__").mkdir(exist_ok=True)
    (folder / "mine.pyc").touch()
    [record] = theirs.glob("toy/uploads/*/upload.json")
    astray = {"created": "../../../x", "fingerprint": f"/{record.parent.name[:-5]}"}
    record.write_text(json.dumps(UPLOAD | astray | {"attempt": "cdef"}))
    merged = competition(tmp_path, folds=2).merge(shutil.make_archive(theirs, "zip", theirs))
    assert (len(merged.runs), merged.uploads, len(merged.left_out)) == (4, [], 1)
    assert list(tmp_path.rglob("upload.json")) == [record]
    assert not list(tmp_path.glob("ws/**/*.pyc"))


def test_a_new_workspace_takes_their_settings(sent, tmp_path):
    run("merge", "toy", sent / "ws/toy", "--workspace", tmp_path)
    assert len(run_json("leaderboard", "toy", "--workspace", tmp_path)) == 3


def test_a_kill_spoils_nothing_and_the_same_command_finishes(sent, tmp_path, monkeypatch):
    mine, copy = competition(tmp_path, folds=2), Copier.copy

    def killed(self, folder, draft, final):
        checksums = copy(self, folder, draft, final)
        if folder.name.startswith("blend"):
            raise KeyboardInterrupt
        return checksums

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Copier, "copy", killed)
        mine.merge(sent)
    assert {each.run.name for each in mine.leaderboard().standings} == {"a", "b"}
    assert [each.name for each in mine.merge(sent).runs] == ["ab"]


def test_a_damaged_run_is_named_and_takes_its_blend_along(sent, tmp_path):
    theirs = shutil.copytree(sent / "ws", tmp_path / "theirs")
    a = kagglekit.Competition("toy", workspace=theirs).run("a")
    (file := theirs / "toy/runs" / a.id / "test-0.npy").rename(tmp_path / "elsewhere")
    file.symlink_to(tmp_path / "elsewhere")
    merged = competition(tmp_path, folds=2).merge(theirs)
    assert {each.name for each in merged.runs} == {"ten", "b"}
    assert [each.split()[0] for each in merged.left_out] == ["a", "ab"]


def test_the_same_id_with_other_predictions_is_kept_beside_ours(sent, tmp_path):
    mine = kagglekit.Competition("toy", workspace=shutil.copytree(sent / "ws", tmp_path / "ws"))
    b, blend = mine.run("b"), mine.run("ab")
    record = json.loads((path := tmp_path / "ws/toy/runs" / b.id / "run.json").read_bytes())
    record["checksums"]["oof-0.npy"] += 1
    path.write_text(json.dumps(record))
    new_b, new_blend = mine.merge(sent).runs
    assert (new_b.id[:-7], new_blend.id[:-7]) == (b.id, blend.id)
    assert set(new_blend.members) == set(new_blend.recipe.members) == {mine.run("a").id, new_b.id}
    assert mine.run("ab").members == blend.members
    assert not mine.merge(sent).runs


def test_folds_of_the_same_name_and_other_rows_are_both_kept(sent, tmp_path):
    mine = competition(tmp_path, folds=2)
    mine.folds()
    with np.load(path := next(tmp_path.glob("ws/toy/folds/*"))) as saved:
        np.savez(tmp_path / "new.npz", **dict(saved) | {"fold": np.roll(saved["fold"], 1)})
    (tmp_path / "new.npz").replace(path)
    (tmp_path / "ws/toy/opened.json").unlink()
    folds, own = mine.folds(), imported(mine)
    assert "Both are kept" in " ".join(mine.merge(sent).notes)
    assert mine.folds().equals(folds)
    assert "a used other folds" in mine.blend(own, "a", method="mean").notes[-1]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("data", "holds no Run"),
        ("data/train.csv", "neither"),
        ("ws", "this very"),
        ("no", "no folder"),
    ],
)
def test_what_is_no_other_workspace_is_refused(sent, source, cause):
    with pytest.raises(DataError, match=cause):
        kagglekit.Competition("toy", workspace=sent / "ws").merge(sent / source)


def test_another_competition_is_refused_but_not_another_name(sent, tmp_path):
    def named(name, seed):
        return kagglekit.Competition(name, tables(seed=seed), workspace=tmp_path, metric="auc")

    with pytest.raises(DataError, match="other data"):
        named("other", 1).merge(sent)
    assert len(named("renamed", 0).merge(sent).runs) == 4


@pytest.mark.parametrize("format", ["format-1-wider", "format-2"])
def test_released_workspaces_merge_whole(tmp_path, format):
    archive = Path(__file__).parents[1] / "workspaces" / f"{format}.zip"
    shutil.unpack_archive(archive, tmp_path / "old")
    mine = kagglekit.Competition("time", workspace=tmp_path / "ws")
    assert not mine.merge(archive).left_out
    assert contents(mine) == json.loads((tmp_path / "old/expected.json").read_bytes())["time"]


def test_format_1_with_joins_leaves_our_runs_ranked_and_blends_with_them(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "workspaces/format-1-wider.zip", tmp_path)
    files = tmp_path / "tables/files"
    mine = kagglekit.Competition("tables", files, workspace=tmp_path / "ws", metric="rmse", folds=2)
    own = mine.train("prior")
    mine.merge(tmp_path / "tables")
    (files / "train.csv").touch()
    assert mine.run("best") == own
    assert mine.blend(own, "trees").problem == own.problem


def test_runs_on_other_folds_blend_on_ours_and_the_cost_is_said(sent, tmp_path):
    mine = competition(tmp_path, folds=2)
    mine.merge(sent)
    blend = mine.blend("ten", "b", method="mean")
    assert blend.problem == mine.run("b").problem
    assert "90% of the rows, against 50% here, which flatters" in blend.notes[-1]
    oof = [mine.predictions(each)["y"] for each in ("ten", "b", blend)]
    assert oof[2].to_numpy() == pytest.approx((oof[0] + oof[1]).to_numpy() / 2, abs=1e-6)
    assert blend.notes[-1] in mine.blend(blend, "a", method="mean").notes
    assert not any(each.suspect for each in mine.leaderboard().standings)


def test_import_heeds_a_fold_column(tmp_path):
    mine = competition(tmp_path)
    plain, fold = imported(mine), mine.folds()["fold"]
    assert imported(mine, fold=5 - fold) == plain
    other = imported(mine, kfold=pl.int_range(400) % 10)
    assert (other.local_score, other.leaks) == (plain.local_score, False)
    assert "other folds (10)" in other.notes[0]
    assert other.notes[0] in mine.blend(other, imported(mine, 2), method="mean").notes
    with pytest.raises(DataError, match="Column fold"):
        imported(mine, fold=pl.when(pl.int_range(400) > 0).then(1))


@pytest.mark.parametrize(("split", "by"), [("grouped", "shop"), ("time", "day")])
def test_folds_that_break_the_split_are_never_best(tmp_path, split, by):
    made, day = tables(), pl.col("id").cast(int).alias("day") // 4
    made = Tables(made.train.with_columns(day), made.test.with_columns(day), made.sample)
    mine = competition(tmp_path, made=made, split=split, split_by=by)
    fold = mine.folds()["fold"]
    honest = imported(mine, 3, fold=fold)
    fewer = imported(mine, 4, fold=(fold + 1) // 2)
    leaky = imported(mine, 0, fold=pl.int_range(400) % 5)
    blend = mine.blend(honest, leaky)
    assert (honest.notes, fewer.leaks, leaky.leaks, blend.leaks) == ([], False, True, True)
    tuned = mine.tune(toy("Ridge"), 1, stack=leaky)
    assert tuned.leaks
    assert all("too high" in each.notes[-1] for each in (blend, tuned))
    assert mine.run("best") in (honest, fewer)


def test_auc_takes_any_scores_in_their_order(tmp_path):
    mine, made = competition(tmp_path), tables()
    scores = (
        made.train.select("id", y=pl.col("x") * 1e6),
        made.test.select("id", y=pl.col("x").rank()),
    )
    shares = (
        each.select("id", y=1 / (1 + (-pl.col("x")).exp())) for each in (made.train, made.test)
    )
    taken = mine.import_predictions(*scores)
    assert taken.local_score == pytest.approx(mine.import_predictions(*shares).local_score)
    assert pl.read_csv(mine.submit(run=taken).file)["y"].rank().equals(scores[1]["y"])


def test_one_fold_of_all_the_rows_is_refused(tmp_path):
    with pytest.raises(DataError, match="one of 2 to 100 folds"):
        imported(competition(tmp_path), fold=0)


def test_the_drafts_of_a_killed_merge_are_no_runs_or_uploads(sent, tmp_path):
    theirs = shutil.copytree(sent / "ws/toy", tmp_path / "theirs/toy")
    mine, a = competition(tmp_path, folds=2), kagglekit.Competition("toy", workspace=sent / "ws")
    [upload] = theirs.glob("uploads/*")
    for home in (theirs, tmp_path / "ws/toy"):
        for folder in (theirs / "runs" / a.run("a").id, upload):
            shutil.copytree(folder, home / folder.parent.name / ".0123abcd-1-0123abcd.partial")
    assert not mine.leaderboard().standings
    merged = mine.merge(theirs)
    assert (len(merged.runs), merged.present, merged.left_out) == (4, [], [])
    assert read_uploads(tmp_path / "ws/toy/uploads").keys() == {
        tmp_path / "ws/toy/uploads" / upload.name
    }


def test_a_zip_is_checked_against_the_runs_checksums_and_its_own(sent, tmp_path):
    theirs = shutil.copytree(sent / "ws", tmp_path / "theirs")
    a = kagglekit.Competition("toy", workspace=theirs).run("a")
    (theirs / "toy/runs" / a.id / "test-0.npy").write_bytes(b"spoilt")
    with zipfile.ZipFile(packed := tmp_path / "theirs.zip", "w") as archive:
        for file in theirs.rglob("*"):
            archive.write(file, file.relative_to(theirs))
    mine = competition(tmp_path, folds=2)
    assert [each.split()[0] for each in mine.merge(packed).left_out] == ["a", "ab"]
    packed.write_bytes(packed.read_bytes().replace(b"spoilt", b"SPOILT"))
    with pytest.raises(DataError, match="can't be unpacked"):
        mine.merge(packed)
