"""Makes the workspace of a format from generated data: run it with that release installed."""

import hashlib
import json
import shutil
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

import kagglekit

OWN_CODE = """def product(rows):
    return {"xz": rows["x"] * rows["z"]}


def gap(truth, answers):
    return abs(truth - answers).mean()


gap.higher_is_better, gap.form = False, "value"
"""
UPLOAD = {
    "format": 1,
    "fingerprint": "0123456789ab",
    "attempt": "cdef",
    "created": "2026-12-01T10:00:00+00:00",
    "name": "trees",
    "message": "first",
    "status": "complete",
    "ref": 7,
    "public_score": 0.75,
    "private_score": None,
    "error": "",
    "reported": True,
}


def contents(competition):
    """Each Run's name, scores, upload, and a fingerprint of its submission."""
    return {
        each.run.id: [
            each.run.name,
            each.run.local_score,
            each.run.public_score,
            each.upload,
            hashlib.sha256(competition.submit(run=each.run).file.read_bytes()).hexdigest(),
        ]
        for each in competition.leaderboard(trials=True).standings
    }


def rows(seed, count=300):
    x, z, size, noise = np.random.default_rng(seed).normal(size=(4, count)).round(3)
    days = [date(2024, 1, 1) + timedelta(days=row // 2) for row in range(count)]
    columns = {"id": range(count), "day": days, "x": x, "z": z, "size": size}
    return pl.DataFrame(columns | {"y": (10 + x + x * z + size + noise / 3).round(3)})


def opened(workspace, name, table, others, **settings):
    (folder := workspace / name / "files").mkdir(parents=True)
    test = table[200:].drop("y")
    files = {"train": table[:200], "test": test, "sample_submission": test.select("id", y=0)}
    for file, content in (files | others).items():
        content.write_csv(folder / f"{file}.csv")
    return kagglekit.Competition(name, folder, workspace=workspace, folds=2, **settings)


def make(archive, workspace, script):
    script.write_text(OWN_CODE, encoding="utf-8")
    table = rows(0)
    sides = {
        "sizes": table.select("id", "size"),
        "visits": pl.concat([table.select("id", z2="z")] * 2),
    }
    competitions = {
        "tables": opened(workspace, "tables", table.drop("day", "size"), sides, metric="rmse"),
        "time": opened(workspace, "time", table, {}, metric="rmse"),
        "own": opened(workspace, "own", table.drop("day"), {}, metric=f"{script}:gap"),
    }
    additions = {"features": f"{script}:product", "extra_train": rows(1, 50), "extra_weight": 0.5}
    for name, competition in competitions.items():
        options = additions if name == "own" else {}
        trees = competition.train("lightgbm", params={"n_estimators": 30}, name="trees", **options)
        tuned = competition.tune("tree", 2)
        parts = [competition.predictions(trees, part) for part in ("oof", "test")]
        imported = competition.import_predictions(*(each.assign(y=each.y + 0.1) for each in parts))
        competition.blend(trees, tuned, imported, method="mean", name="all")
        (upload := workspace / name / "uploads" / "2026-12-01-0123456789ab-cdef").mkdir(
            parents=True
        )
        (upload / "upload.json").write_text(
            json.dumps(UPLOAD | {"run": trees.id}), encoding="utf-8"
        )
    expected = {name: contents(competition) for name, competition in competitions.items()}
    (workspace / "expected.json").write_text(json.dumps(expected), encoding="utf-8")
    for spare in [*workspace.glob("*/submissions"), *workspace.glob("*/cache")]:
        shutil.rmtree(spare)
    shutil.make_archive(str(Path(__file__).with_name(archive)), "zip", workspace)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make(sys.argv[1], Path(folder) / "workspace", Path(folder) / "mine.py")
