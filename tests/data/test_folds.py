import numpy as np
import polars as pl
import pytest
from sklearn.model_selection import KFold, StratifiedKFold
from small_tables import with_inputs, with_labels

from kagglekit import Adapter, DataError
from kagglekit.data.settings import Settings
from kagglekit.validation.plan import plan_folds

ROWS = 1200


def events(seed=0):
    chance = np.random.default_rng(seed)
    family = chance.integers(0, 300, ROWS)
    return pl.DataFrame(
        {
            "id": [f"{group:04}_{at}" for at, group in enumerate(family)],
            "patient": chance.integers(0, 200, ROWS) * 7,
            "rare": chance.zipf(1.2, ROWS) % 10**6,
            "when": np.datetime64("2020-01-06", "ms")
            + chance.integers(0, 700 * 24, ROWS).astype("timedelta64[h]"),
            "year": chance.integers(2015, 2019, ROWS),
        }
    )


def planned(rows, in_test, adapter=None, **settings):
    train = rows.filter(~in_test)
    dataset, decided, _ = with_inputs(train, rows.filter(in_test), **settings)
    return train, *plan_folds(dataset, adapter or Adapter(), decided)


def keeps_whole(folds, train, key):
    groups = train.select(key=key, fold=folds.fold).group_by("key").n_unique()
    return groups["fold"].max() == 1


@pytest.mark.parametrize(("metric", "splitter"), [("accuracy", StratifiedKFold), ("mae", KFold)])
def test_plain_folds_are_those_of_a_notebook(metric, splitter):
    labels = np.random.default_rng(0).integers(0, 12, 300)
    dataset, settings, _ = with_labels(labels, metric)
    folds, _ = plan_folds(dataset, Adapter(), settings)
    theirs = splitter(5, shuffle=True, random_state=42).split(labels, labels)
    assert [folds.scored(k).tolist() for k in range(5)] == [rows.tolist() for _, rows in theirs]


@pytest.mark.parametrize("labels", [[1] * 5 + [2] * 4 + [3], list(range(6)) * 2])
def test_rare_classes_leave_no_fold_empty(labels):
    dataset, settings, _ = with_labels(labels, "accuracy")
    assert np.bincount(plan_folds(dataset, Adapter(), settings)[0].fold, minlength=5).min() == 2


@pytest.mark.parametrize("seed", range(8))
def test_a_random_split_raises_no_alarm(seed):
    in_test = pl.Series(np.random.default_rng(seed + 99).random(ROWS) < [0.02, 0.4, 0.9][seed % 3])
    assert planned(events(seed), in_test)[2].split == "plain"


@pytest.mark.parametrize(
    ("key", "split_by"),
    [
        (pl.col("patient"), "patient"),
        (pl.col("id").str.head(4).cast(int), "id:prefix"),
        (pl.col("when").dt.epoch("d"), "when:day"),
        ((pl.col("when").dt.epoch("d") + 3) // 7, "when:week"),
    ],
)
def test_groups_that_the_host_kept_apart_stay_whole(key, split_by):
    train, folds, settings = planned(events(), key % 3 == 0)
    assert (settings.split, settings.split_by) == ("grouped", split_by)
    assert keeps_whole(folds, train, key)
    assert np.bincount(folds.fold).max() < 1.3 * np.bincount(folds.fold).min()
    again = planned(events(), key % 3 == 0, **settings.given())[1]
    assert again.fingerprint == folds.fingerprint


def test_as_few_groups_as_folds_are_enough():
    rows = events().with_columns(batch=pl.format("B{}", pl.col("patient") % 9))
    train, folds, settings = planned(rows.drop("patient"), pl.col("batch") > "B4")
    assert settings.split_by == "batch" and keeps_whole(folds, train, pl.col("batch"))


@pytest.mark.parametrize(
    ("column", "in_test", "count"),
    [("when", pl.col("when") > pl.datetime(2021, 9, 1), 5), ("year", pl.col("year") == 2018, 2)],
)
def test_a_later_test_set_gives_folds_that_learn_only_from_the_past(column, in_test, count):
    train, folds, settings = planned(events(), in_test)
    assert (settings.split, settings.split_by, folds.count) == ("time", column, count)
    for k in range(count):
        rows = folds.training(k)
        assert train[column][rows].max() < train[column][folds.scored(k)].min()


def test_an_adapters_weeks_are_dealt_evenly_over_time():
    class Weekly(Adapter):
        def groups(self, rows):
            return rows["when"].dt.truncate("1w").alias("week")

    _, folds, settings = planned(events(), pl.col("rare") == 2, Weekly())
    assert (folds.description, settings.split) == ("5 folds of whole weeks", None)
    by_week = folds.fold[np.unique(folds.unit, return_index=True)[1]]
    assert (np.sort(by_week.reshape(-1, 5)) == range(5)).all()


def test_the_user_can_group_by_a_dropped_column_with_gaps():
    rows = events().with_columns(patient=pl.when(pl.col("rare") > 1).then("patient"))
    train, folds, _ = planned(rows, pl.col("rare") == 2, split_by="Patient", drop=("patient",))
    assert keeps_whole(folds, train, pl.col("patient").fill_null(-1 - pl.int_range(pl.len())))
    assert len(set(folds.fold[train["patient"].is_null()])) == 5


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"split": "grouped"}, "needs a column"),
        ({"split_by": "year"}, "4 whole groups of year, too few"),
        ({"split_by": "patient:week"}, "holds no dates"),
        ({"split": "time", "split_by": "id"}, "holds no dates or numbers"),
        ({"split_by": "patent"}, "Did you mean patient"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(settings, cause):
    with pytest.raises(DataError, match=cause):
        planned(events(), pl.col("rare") == 2, **settings)


def test_own_folds_come_by_id_or_in_row_order(tmp_path):
    dataset, _, _ = with_labels(range(4), "rmse")

    def folds_of(name, text=None):
        if text:
            (tmp_path / name).write_text(text, encoding="utf-8")
        return plan_folds(dataset, Adapter(), Settings(fold_file=str(tmp_path / name)))[0].fold

    np.save(tmp_path / "own.npy", [-1, 1, 2, 1])
    assert folds_of("own.npy").tolist() == [-1, 0, 1, 0]
    assert folds_of("own.csv", "ID,y,kfold\n3,0,1\n2,0,2\n1,0,1\n0,0,-1\n").tolist() == [
        -1,
        0,
        1,
        0,
    ]
    for text, cause in {
        "id,fold\n0,0\n1,1\n2,0\n": "lacks 1 training id",
        "id,fold\n0,0\n1,1\n2,0\n3,1\n3,0\n": "repeats",
        "id,fold\n0,0\n1,1\n2,0\n3,0.5\n": "'0.5'",
        "id,fold\n0,0\n1,0\n2,0\n3,0\n": "has 1 fold",
    }.items():
        with pytest.raises(DataError, match=cause):
            folds_of("own.csv", text)
