"""Edits that leave the data's fingerprint as it was, and commands that overlap."""

import shutil
from dataclasses import replace

import numpy as np
import polars as pl
from generated import TOYS, competition, tables, toy

import kagglekit
from kagglekit.storage import cache


def test_an_edit_of_a_train_only_column_of_groups_cuts_the_folds_again(tmp_path):
    rows, place = tables(), np.arange(400)
    first = replace(rows, train=rows.train.with_columns(patient=place // 10))
    made = competition(tmp_path, made=first, split_by="patient")
    old = made.train(toy("Ridge"))
    rows.train.with_columns(patient=place % 40).write_csv(tmp_path / "data/train.csv")
    assert made.folds().select("fold", patient=place % 40).n_unique() == 40
    assert made.train(toy("Ridge")).problem.id != old.problem.id
    first.train.write_csv(tmp_path / "data/train.csv")
    assert made.run() == old


def test_a_fold_file_may_be_named_relative_to_the_competitions_folder(tmp_path):
    competition(tmp_path).folds()
    settings = tmp_path / "ws/toy/competition.toml"
    own = tables().train.select("id", fold=pl.int_range(400) % 3)
    own.write_csv(settings.with_name("mine.csv"))
    settings.write_text('fold_file = "mine.csv"\n' + settings.read_text())
    made = kagglekit.Competition("toy", workspace=tmp_path / "ws", frames="polars")
    assert made.folds()["fold"].to_list() == own["fold"].to_list()
    assert 'fold_file = "mine.csv"' in settings.read_text()


def test_a_cache_that_is_emptied_during_a_write_fails_no_command(tmp_path, monkeypatch):
    def share_and_lose(folder, copy):
        share(folder, copy)
        shutil.rmtree(tmp_path / "cache")

    share = cache.share
    monkeypatch.setattr(cache, "share", share_and_lose)
    made = cache.Cache(tmp_path / "cache", tmp_path / "scratch")
    entry = made.put("key", lambda folder: (folder / "result").write_text("kept"))
    assert (entry / "result").read_text() == "kept"


def test_ids_spelled_anew_in_the_sample_are_spelled_so_in_the_file(tmp_path):
    rows = tables()
    plain = [each.cast({"id": pl.Int64}) for each in (rows.train, rows.test, rows.sample)]
    made = competition(tmp_path, made=kagglekit.Tables(*plain))
    old = made.submit("prior").run
    plain[2].with_columns(id=pl.format("{}.0", "id")).write_csv(
        tmp_path / "data/sample_submission.csv"
    )
    for _ in ("from the files", "from the snapshot"):
        sent = made.submit("prior")
        assert "\n400.0," in sent.file.read_text()
    assert sent.run.problem.id == old.problem.id


def test_like_keeps_the_parameters_of_a_model_given_again_after_an_edit(tmp_path):
    made, script = competition(tmp_path, folds=2), tmp_path / "mine.py"
    script.write_text(TOYS.read_text())
    old = made.train(f"{script}:Ridge", params={"penalty": 5})
    script.write_text(f"{TOYS.read_text()}# An edit.")
    new = made.train(f"{script}:Ridge", like=old)
    assert (new.params, new.id == old.id) == (old.params, False)


def test_the_same_command_writes_a_deleted_snapshot_again(tmp_path):
    made = competition(tmp_path, folds=2)
    sent = made.submit("prior").file.read_bytes()
    shutil.rmtree(tmp_path / "ws/toy/snapshots")
    assert made.submit("prior").file.read_bytes() == sent
