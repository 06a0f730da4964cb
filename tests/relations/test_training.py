import gzip
import os
import shutil

import numpy as np
import polars as pl
import pytest
from related import tables_of

import kagglekit
from kagglekit.data.relations.tables import SideTable
from kagglekit.io.archives import on_disk

RNG = np.random.default_rng(0)
IDS = [f"r{at}" for at in range(400)]
SHOP, AREA, SPENT = RNG.integers(0, 200, 400), RNG.normal(size=200), RNG.normal(size=(3, 400))
ROWS = {"id": IDS, "shop_id": SHOP, "x": RNG.random(400), "y": AREA[SHOP] + SPENT.sum(axis=0)}
NOISE = {f"noise_{at}": RNG.random(1_200) for at in range(12)}
SIDES = {
    "shops": {"shop_id": range(200), "area": AREA},
    "people": {"id": IDS, "family": np.arange(400) // 4, "born": RNG.integers(1950, 2000, 400)},
    "visits": {"id": IDS * 3, "spent": SPENT.ravel(), **NOISE},
}


def written(folder, rows=ROWS, sides=SIDES):
    tables = tables_of(rows, sides)
    folder.mkdir(exist_ok=True)
    main = {
        "train.csv": tables.train,
        "test.csv": tables.test,
        "sample_submission.csv": tables.sample,
    }
    for name, table in {**main, **tables.others}.items():
        table.write_csv(folder / name)
    return folder


def competition(tmp_path, name="shops", **more):
    return kagglekit.Competition(
        name, tmp_path / "data", metric="rmse", workspace=tmp_path / "ws", frames="polars", **more
    )


def say(tmp_path, line):
    with (tmp_path / "ws/shops/competition.toml").open("a") as file:
        file.write(f"\n{line}\n")


def test_joins_change_runs_but_set_none_apart_and_predict_needs_only_the_workspace(tmp_path):
    folder = written(tmp_path / "data", sides={})
    alone = competition(tmp_path).train("linear")
    written(folder)
    say(tmp_path, 'drop = ["shop_id", "born"]')
    opened = competition(tmp_path)
    joined = opened.train("linear")
    assert joined.local_score < 0.3 * alone.local_score
    written(folder, sides=SIDES | {"shops": {"shop_id": range(200), "area": AREA * 0}})
    changed = opened.train("linear")
    ranked = [each.run.id for each in opened.leaderboard().standings]
    assert ranked == [joined.id, changed.id, alone.id]

    sent = opened.submit(run=joined).file.read_text()
    test = pl.read_csv(folder / "test.csv")
    shutil.rmtree(folder)
    shutil.rmtree(tmp_path / "ws/shops/sides")
    moved = kagglekit.Competition(
        "shops", workspace=shutil.move(tmp_path / "ws", tmp_path / "moved"), frames="polars"
    )
    assert moved.predict(joined, test).write_csv() == sent
    mixed = pl.concat([test[:1].with_columns(id=pl.lit("new")), test[::-1]])
    assert moved.predict(joined, mixed)[:0:-1].write_csv() == sent


def test_adapters_and_functions_see_joined_columns_and_read_side_tables(tmp_path):
    class Shops(kagglekit.Adapter):
        def groups(self, rows):
            return rows["family"]

        def features(self, rows, side_tables):
            assert "id" not in rows and side_tables["visits"].collect().height == 1_200
            return rows.select("area", total="visits.spent.sum")

    def twice(rows: pl.DataFrame, side_tables):
        assert isinstance(side_tables["shops"], pl.LazyFrame)
        return {"twice": rows["total"] * 2}

    written(tmp_path / "data")
    run = competition(tmp_path, Shops).train("linear", features=twice)
    assert run.local_score < 0.2 and "family" in run.problem.split


def test_a_split_may_go_by_a_joined_column_and_train_may_hold_only_ids(tmp_path):
    written(tmp_path / "data", {"id": IDS, "y": ROWS["y"]})
    run = competition(tmp_path, split="grouped", split_by="family").train("linear")
    assert "family" in run.problem.split and run.local_score < 1.4


def test_a_folds_summaries_are_chosen_without_its_labels(tmp_path):
    def out_of_fold(folder, y):
        folder.mkdir()
        written(folder / "data", ROWS | {"y": y})
        opened = competition(folder, fold_file=tmp_path / "folds.npy")
        run = opened.train("linear")
        hidden = [
            each.read_text() for each in sorted(folder.glob("ws/*/runs/*/*/fold-0-0/*/left*"))
        ]
        return opened.predictions(run, "oof")["y"].to_numpy(), hidden

    fold = np.arange(300) % 3
    np.save(tmp_path / "folds.npy", fold)
    other = np.array(ROWS["y"])
    other[:300][fold == 0] = 50 * NOISE["noise_0"][:300][fold == 0]
    (before, hidden), (after, same) = (
        out_of_fold(tmp_path / name, y) for name, y in (("a", ROWS["y"]), ("b", other))
    )
    assert np.array_equal(before[fold == 0], after[fold == 0])
    assert hidden == same and "noise_" in hidden[0] and "spent.mean" not in hidden[0]


@pytest.mark.parametrize("name", ["log.csv", "log.csv.gz", "log.parquet"])
def test_a_large_table_reads_in_batches_as_it_does_whole(tmp_path, monkeypatch, name):
    rows = 3_000
    table = pl.DataFrame(
        {
            "id": range(rows),
            "amount": [str(at if at < 2_000 else at / 7) for at in range(rows)],
            "status": [str(at % 9) if at < 1_500 else "closed" for at in range(rows)],
            "note": [None if at < 900 else f'two\nlines, "{at % 5}"' for at in range(rows)],
        }
    )
    file = tmp_path / name
    if file.suffix == ".parquet":
        table.write_parquet(file)
    else:
        text = table.write_csv().encode()
        file.write_bytes(gzip.compress(text) if file.suffix == ".gz" else text)
    whole = SideTable.read(on_disk(file), None).rows.collect()
    monkeypatch.setattr("kagglekit.io.batches.BATCH_BYTES", 5_000)
    monkeypatch.setattr("kagglekit.io.batches._BATCH_CELLS", 1_000)
    stored = SideTable.read(on_disk(file), tmp_path / "store")
    assert len(list(stored.folder.glob("*.parquet"))) > 5
    assert stored.rows.collect().equals(whole)
    assert whole.dtypes == [pl.Int64, pl.Float64, pl.String, pl.String]


def test_dates_stay_dates_though_the_first_batch_has_none(tmp_path, monkeypatch):
    body = "".join(f"{at},{'2024-01-31' if at >= 300 else ''}\n" for at in range(400))
    (file := tmp_path / "big.csv").write_text(f"id,closed\n{body}")
    monkeypatch.setattr("kagglekit.io.batches.BATCH_BYTES", 500)
    for store in (None, tmp_path / "store"):
        closed = SideTable.read(on_disk(file), store).rows.collect()["closed"]
        assert closed.dt.day().to_list() == [None] * 300 + [31] * 100


def test_lines_that_are_no_data_are_left_out_of_every_batch(tmp_path, monkeypatch):
    body = "".join(f"{at},{at / 2}\n" for at in range(500))
    (file := tmp_path / "big.csv").write_text(f"id,amount\n{body}\nid,amount\n{body}Total,\n")
    monkeypatch.setattr("kagglekit.io.batches.BATCH_BYTES", 1_000)
    table = SideTable.read(on_disk(file), None)
    assert table.rows.collect()["id"].to_list() == [*range(500)] * 2
    assert len(table.notes) == 2


def test_remove_clears_old_side_tables_and_runs_keep_their_own(tmp_path):
    written(tmp_path / "data", sides={"shops": SIDES["shops"]})
    made = competition(tmp_path, folds=2)
    kept, removed = made.train("prior"), made.train("prior", seed=1)
    [table] = (tmp_path / "ws/shops/sides").glob("*/")
    made.remove(removed)
    assert table.exists()
    os.utime(table, (0, 0))
    made.remove()
    assert not table.exists()
    assert len(made.predict(kept, tmp_path / "data/test.csv")) == 100
