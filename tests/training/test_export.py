"""A Run as a folder that predicts by itself."""

import io
import json
import os
import pickle
import shutil
import subprocess
import sys
import zipfile

import cloudpickle
import numpy as np
import polars as pl
import pytest
from generated import competition, run_json, tables, toy, write

import kagglekit
from kagglekit import DataError, Tables
from kagglekit.exporting.functions import make_portable

FEATURES = """import my_helper
from slugify import slugify

def own(rows):
    return {"xz": my_helper.product(rows), "slug": rows["shop"].map(slugify)}
"""
# Stands in for an image that lacks libraries, and refuses any kagglekit but the exported one.
IMAGE = """import sys, os, runpy
runpy.run_path(os.environ["GUARD"])

def refuse(event, arguments):
    if event == "import" and arguments[0] in ("tensorflow", "keras", "fastexcel"):
        raise SystemExit(f"imported {arguments[0]}")
    if event == "exec" and (file := getattr(arguments[0], "co_filename", "")).endswith(".py"):
        if "kagglekit" in file.split(os.sep)[-2:-1] and os.sep + "code" + os.sep not in file:
            raise SystemExit(f"ran {file}")

sys.addaudithook(refuse)
"""


def predicted(folder, test, tmp_path):
    (site := tmp_path / "site").mkdir(exist_ok=True)
    (site / "sitecustomize.py").write_text(IMAGE)
    guard = os.path.join(os.environ["PYTHONPATH"].split(os.pathsep)[0], "sitecustomize.py")  # noqa: PTH118
    env = os.environ | {"PYTHONPATH": str(site), "GUARD": guard}
    command = [sys.executable, folder / "predict.py", test, tmp_path / "out.csv"]
    done = subprocess.run(command, env=env, cwd=site, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return pl.read_csv(tmp_path / "out.csv", schema_overrides={"id": pl.String})


def test_a_month_from_own_features_to_an_offline_notebook(tmp_path):
    (code := tmp_path / "code of theirs").mkdir()
    (code / "mine.py").write_text(FEATURES)
    (code / "my_helper.py").write_text("def product(rows): return rows['x'] * rows['z']")
    theirs = competition(tmp_path / "theirs", folds=2)
    extra = tables(seed=1).train
    first = theirs.train(toy("Ridge"), features=f"{code}/mine.py:own", extra_train=extra, name="a")
    shutil.rmtree(code)

    mine, where = competition(tmp_path / "mine", folds=2), ["--workspace", tmp_path / "mine/ws"]
    mine.merge(tmp_path / "theirs")
    assert "xz" in [each["name"] for each in run_json("show", "toy", "a", *where)["features"]]
    again = mine.train(like="a", refit=True)
    assert (again.local_score, again.id != first.id) == (first.local_score, True)
    blend = mine.blend(again, mine.train("lightgbm", params={"n_estimators": 20}), method="mean")
    submission = mine.submit(run=blend, out=tmp_path / "submission.csv").file
    said = run_json("export", "toy", blend.id, "--out", out := tmp_path / "input/shipped", *where)
    assert (list(said["libraries"]), said["notes"]) == (["python-slugify", "text-unidecode"], [])
    for each in ("theirs", "mine"):
        shutil.rmtree(tmp_path / each)

    with zipfile.ZipFile(out / "run.bundle") as bundle:
        names = [name for name in bundle.namelist() if name.startswith("home/")]
        [truth] = [name for name in names if name.endswith("truth.parquet")]
        assert pl.read_parquet(io.BytesIO(bundle.read(truth))).is_empty()
    assert not [name for name in names if "oof-" in name or "/extra-" in name]

    made = tables()
    data = write(tmp_path / "input/competitions/toy", made)
    predicted(out, data / "test.csv", tmp_path)
    assert (tmp_path / "out.csv").read_bytes() == submission.read_bytes()

    hidden = tables(rows=700, seed=2)
    test = hidden.test.with_columns(colour=pl.col("colour").replace("red", "mauve"))
    write(data, Tables(made.train, test, hidden.sample.reverse()))
    [cell] = json.loads((out / "notebook.ipynb").read_bytes())["cells"]
    source = "".join(cell["source"]).replace("/kaggle/input", (tmp_path / "input").as_posix())
    subprocess.run([sys.executable, "-c", source], cwd=tmp_path / "site", check=True)
    written = pl.read_csv(tmp_path / "site/submission.csv", schema_overrides={"id": pl.String})
    assert written["id"].equals(hidden.sample["id"].reverse())
    assert np.corrcoef(written["y"].reverse(), test["x"])[0, 1] > 0.5


def test_side_tables_beside_the_test_file_replace_the_exported_ones(tmp_path):
    def files(seed, folder):
        made = tables("regression", seed=seed)
        sizes = pl.concat([made.train["id", "x"], made.test["id", "x"]])
        write(folder, Tables(made.train.drop("x"), made.test.drop("x"), made.sample))
        sizes.write_csv(folder / "sizes.csv")
        return made.test

    files(0, data := tmp_path / "data")
    mine = kagglekit.Competition("toy", data, workspace=tmp_path / "ws", metric="rmse", folds=2)
    run = mine.train(toy("Ridge"), features=lambda rows: {"twice": 2 * rows["z"]})
    with pytest.raises(DataError, match="is a file"):
        mine.export(run, data / "test.csv")
    (data / "predict.py").write_text("mine")
    with pytest.raises(DataError, match="--force"):
        mine.export(run, data)
    exported = mine.export(run, tmp_path / "shipped", python="3.99")
    assert exported.notes == []
    hidden = files(1, tmp_path / "hidden")
    answers = predicted(exported.folder, tmp_path / "hidden/test.csv", tmp_path)
    assert np.corrcoef(answers["y"], hidden["x"])[0, 1] > 0.5

    def said(out):
        command = [sys.executable, exported.folder / "predict.py", "test.csv", out]
        return subprocess.run(command, cwd=tmp_path / "hidden", capture_output=True, text=True)

    assert "holds the rows to predict" in said("test.csv").stderr
    with (tmp_path / "hidden/sizes.csv").open("a") as sizes:
        sizes.writelines(f"{row},large\n" for row in range(1000, 2000))
    assert "1,000 cells of x do not fit" in said("out.csv").stderr


def test_an_import_is_refused(tmp_path):
    mine, made = competition(tmp_path), tables()
    run = mine.import_predictions(made.train.select("id", y="x"), made.test.select("id", y="x"))
    with pytest.raises(DataError, match="no model"):
        mine.export(run, tmp_path / "shipped")
    assert not (tmp_path / "shipped").exists()


def test_functions_travel_as_source_where_that_can_be_found(tmp_path):
    step = 3

    class Adder(dict):
        def __init__(self, scale=2):
            super().__init__(scale=scale)

        def add(self, values):
            return [self["scale"] * each + step for each in values]

    things = Adder, (lambda x: x + step), (lambda x: np.sqrt(x)), eval("lambda: 7")
    (path := tmp_path / "things.pickle").write_bytes(cloudpickle.dumps(things))
    assert make_portable(path, list) == ["<lambda>"]
    kind, plus, root, seven = pickle.loads(path.read_bytes())
    assert (kind().add([1]), plus(1), root(4), seven()) == ([5], 4, 2, 7)
    assert plus.__code__.co_filename == "<exported>"
