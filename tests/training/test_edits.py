"""Edits that leave the data's fingerprint as it was, and commands that overlap."""

import shutil
from dataclasses import replace

import numpy as np
import polars as pl
from generated import competition, tables, toy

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
