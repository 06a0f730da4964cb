import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kagglekit_donations import Donations
from kagglekit_iris import Iris
from sklearn.model_selection import train_test_split
from small_tables import table

from kagglekit import Adapter, DataError
from kagglekit.data.build import build_dataset
from kagglekit.data.practice import practice_tables
from kagglekit.data.settings import Settings
from kagglekit.io.discovery import find_tables


def labelled(labels, rows=60):
    return table({"x": [n % 7 for n in range(rows)], "y": (labels * rows)[:rows]})


@given(st.integers(20, 300), st.floats(0.1, 0.9), st.integers(0, 2**32 - 1))
def test_the_split_is_scikit_learns(rows, size, seed):
    settings = Settings(target=("y",), test_size=size, split_seed=seed)
    tables = practice_tables(labelled([0, 1], rows), Adapter(), settings)
    train, test = train_test_split(list(map(str, range(rows))), test_size=size, random_state=seed)
    assert (tables.train["id"].to_list(), tables.test["id"].to_list()) == (train, test)
    assert tables.test.columns == ["id", "x"]
    assert tables.answers["y"].to_list() == [str(int(row) % 2) for row in test]
    assert set(tables.answers["Usage"]) == {"Public", "Private"}


def visits():
    days = [f"{1 + n * 11 % 28}/{1 + n * 5 % 12}/2024" for n in range(300)]
    return labelled([0, 1], 300).with_columns(
        patient=pl.Series([f"P{n % 47}" for n in range(300)]), seen=pl.Series(days)
    )


class Monthly(Adapter):
    def groups(self, rows):
        return rows["seen"].dt.month()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("adapter", "split_by", "unit"),
    [
        (Monthly(), "Patient", pl.col("patient")),
        (Adapter(), "seen:month", pl.col("seen").str.extract("/(.*)/")),
        (Monthly(), None, pl.col("seen").str.extract("/(.*)/")),
    ],
)
def test_groups_stay_on_one_side(adapter, split_by, unit, seed):
    settings = Settings(target=("y",), split_by=split_by, split_seed=seed)
    tables = practice_tables(visits(), adapter, settings)
    ours, theirs = (set(side.select(unit).to_series()) for side in (tables.train, tables.test))
    assert not ours & theirs
    assert 45 <= tables.test.height == 300 - tables.train.height <= 75


def test_a_time_split_seals_the_latest_rows():
    settings = Settings(metric="auc", target=("y",), split="time", split_by="seen")
    tables = practice_tables(visits(), Adapter(), settings)
    dataset, _, _ = build_dataset(tables, Adapter(), settings)
    assert dataset.train["seen"].max() < dataset.test["seen"].min()
    assert 55 <= dataset.test.height <= 65


def test_a_plain_split_overrules_the_adapters_groups():
    settings = Settings(target=("y",), split="plain")
    tests = [practice_tables(visits(), each, settings).test for each in (Monthly(), Adapter())]
    assert tests[0].equals(tests[1])


@pytest.mark.parametrize(
    ("labels", "metric", "form", "header"),
    [
        (["a", "b", "c"], "logloss", "probabilities", ["a", "b", "c"]),
        ([1, 2, 10], "auc", "probabilities", ["y_1", "y_2", "y_10"]),
        ([0, 1], "auc", "probability", ["y"]),
        (["cat", "dog"], "logloss", "probability", ["y_dog"]),
        (["a b", "c"], "accuracy", "label", ["y"]),
        ([3, 4, 5], "qwk", "ordinal", ["y"]),
        (["a", "b", "c"], "map@2", "top-k", ["y"]),
        ([0.5, 7.25], "rmsle", "value", ["y"]),
    ],
)
def test_the_sample_suits_the_metric_and_tells_the_target(labels, metric, form, header):
    settings = Settings(metric=metric, target=("y",))
    tables = practice_tables(labelled(labels), Adapter(), settings)
    dataset, decided, _ = build_dataset(tables, Adapter(), Settings(metric=metric))
    assert (dataset.layout.targets[0].form, list(dataset.layout.header)) == (form, ["id", *header])
    assert practice_tables(labelled(labels), Adapter(), decided).sample.equals(tables.sample)


@pytest.mark.parametrize(("own", "name"), [(range(100, 160), "ID"), ([1, 2] * 30, "row_id")])
def test_a_column_called_id_serves_if_it_can(own, name):
    rows = labelled([1, 2]).with_columns(ID=pl.Series(own).cast(str))
    settings = Settings(metric="mae", target=("y",))
    _, decided, _ = build_dataset(practice_tables(rows, Adapter(), settings), Adapter(), settings)
    assert practice_tables(rows, Adapter(), decided).sample.columns[0] == decided.id == name


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (Settings(), "--target one of: x, y"),
        (Settings(target=("y",), id="x"), "can't be the id"),
        (Settings(target=("Usage",)), "Rename Usage"),
        (Settings(target=("y",), test_size=0.99), "leaves 0 training"),
        (Settings(target=("y",), split_by="Usage"), "0 training.*whole units of Usage"),
    ],
)
def test_a_practice_competition_that_cannot_be_cut(settings, cause):
    with pytest.raises(DataError, match=cause):
        practice_tables(labelled([0, 1]).with_columns(Usage=1), Adapter(), settings)


def test_iris_needs_no_file():
    tables = practice_tables(Iris().labelled(None), Iris(), Settings())
    dataset, _, _ = build_dataset(tables, Iris(), Settings())
    assert (dataset.train.shape, dataset.test.shape) == ((105, 4), (45, 4))
    assert dataset.layout.header == ("id", "setosa", "versicolor", "virginica")


def test_the_donations_source_file_is_cleaned_and_keeps_its_row_numbers():
    source = Donations().demo(5).with_columns(name=pl.lit("A"), city=pl.lit("B"))
    source[0, "cand_pty_affiliation"], source[1, "state"] = "LIB", None
    source[3, "transaction_amt"] = "-50"
    rows = Donations().labelled(source)
    assert (rows["id"].to_list(), rows.width) == ([2, 4], 12)
    with pytest.raises(DataError, match=r"lacks the column.*cycle"):
        Donations().labelled(source.drop("cycle"))


def test_donations_reproduces_the_tutorials_split(real_data):
    adapter, settings = Donations(), Settings(test_size=0.95, split_seed=666)
    rows = adapter.labelled(find_tables(real_data / "donations"))
    dataset, _, _ = build_dataset(practice_tables(rows, adapter, settings), adapter, settings)
    assert (dataset.train.height, dataset.test.height) == (5_000, 95_000)
    assert dataset.train_ids[:3].to_list() == ["2337", "76735", "74508"]
    assert dataset.layout.targets[0].classes == ("DEM", "REP")
    one_hot = pl.concat([dataset.train, dataset.test]).to_dummies(pl.selectors.string())
    assert one_hot.width == 158
    assert sum(column.n_unique() == 1 for column in one_hot[:5_000]) == 16


@pytest.mark.parametrize(("row_ids", "name"), [(range(20), "row_id"), ([7] * 20, "row_row_id")])
def test_a_repeated_id_gives_way_to_a_column_that_names_each_row(row_ids, name):
    rows = pl.DataFrame({"id": [1, 2] * 10, "row_id": row_ids, "y": range(20)}).cast(pl.String)
    for stated in (None, name):
        tables = practice_tables(rows, Adapter(), Settings(target=("y",), id=stated))
        assert tables.sample.columns == [name, "y"]
