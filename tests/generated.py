"""Small generated competitions, and a way to run commands on them."""

import json
from pathlib import Path

import numpy as np
import polars as pl
from typer.testing import CliRunner

import kagglekit
from kagglekit.cli.commands import app

METRICS = {"binary": "auc", "multiclass": "logloss", "regression": "rmse", "several": "auc"}
TOYS = Path(__file__).with_name("toy_models.py")


def toy(name):
    """A model that needs only NumPy, so that its worker starts at once."""
    return f"{TOYS}:{name}"


def tables(kind="binary", rows=400, seed=0):
    random, total = np.random.default_rng(seed), rows + rows // 2
    x, z = random.normal(size=(2, total)).round(4)
    colour = random.choice(["red", "green", "blue"], total)
    shop = random.integers(40, size=total)
    signal = x - z / 2 + (colour == "red") + np.sin(shop) + random.normal(0, 0.7, total)
    targets = {
        "binary": {"y": (signal > 0.3).astype(int)},
        "multiclass": {"y": np.array(["low", "mid", "high"])[np.digitize(signal, [-0.4, 0.9])]},
        "regression": {"y": (signal + 8).round(3)},
        "several": {"y": (signal > 0.3).astype(int), "w": (signal + 2 * z > 0).astype(int)},
    }[kind]
    columns = {"x": x, "z": z, "colour": colour, "shop": [f"shop {each}" for each in shop]}
    whole = pl.DataFrame({"id": [f"{row:04}" for row in range(total)], **columns, **targets})
    asked = ["high", "low", "mid"] if kind == "multiclass" else targets
    sample = whole[rows:].select("id", *(pl.lit(0.5).alias(name) for name in asked))
    return kagglekit.Tables(whole[:rows], whole[rows:].drop(targets), sample)


def write(folder, made):
    folder.mkdir(parents=True, exist_ok=True)
    made.train.write_csv(folder / "train.csv")
    made.test.write_csv(folder / "test.csv")
    made.sample.write_csv(folder / "sample_submission.csv")
    return folder


def competition(folder, kind="binary", made=None, **settings):
    """Named `toy`, with its files in `folder/data` and its workspace in `folder/ws`."""
    settings = {"metric": METRICS[kind], "frames": "polars", **settings}
    data = write(folder / "data", made or tables(kind))
    return kagglekit.Competition("toy", data, workspace=folder / "ws", **settings)


def run(*words, code=0):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert code in (result.exit_code, None), result.output
    return result


def run_json(*words, code=0):
    return json.loads(run(*words, "--json", code=code).stdout)
