"""How hosts tie a sample's rows to test's: by several keys, by joined ids, by many rows to one."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from small_tables import build, table, with_inputs

from kagglekit import Adapter, DataError
from kagglekit.data.build import build_dataset
from kagglekit.data.conform import conform, conform_labelled
from kagglekit.data.settings import Settings
from kagglekit.data.snapshot import load_dataset, save_dataset
from kagglekit.io.discovery import find_tables
from kagglekit.submission.grading import grade, labels_of, read_answers
from kagglekit.submission.standalone import layout_from_files
from kagglekit.submission.validator import check_submission
from kagglekit.submission.writer import submission_table


def sales(days):
    rows = [
        (f"2024-01-{day:02}", 1, item, store, 10 * store + item)
        for day in days
        for store in (1, 2, 3)
        for item in (1, 2, 3)
    ]
    return table(pl.DataFrame(rows, ["date", "open", "item", "store", "y"], orient="row"))


TRAIN, LATER = sales(range(1, 5)), sales([5, 6])


def sample_of(rows, spelling, name="id"):
    return table({name: [spelling.format(**row) for row in rows.to_dicts()], "y": [0] * len(rows)})


def values(rows):
    return (10 * rows["store"] + rows["item"]).to_list()


def restored(dataset, folder):
    save_dataset(dataset, folder)
    return load_dataset(folder, dataset.layout.metric)


def from_folder(folder, **files):
    for name, rows in files.items():
        table(rows).write_csv(folder / f"{name}.csv")
    return build_dataset(find_tables(folder), Adapter(), Settings(metric="rmse"))


@pytest.mark.parametrize(
    "spelling",
    [
        "{store}_{item}_{date}",
        "{item}_{store}_{date}",
        "{date}-{store}-{item}",
        "{store}|{date}|{open}|{item}",
        "id_{store}_{item}_{date}_validation",
    ],
)
def test_a_joined_id_is_read_in_the_hosts_order(spelling, tmp_path):
    sample = sample_of(LATER, spelling)
    dataset, decided, _ = build(TRAIN, LATER.drop("y"), sample)
    assert values(dataset.test) == LATER["y"].cast(int).to_list()
    assert dataset.train_ids.equals(sample_of(TRAIN, spelling)["id"])
    assert build(TRAIN, LATER.drop("y"), sample, **decided.given())[0].test.equals(dataset.test)
    ids, _ = conform(restored(dataset, tmp_path), LATER[3:5])
    assert ids.equals(sample["id"][3:5])


def test_two_orders_that_both_fit_are_settled_by_the_name_or_the_user():
    shuffled, spelling = LATER.sample(fraction=1, shuffle=True, seed=0), "{store}_{item}_{date}"
    files = TRAIN, LATER.drop("y")
    with pytest.raises(
        DataError, match=r"item\+store\+date, store\+item\+date. Say which with --id"
    ):
        build(*files, sample_of(shuffled, spelling))
    stated = build(*files, sample_of(shuffled, spelling), id="store+item+date")
    named = build(*files, sample_of(shuffled, spelling, "Store_Item_Date"))
    assert values(stated[0].test) == values(named[0].test) == shuffled["y"].cast(int).to_list()


@settings(max_examples=25, deadline=None)
@given(st.permutations(range(len(LATER))), st.permutations(["Store", "item", "date", "y"]))
def test_a_sample_with_several_keys_is_answered_in_its_shape(order, header):
    odd = pl.col("date") + "|%7C"
    asked = LATER[order].with_columns(odd).rename({"store": "Store"})[header]
    files = TRAIN.with_columns(odd), LATER.with_columns(odd).drop("y"), asked.with_columns(y=0)
    dataset, decided, _ = build(*files)
    layout, answers = dataset.layout, [np.array(values(dataset.test), float)]
    written = submission_table(layout, dataset.test_ids, answers)
    assert written.equals(asked.with_columns(pl.col("y").cast(float)))
    assert build(*files, **decided.given())[0].layout == layout
    assert not check_submission(written.reverse(), layout, dataset.sample).faults
    assert conform(dataset, files[1][order])[0].equals(dataset.test_ids)
    assert grade(
        written, layout, dataset.sample, *labels_of(read_answers(asked, layout), layout)
    ) == {"rmse": 0}


def test_several_keys_in_a_snapshot_and_with_no_data_at_hand(tmp_path):
    asked = LATER["date", "store", "item", "y"]
    dataset, _, _ = build(TRAIN, LATER.drop("y"), asked.with_columns(y=0))
    assert restored(dataset, tmp_path).test_ids.equals(dataset.test_ids)
    assert dataset.layout.id_columns(dataset.train_ids).equals(TRAIN["date", "store", "item"])
    assert layout_from_files(asked, asked, "rmse") == dataset.layout
    wrong = asked.with_columns(pl.col("store").replace("3", "4"))
    faults = check_submission(wrong, dataset.layout, dataset.sample).faults
    assert {fault.kind for fault in faults} == {"extra-id", "missing-id"}


def test_an_id_beside_a_copied_column_is_still_no_feature():
    files = "id,x,y / a,1,5 / b,1,6", "id,x / c,2 / d,2", "id,x,y / d,2,0 / c,2,0"
    dataset, _, _ = build(*files)
    assert (dataset.train.columns, dataset.test_ids.to_list()) == (["x"], ["d|2", "c|2"])


def test_a_class_that_is_named_like_a_feature_is_no_key():
    files = "id,high,y / 1,5,high / 2,6,low", "id,high / 3,7 / 4,8", "id,high,low / 3,0,1 / 4,0,1"
    layout = build(*files, "logloss")[0].layout
    assert (layout.id, layout.targets[0].classes) == ("id", ("high", "low"))


VISITS = table(
    "shop,day,y / air_a,2024-01-01,1 / air_b,2024-01-01,2 / air_a,2024-01-02,3 / air_b,2024-01-02,4"
)


@pytest.mark.parametrize("spelling", ["{shop}_{day}", "{day}_{shop}", "{shop}/{day}"])
def test_without_a_test_file_the_ids_are_taken_apart(tmp_path, spelling):
    future = table("shop,day / air_b,2024-01-03 / air_a,2024-01-04")
    sample = sample_of(future, spelling)
    shops = "shop,town / air_a,Oslo / air_b,Rome"
    dataset, _, notes = from_folder(tmp_path, visits=VISITS, shops=shops, sample_submission=sample)
    assert dataset.test.select("shop", pl.col("day").dt.day()).rows() == [
        ("air_b", 3),
        ("air_a", 4),
    ]
    assert dataset.train_ids.equals(sample_of(VISITS, spelling)["id"])
    assert "visits.csv 4, sample_submission.csv 2" in notes[1]
    for given_rows in (sample, future):
        ids, rows = conform(dataset, given_rows)
        assert ids.equals(sample["id"]) and rows.equals(dataset.test)
    assert conform_labelled(dataset, sample)[1].equals(dataset.test)
    with pytest.raises(DataError, match="'x' are not made of"):
        conform(dataset, table("id / x"))


@pytest.mark.parametrize(
    ("held", "sample"),
    [
        ("", "id,y / b_3,0 / a_3,0"),
        ("", "shop,week,y / b,3,0 / a,3,0"),
        (" / a,3, / b,3,NA", "shop,week,y / b,3,0 / a,3,0"),
    ],
)
def test_other_samples_that_are_the_test_set(tmp_path, held, sample):
    history = "shop,week,y / a,1,5 / b,2,6" + held
    dataset, _, _ = from_folder(tmp_path, history=history, sample_submission=sample)
    assert (len(dataset.train), dataset.test.rows()) == (2, [("b", 3), ("a", 3)])


ITEMS = "visit,day,item,n,y / 1,Mon,a,1,5 / 2,Tue,b,2,6 / 1,Mon,b,3,5 / 3,Mon,a,4,7"
NEW_ITEMS = "visit,day,item,n / 9,Tue,a,1 / 8,Mon,b,2 / 9,Tue,a,7"
SHOWN = ["day", "rows", "n.sum", "item=a"]


def test_several_rows_for_an_id_become_one(tmp_path):
    dataset, _, _ = build(ITEMS, NEW_ITEMS, "visit,y / 8,0 / 9,0")
    assert dataset.train[SHOWN].rows() == [("Mon", 2, 4, 1), ("Tue", 1, 2, 0), ("Mon", 1, 4, 1)]
    assert dataset.test[SHOWN].rows() == [("Mon", 1, 2, 0), ("Tue", 2, 8, 2)]
    assert (dataset.train_ids.to_list(), dataset.truth[0].tolist()) == (list("123"), [5, 6, 7])
    dataset = restored(dataset, tmp_path)
    ids, rows = conform(dataset, table(NEW_ITEMS))
    assert ids.to_list() == ["9", "8"] and rows.equals(dataset.test.reverse())
    _, rows, (truth,) = conform_labelled(dataset, table(ITEMS))
    assert rows.equals(dataset.train) and truth.tolist() == [5, 6, 7]


def test_readings_take_their_labels_from_another_file_and_their_order_from_time():
    train = "series,step,x / 1,1,5 / 1,0,3 / 2,0,4 / 2,1,9"
    test = "series,step,x / 3,0,1 / 3,1,2"
    others = {"train_labels.csv": "series,y / 2,20 / 1,10"}
    dataset, _, _ = build(train, test, "series,y / 3,0", others=others, drop=("step",))
    assert (dataset.train["x.last"].to_list(), dataset.truth[0].tolist()) == ([5, 9], [10, 20])
    assert not any(name.startswith("step") for name in dataset.train.columns)


def test_an_id_with_two_labels_is_refused():
    with pytest.raises(DataError, match="y differs between its rows"):
        build(ITEMS.replace("b,3,5", "b,3,4"), NEW_ITEMS, "visit,y / 8,0 / 9,0")


@pytest.mark.parametrize(
    ("name", "numbers", "is_feature"),
    [
        ("index", [n for n in range(110) if n % 11], False),
        ("row", [*range(60), *range(40)], False),
        ("Unnamed_0", range(0, 10_000, 100), False),
        ("n", np.random.default_rng(0).permutation(130)[:100], False),
        ("day", [n for n in range(110) if n % 11], True),
        ("income", np.random.default_rng(0).permutation(10**5)[:100], True),
    ],
)
def test_a_row_number_with_gaps_is_no_feature(name, numbers, is_feature):
    dataset, _, _ = with_inputs({name: numbers, "x": [1, 2] * 50}, {name: [0, 1], "x": [1, 2]})
    assert (name in dataset.train.columns, name in dataset.withheld) == (is_feature, not is_feature)
