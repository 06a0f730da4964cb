"""Exports under the versions of Kaggle's image, with the network cut off. For Linux.

    python benchmarks/offline_export.py VENV [CASE...]

VENV is made with uv if it does not exist. kagglekit is not installed in it. Each case trains here,
exports, and deletes its workspace. In VENV, `predict.py` must then give the submission's values,
and for a hidden test set of another length with unseen categories, those of `predict`.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from kagglekit_sf_crime import SfCrime

import kagglekit

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import generated
import sales

# polars, Keras and the client are the image's of August 2026. The rest are releases of its time
# or older. fastexcel is absent, as it is there.
IMAGE = """polars==1.35.2 keras==3.13.2 kaggle==2.0.2 tensorflow==2.20.0 numpy==2.0.2 pandas==2.3.3
scipy==1.16.3 scikit-learn==1.6.1 lightgbm==4.6.0 xgboost-cpu==3.2.0 catboost==1.2.10 joblib==1.5.3
pyarrow==18.1.0 cloudpickle==3.1.2 rich==13.9.4 psutil==5.9.5 threadpoolctl==3.6.0 holidays==0.96
tokenizers==0.22.2
"""
PYTHON = "3.12"
FEW_TREES = {"params": {"n_estimators": 30}}


def with_notes(rows):
    note = pl.format("a {} thing from {}, number {}", "colour", "shop", pl.int_range(pl.len()))
    return rows.with_columns(note=note)


def shop_means(rows, train, y):
    return {"mean": rows["shop"].map(y.groupby(train["shop"], observed=True).mean()).astype(float)}


def unseen(rows):
    return rows.with_columns(colour=pl.col("colour").replace("red", "mauve"))


def models(folder):
    """A blend of every kind of library, with free text and functions of this script."""
    made = generated.tables("multiclass")
    made = kagglekit.Tables(with_notes(made.train), with_notes(made.test), made.sample)
    own = generated.competition(folder, "multiclass", made, folds=2, quiet=True)
    features = [lambda rows: {"xz": rows["x"] * rows["z"]}, shop_means]
    runs = [own.train(each, **FEW_TREES) for each in ("xgboost", "catboost")]
    runs.append(own.train("lightgbm", features=features, **FEW_TREES))
    runs += own.train_each(["linear", "hist-gb", "extra-trees"]).runs
    hidden = unseen(with_notes(generated.tables("multiclass", 900, seed=1).test))
    return own, own.blend(*runs, method="mean"), hidden


def updated_stack(folder):
    own = generated.competition(folder, folds=2, quiet=True)
    first = own.train("lightgbm", features=["key-means", "frequencies", "groups"], **FEW_TREES)
    stack = own.train("xgboost", stack=first, margin=True, drop="z", **FEW_TREES)
    run = own.update(stack, generated.tables(seed=2).train).run
    return own, run, unseen(generated.tables(rows=900, seed=1).test)


def embeddings(folder):
    """It needs the `text` extra."""
    made = generated.tables()
    made = kagglekit.Tables(with_notes(made.train), with_notes(made.test), made.sample)
    own = generated.competition(folder, made=made, folds=2, quiet=True)
    run = own.train("lightgbm", features="embeddings", **FEW_TREES)
    return own, run, unseen(with_notes(generated.tables(rows=100, seed=1).test))


def network(folder):
    own = generated.competition(folder, folds=2, quiet=True)
    run = own.update(own.train("mlp", params={"epochs": 3}), generated.tables(seed=2).train).run
    return own, run, unseen(generated.tables(rows=900, seed=1).test)


def side_tables(folder):
    made, random = generated.tables("regression"), np.random.default_rng(0)
    visits = {"shop": [f"shop {each}" for each in random.integers(40, size=500)]}
    data = generated.write(folder / "data", made)
    pl.DataFrame(visits | {"spent": random.gamma(2, size=500)}).write_csv(data / "visits.csv")
    own = generated.competition(folder, "regression", made, folds=2, quiet=True)
    hidden = unseen(generated.tables("regression", 900, seed=1).test)
    return own, own.train("lightgbm", **FEW_TREES), hidden


def forecast(folder):
    table = sales.weekly_pattern(steps=420)
    table = table.with_columns(
        country=pl.col("store").replace_strict({1: "Norway"}, default="Spain")
    )
    own, _ = sales.forecast(folder, table)
    runs = [own.train("lightgbm", **FEW_TREES), own.train("decomposition")]
    test = pl.read_csv(folder / "data/test.csv")[:50]
    hidden = pl.concat([test, test[:5].with_columns(pl.col("id") + 9000, item=pl.lit("gin"))])
    return own, own.blend(*runs, method="mean"), hidden


def adapter(folder):
    made = SfCrime().demo(2_000)
    data = generated.write(folder / "data", made)
    own = kagglekit.Competition(
        "sf-crime", data, workspace=folder / "ws", folds=2, frames="polars", quiet=True
    )
    hidden = made.test[:300].with_columns(PdDistrict=pl.lit("ATLANTIS"))
    return own, own.train("naive-bayes"), hidden


def offline(venv, folder, test):
    """In a network namespace of its own, which has no route to anywhere."""
    command = [
        "unshare",
        "-rn",
        venv / "bin/python",
        folder / "shipped/predict.py",
        test,
        "out.csv",
    ]
    subprocess.run(command, cwd=folder, env={"HOME": str(folder)}, check=True)
    return pl.read_csv(folder / "out.csv")


def check(case, venv, folder):
    own, run, hidden = case(folder)
    (folder / "hidden").mkdir()
    hidden.write_csv(test := folder / "hidden/test.csv")
    own.predict(run, test, folder / "predicted.csv")
    own.submit(run=run, out=folder / "submitted.csv")
    exported = own.export(run, folder / "shipped", python=PYTHON)
    shutil.rmtree(folder / "ws")
    print(f"{case.__name__}: {exported.size / 1e6:.0f} MB, {exported.libraries}", *exported.notes)
    for given, due in ((folder / "data/test.csv", "submitted"), (test, "predicted")):
        found, wanted = offline(venv, folder, given), pl.read_csv(folder / f"{due}.csv")
        assert found.to_series().equals(wanted.to_series())
        gap = np.abs(found[:, 1:].to_numpy() - wanted[:, 1:].to_numpy()).max()
        print(f"  {len(found)} rows as {due}; the largest difference is {gap:.1e}", flush=True)
        assert gap < 1e-4


if __name__ == "__main__":
    venv = Path(sys.argv[1]).absolute()
    if not venv.exists():
        subprocess.run(["uv", "venv", "--python", PYTHON, venv], check=True)
        subprocess.run(["uv", "pip", "install", "--python", venv, *IMAGE.split()], check=True)
    all_cases = (models, network, updated_stack, side_tables, forecast, adapter, embeddings)
    cases = {each.__name__: each for each in all_cases}
    for name in sys.argv[2:] or cases:
        with tempfile.TemporaryDirectory() as folder:
            check(cases[name], venv, Path(folder))
