"""The summaries that kagglekit chose, made by featuretools. It is told every key and column."""

import json
import sys
import time
import warnings
from pathlib import Path

import featuretools as ft
import numpy as np
import pandas as pd
from featuretools import primitives

MAIN, ID = "applications", "SK_ID_CURR"
PRIMITIVES = {
    "min": primitives.Min,
    "max": primitives.Max,
    "mean": primitives.Mean,
    "sum": primitives.Sum,
    "std": primitives.Std,
    "first": primitives.First,
    "last": primitives.Last,
    "distinct": primitives.NumUnique,
    "commonest": primitives.Mode,
}


def add_table(entities, folder, join, parent):
    name, key = join["name"], join["keys"][0]
    table = pd.read_csv(folder / f"{name}.csv").sort_values(join["order"], kind="stable")
    types = dict.fromkeys(table.select_dtypes("object"), "Categorical")
    index = join["joins"][0]["keys"][0]["left"] if join["joins"] else "row"
    if join["joins"]:
        types[index] = "Integer"
    entities.add_dataframe(table, name, index, logical_types=types, make_index=not join["joins"])
    entities.add_relationship(parent, key["left"], name, key["right"])
    for step in join["joins"]:
        add_table(entities, folder, step, name)


def features_of(entities, join, parent):
    table = entities[join["name"]]
    columns = {name: ft.Feature(table.ww[name]) for name in table.columns}
    for step in join["joins"]:
        columns |= features_of(entities, step, join["name"])

    def feature(how, column, level, window, since):
        def of(base, primitive, where=None):
            return ft.Feature(base, parent_dataframe_name=parent, primitive=primitive, where=where)

        recent = None if since is None else columns[join["order"]] >= since
        if how in ("rows", "count"):
            where = recent if level is None else columns[column] == level
            return of(columns[table.ww.index], primitives.Count, where)
        if how == "share":
            return of(columns[column] == level, primitives.PercentTrue)
        if how == "span":
            return of(columns[column], primitives.Max) - of(columns[column], primitives.Min)
        return of(columns[column], PRIMITIVES[how], recent)

    # It counts no values of a key, and takes no key for a number.
    keys = {table.ww.index, join["keys"][0]["right"]}
    pairs = zip(join["columns"].values(), join["summaries"], strict=True)
    return {name: feature(**each) for name, each in pairs if each["column"] not in keys}


def main(folder, ours):
    started = time.perf_counter()
    joins = json.loads((ours / "joins.json").read_bytes())["steps"]
    rows = pd.concat(
        [pd.read_csv(folder / f"application_{role}.csv") for role in ("train", "test")]
    )
    entities = ft.EntitySet()
    entities.add_dataframe(rows[[ID]].reset_index(drop=True), MAIN, ID)
    features = {}
    for join in joins:
        add_table(entities, folder, join, MAIN)
        features |= features_of(entities, join, MAIN)
    planned = time.perf_counter()
    made = ft.calculate_feature_matrix(list(features.values()), entities)
    times = {"planning": planned - started, "joining": time.perf_counter() - planned}
    times["cpu"] = time.process_time()

    made.columns = list(features)
    expected = pd.read_parquet(ours / "joined.parquet").set_index(ID).loc[made.index]
    agreeing = 0
    for name in expected.select_dtypes("number").columns.intersection(made.columns):
        pair = pd.concat([made[name], expected[name]], axis=1).dropna().astype(float).to_numpy()
        agreeing += bool(np.allclose(*pair.T, rtol=1e-4))
    print(json.dumps(times | {"columns": made.shape[1], "agreeing": agreeing}))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*map(Path, sys.argv[1:]))
