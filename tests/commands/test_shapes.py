"""Every command that reads or writes ids, on each way in which a sample names its rows."""

import numpy as np
import polars as pl
import pytest
from generated import toy

import kagglekit

JOINED = pl.format("s_{}_{}", "shop", "item").alias("id")


def rows(items):
    """The target is 3x."""
    keys = [(f"shop{shop}", item) for item in items for shop in "abcd"]
    table = pl.DataFrame(keys, ["shop", "item"], orient="row")
    x = (pl.col("item") * 7 % 11).cast(pl.Float64)
    return table.with_columns(x=x, y=3 * x)


def several_keys(table):
    return table, table["shop", "item"]


def joined_id(table):
    return table, table.select(JOINED)


def several_rows(table):
    table = table.select(JOINED.hash().cast(pl.String), "x", "y")
    return pl.concat([table.with_columns(pl.col("x") + step) for step in (-1, 1)]), table[["id"]]


def no_test_file(table):
    table = table.with_columns(y=3.0 * pl.col("shop").rank("dense")).drop("x")
    return table, table.select(JOINED)


@pytest.mark.parametrize("shape", [several_keys, joined_id, several_rows, no_test_file])
def test_ids_go_out_and_come_back_as_the_host_spells_them(tmp_path, shape):
    (train, train_ids), (test, ids), (more, more_ids) = (
        shape(rows(items)) for items in (range(30), range(30, 35), range(-5, 0))
    )
    data = tmp_path / "data"
    data.mkdir()
    train.write_csv(data / "train.csv")
    ids.reverse().with_columns(y=0).write_csv(data / "sample_submission.csv")
    if shape is not no_test_file:
        test.drop("y").write_csv(data / "test.csv")
    settings = {"metric": "rmse", "split": "plain", "frames": "polars"}
    shaped = kagglekit.Competition("shaped", data, workspace=tmp_path / "ws", **settings)

    def check(table, ids, labelled):
        assert table[ids.columns].cast(pl.String).equals(ids.cast(pl.String))
        assert np.corrcoef(table["y"], labelled["y"][: len(ids)])[0, 1] > 0.95

    run = shaped.train(toy("Ridge"), extra_train=more)
    written = pl.read_csv(shaped.submit(run=run).file, schema_overrides={"id": pl.String})
    check(written.reverse(), ids, test)
    assert shaped.folds().drop("fold").equals(train_ids.cast(pl.String))
    oof, on_test = shaped.predictions(run), shaped.predictions(run, "test")
    check(oof, train_ids, train)
    check(on_test.reverse(), ids, test)
    new_rows = more_ids if shape is no_test_file else more.drop("y")
    check(shaped.predict(run, new_rows), more_ids, more)

    by_id = shaped.import_predictions(oof.reverse(), on_test.reverse())
    in_file = on_test if shape is no_test_file else on_test.reverse()
    arrays = (np.array(each["y"]) for each in (oof, in_file))
    assert shaped.import_predictions(*arrays, row_order="files").id == by_id.id
