"""A Run's id determines its content, and its recipe is enough to make it again."""

import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
from generated import TOYS, competition, run, run_json, tables, toy, write

import kagglekit
from kagglekit import DataError

FEATURES = """import os

def more(rows):
    with open(os.environ["CALLS"], "a") as file:
        file.write("x")
    return {"xz": rows["x"] * rows["z"]}

def shop_mean(rows, train, y):
    more(rows)
    return {"mean": rows["shop"].map(y.groupby(train["shop"]).mean())}
"""


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    (path := tmp_path / "mine.py").write_text(FEATURES)
    return path


def test_work_under_a_deadline_is_never_taken_for_work_without(tmp_path):
    made = competition(tmp_path)
    hasty = made.train(toy("Hasty"), budget=600)
    assert made.train(toy("Hasty"), budget=600) == hasty
    whole = made.train(toy("Hasty"))
    assert whole.local_score > hasty.local_score + 0.02
    assert made.train(toy("Hasty"), budget=600) == whole


def test_a_search_without_a_deadline_builds_on_no_trial_that_had_one(tmp_path):
    used, fresh = (competition(tmp_path / name, folds=2) for name in ("used", "fresh"))
    hasty = used.tune(toy("Hasty"), 2, budget=600)
    assert used.tune(toy("Hasty"), 2, budget=600) == hasty
    whole = used.tune(toy("Hasty"), 2)
    assert whole.fold_scores == fresh.tune(toy("Hasty"), 2).fold_scores != hasty.fold_scores


def test_folds_fitted_under_a_deadline_are_not_resumed_without_one(tmp_path, monkeypatch):
    made = competition(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr("kagglekit.training.trainer.publish", lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            made.train(toy("Hasty"), budget=600)
    assert len(list(tmp_path.glob("ws/toy/unfinished/*/fits/*"))) == 5
    assert made.train(toy("Hasty")).fold_scores == made.train(toy("Ridge")).fold_scores


def test_a_blend_cut_short_is_not_taken_for_the_whole_one(tmp_path, monkeypatch):
    from kagglekit.training.blends import blend_runs

    made = competition(tmp_path, "regression", metric="medae")
    runs = [made.train(toy("Ridge"), params={"noise": 0.2}, seed=seed) for seed in range(3)]
    late = blend_runs(made._open().problem, runs, "hill-climb", (), deadline=0)
    assert made.blend(*runs).id != late.id


def test_cores_that_change_the_folds_covered_change_the_id(tmp_path, monkeypatch):
    made, runs = competition(tmp_path), []
    for count in (2, 5):
        for module in ("execution.machines", "training.trainer"):
            monkeypatch.setattr(f"kagglekit.{module}.cores", lambda count=count: count)
        monkeypatch.setattr("kagglekit.execution.machines.memory", lambda: 1 << 40)
        runs.append(made.train(toy("Ridge"), params={"fits": 2}))
    assert [each.covered for each in runs] == [2, 5]


def test_only_the_libraries_that_a_run_uses_count(tmp_path):
    def trained(**versions):
        site = tmp_path / "-".join(["site", *versions.values()])
        for name, version in versions.items():
            (info := site / f"{name}-{version}.dist-info").mkdir(parents=True)
            (info / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
            (info / "top_level.txt").write_text(name)
            (site / f"{name}.py").touch()
        words = ["train", "toy", "--data", "data", "--metric", "auc", "--model", "mine.py:Ridge"]
        paths = {"PYTHONPATH": os.pathsep.join([str(site), os.environ["PYTHONPATH"]])}
        command = [sys.executable, "-m", "kagglekit", *words]
        return subprocess.check_output(command, cwd=tmp_path, env=os.environ | paths).split()[1]

    write(tmp_path / "data", tables())
    (tmp_path / "mine.py").write_text(TOYS.read_text() + "\nimport used\n")
    assert trained(used="1") == trained(used="1", seaborn="9") != trained(used="2")


def test_a_run_and_a_first_trial_are_one_and_the_same(tmp_path):
    made = competition(tmp_path)
    first = made.train(toy("Ridge"))
    tuned = made.tune(toy("Ridge"), 3)
    assert tuned.stands_for[0] == first.id
    trial = made.run(tuned.stands_for[1])
    assert made.train(toy("Ridge"), params=trial.params).id == trial.id
    made.remove(tuned)
    assert {each.run.id for each in made.leaderboard(trials=True).standings} == {first.id, trial.id}


def test_a_second_model_builds_no_feature_again(tmp_path, script):
    features = [f"{script}:more", f"{script}:shop_mean"]
    competition(tmp_path).train(toy("Ridge"), features=features)
    calls, entries = (tmp_path / "calls").read_text(), set(tmp_path.glob("ws/toy/cache/*"))
    competition(tmp_path).train("prior", features=features)
    assert set(tmp_path.glob("ws/toy/cache/*")) == entries
    competition(tmp_path).train("prior", features=features[:1])
    assert (tmp_path / "calls").read_text() == calls


def test_a_damaged_cache_is_built_again(tmp_path):
    made = competition(tmp_path)
    first = made.train(toy("Ridge"))
    for path in tmp_path.glob("ws/toy/cache/*/*/*.npy"):
        path.write_bytes(path.read_bytes()[:-40] + bytes(40))
    assert made.train(toy("Ridge"), seed=1).fold_scores == first.fold_scores


def test_like_and_predict_need_none_of_the_original_files(tmp_path, script):
    made, model = competition(tmp_path), shutil.copy(TOYS, tmp_path / "model.py")
    tables(seed=1).train.write_csv(extra := tmp_path / "extra.csv")
    options = {"features": [f"{script}:more", f"{script}:shop_mean"], "extra_train": extra}
    sent = made.submit(f"{model}:Ridge", params={"noise": 0.01}, seed=3, seeds=2, **options)
    for path in (model, extra):
        Path(path).unlink()
    script.write_text("raise SystemExit")
    assert made.predict(sent.run, tables().test).write_csv() == sent.file.read_text()
    assert made.train(like=sent.run) == sent.run
    where = ["toy", "--workspace", tmp_path / "ws", "--like", sent.run.id]
    [changed] = run_json("train", *where, "--param", "penalty=5")
    assert changed["params"] == {"noise": 0.01, "penalty": 5}
    recipe = made.run(changed["run"]).recipe
    assert replace(recipe, params=sent.run.params) == sent.run.recipe
    assert made.train("prior", like=sent.run).recipe.features == recipe.features


def test_predict_outlives_an_edit_of_the_features_package_but_not_a_new_version(tmp_path):
    copy = shutil.copytree(Path(kagglekit.__file__).parent, tmp_path / "site/kagglekit")
    sent = competition(tmp_path).submit(toy("Ridge"))
    words = [
        "predict",
        "toy",
        sent.run.id,
        "data/test.csv",
        "--out",
        "new.csv",
        "--workspace",
        "ws",
    ]

    def predicted(old, new):
        block = copy / "features/automatic/counts.py"
        block.write_text(block.read_text().replace(old, new))
        paths = {"PYTHONPATH": os.pathsep.join([str(copy.parent), os.environ["PYTHONPATH"]])}
        command = [sys.executable, "-B", "-m", "kagglekit", *words]
        return subprocess.run(command, cwd=tmp_path, env=os.environ | paths, capture_output=True)

    assert predicted("class Counts", "# A comment.\nclass Counts").returncode == 0
    assert (tmp_path / "new.csv").read_bytes() == sent.file.read_bytes()
    refusal = predicted('name = "counts"', 'name, version = "counts", 99').stderr.decode()
    assert f"--like {sent.run.id}" in refusal


def test_a_function_that_the_run_has_no_copy_of_may_change_but_not_its_columns(
    tmp_path, script, monkeypatch
):
    def imported(source):
        script.write_text(source)
        monkeypatch.delitem(sys.modules, "mine", raising=False)
        return __import__("mine").more

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    made = competition(tmp_path)
    sent = made.submit(toy("Ridge"), features=imported(FEATURES))
    imported(FEATURES + "# A comment.")
    assert made.predict(sent.run, tables().test).write_csv() == sent.file.read_text()
    imported(FEATURES.replace('rows["z"]', "100"))
    with pytest.raises(DataError, match="--like"):
        made.predict(sent.run, tables().test)
    del sys.modules["mine"]


def test_an_edit_in_a_subfolder_is_seen_even_with_the_same_size_and_time(tmp_path):
    folder = write(tmp_path / "data/raw", tables())
    made = kagglekit.Competition("toy", folder.parent, metric="auc", workspace=tmp_path / "ws")
    file = made.submit("prior").file
    for path in (folder / "test.csv", folder / "sample_submission.csv"):
        stat = path.stat()
        path.write_text(path.read_text().replace("\n0400,", "\n9999,"))
        os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert "9999" in run("validate", "toy", file, "--workspace", tmp_path / "ws", code=1).stdout
    assert "9999" in made.submit("prior").file.read_text()


def test_a_killed_worker_costs_a_search_no_trial(tmp_path):
    def die_once():
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

    tuned = competition(tmp_path).tune(toy("Calls"), 3, params={"call": die_once})
    assert len(tuned.stands_for) == 3


def test_remove_clears_what_stopped_commands_left(tmp_path):
    made = competition(tmp_path)
    old = made.train("prior")
    (left := tmp_path / "ws/toy/unfinished/mlp-01234567/fits").mkdir(parents=True)
    (left / "test.npy").write_bytes(bytes(1000))
    made.remove(old)
    assert not list(tmp_path.glob("ws/toy/unfinished/*"))


def test_functions_can_ask_for_ids_and_training_rows_and_models_for_text(tmp_path):
    def marks(rows, ids, is_train):
        assert (is_train == (ids.astype(int) < 400)).all()
        return {"number": ids.astype(int)}

    rows = tables()
    note = pl.format(
        "this is a {} remark on {}",
        pl.when(pl.col("x") > 0).then(pl.lit("good")).otherwise(pl.lit("bad")),
        "id",
    )
    rows = replace(
        rows, train=rows.train.with_columns(note=note), test=rows.test.with_columns(note=note)
    )
    made = competition(tmp_path, made=rows)
    run = made.train(toy("ReadsText"), features=marks)
    new = rows.test[:20].with_columns(id="9" + pl.col("id"))
    assert ((made.predict(run, new)["y"] > 0.5) == (new["x"] > 0)).all()
