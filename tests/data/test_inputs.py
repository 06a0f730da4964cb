import datetime as dt
import uuid

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_tables import build, table, with_inputs

from kagglekit import DataError
from kagglekit.data.conform import conform, conform_labelled
from kagglekit.data.snapshot import load_dataset, save_dataset
from kagglekit.io.tables import read_table

TRAIN = "id,x,y / 1,5,0.5 / 2,6,1.5"
AWKWARD_IDS = ["007", "7", "7.0", "100000", "9007199254740993", "9007199254740992", "1e5", "NA"]


@given(st.permutations(AWKWARD_IDS))
def test_ids_stay_text_and_rows_meet_by_id(order):
    test = {"id": AWKWARD_IDS, "x": range(8)}
    dataset, _, _ = build(TRAIN, test, {"id": order, "y": [0] * 8})
    assert dataset.test_ids.to_list() == order
    assert dataset.test["x"].to_list() == [AWKWARD_IDS.index(each) for each in order]


@pytest.mark.parametrize(
    ("test", "sample", "id_column"),
    [
        ("ID,x / 9,2 / 8,1", "Id,y / 8,0 / 9,0", "id"),
        ("x,key / 2,9 / 1,8", "Id,y / 8,0 / 9,0", "key"),
        ("id,x / 9.0,2 / 8.0,1", "y,id / 0,8 / 0,9", "id"),
        ("id,x / 2024/02/01,2 / 31/01/2024,1", "id,y / 2024-01-31,0 / 2024-02-01,0", "id"),
        ("x / 1 / 2", "ImageId,y / 0,0 / 1,0", None),
        ("shop,x / b,2 / a,1", "Id,y / a_1,0 / b_2,0", None),
    ],
)
def test_ways_in_which_a_sample_names_its_rows(test, sample, id_column):
    dataset, _, _ = build(TRAIN, test, sample)
    assert (dataset.test["x"].to_list(), dataset.id_column) == ([1, 2], id_column)


@pytest.mark.parametrize(
    ("test", "sample", "cause"),
    [
        ("id,x / 7,1 / 8,2", "id,y / 007,0 / 8,0", r"only in the sample \('007'\)"),
        ("id,x / 7,1 / 8,2", "id,y / 7,0", r"only in the test file \('8'\)"),
        ("id,x / 7,1 / 7,2", "id,y / 7,0 / 8,0", "test file repeats"),
        ("id,x / 7,1 / 8,2", "id,y / 7,0 / 7,0", "sample repeats"),
        ("id,x / 7,1 / 8,2", "key,y / a,0 / b,0", "No column of the test file"),
        ("id,x / 7,1 / 8,2", "id,x / 7,1 / 8,2", "copies the test column x"),
        ("a,x / 7,8 / 8,7", "key,y / 7,0 / 8,0", "a, x. Say which with --id"),
    ],
)
def test_ids_that_do_not_match_are_refused(test, sample, cause):
    with pytest.raises(DataError, match=cause):
        build(TRAIN, test, sample)


@pytest.mark.parametrize(
    ("spell", "is_feature"),
    [
        (str, False),
        ("id{:05}".format, False),
        ("row_{}".format, False),
        (lambda n: str(uuid.uuid5(uuid.NAMESPACE_OID, str(n))), False),
        (lambda n: f"{n // 3:04}_{n % 3:02}", True),
        (lambda n: str(dt.date(2024, 1, 1) + dt.timedelta(n)), True),
    ],
)
def test_only_an_id_with_structure_is_a_feature(spell, is_feature):
    rows = pl.DataFrame({"id": [spell(n) for n in range(40)], "x": [1, 2] * 20}).with_row_index("n")
    dataset, _, _ = with_inputs(rows[:30], rows[30:])
    assert dataset.train.columns == ["id"] * is_feature + ["x"]


@pytest.mark.parametrize(
    ("train", "test", "expected"),
    [
        (["1"] * 5000, ["1.5"], [1.5]),
        (["1", "2.0"], ["NA", "?", "nan", "inf", "#DIV/0!", "3"], [None] * 5 + [3]),
        (["0,5", "1,25"], ["1.234"], [1.234]),
        (["1"] * 5000, ["a"], ["a"]),
        (["red", "NA"], ["NA", "None", " red "], ["NA", "None", "red"]),
        (["007", "7"], ["07"], ["07"]),
        (["9007199254740993"], ["9007199254740992"], ["9007199254740992"]),
        (["True", "False"], ["TRUE", "false"], ["True", "False"]),
        (["gr\u00fcn"], ["gru\u0308n"], ["gr\u00fcn"]),
        (["10-26-26", "14-35-14", "17-17-17"], ["20-20"], ["20-20"]),
        (["1.2.10", "2.1.11"], ["1.3.12"], ["1.3.12"]),
        (["20240131"], ["20240201"], [dt.datetime(2024, 2, 1)]),
        (["20240132"], ["20240201"], [20240201]),
        (["20240131T080000"], ["20240201T000000"], [dt.datetime(2024, 2, 1)]),
        (["2024-01"], ["2024-02"], [dt.datetime(2024, 2, 1)]),
        (["31/01/2024"], ["01/02/2024"], [dt.datetime(2024, 2, 1)]),
    ],
)
def test_a_type_comes_from_every_cell_of_both_files(train, test, expected):
    dataset, _, _ = with_inputs({"x": train}, {"x": test})
    assert dataset.test["x"].to_list() == expected
    assert dataset.test.schema == dataset.train.schema


def test_a_stray_word_among_numbers_is_missing_and_reported():
    dataset, _, notes = with_inputs({"x": [*"2468", "10", "about 3"]}, {"x": ["1"]})
    assert dataset.train["x"].to_list() == [2, 4, 6, 8, 10, None]
    assert "'about 3'" in notes[1]


def test_a_column_of_another_kind_in_one_file_is_refused():
    dates = [f"2024-01-{day:02}" for day in range(1, 25)]
    with pytest.raises(DataError, match="x holds dates in train, but '45000'"):
        with_inputs({"x": dates}, {"x": range(45000, 45020)})


def test_columns_meet_by_name_and_the_rest_is_reported():
    train = "a[0],a b,a_b,Descript,Colour,y / 1,2,3,leak,red,1 / 1,2,3,leak,red,2"
    test = "colour,a_b,a b,a[0],Remarks,id / green,30,20,10,x,1"
    dataset, _, notes = build(train, test, "id,y / 1,0")
    assert dataset.test.to_dicts() == [{"a[0]": 10, "a b": 20, "a_b": 30, "Colour": "green"}]
    assert dataset.train_ids.to_list() == ["0", "1"]
    assert notes[1:] == [
        "Test rows with a category that train lacks: Colour (1).",
        "Only in train, so not features: Descript.",
        "Only in test, so not features: Remarks.",
    ]


@pytest.mark.parametrize("name", ["^a.*$", "*"])
def test_a_name_that_looks_like_a_pattern_is_one_column(name):
    rows = read_table(pl.DataFrame({"ab": [1, 2], name: [3.5, 4.0]}))
    dataset, _, _ = with_inputs(rows, rows)
    assert dataset.test.to_dict(as_series=False) == {"ab": [1, 2], f"({name})": [3.5, 4]}
    with pytest.raises(DataError, match="named like a pattern"):
        build(TRAIN, "id,x / 3,7", read_table(pl.DataFrame({"id": [3], name: [0]})))


def test_declared_types_and_drops_apply_but_leave_the_fingerprint():
    rows = {"zip": ["01", "20"], "x": [1, 2], "gone": [3, 4]}
    plain, _, _ = with_inputs(rows, rows)
    dataset, _, _ = with_inputs(rows, rows, types={"ZIP": "category"}, drop=("gone",))
    assert dataset.test.to_dict(as_series=False) == {"zip": ["01", "20"], "x": [1, 2]}
    assert (dataset.types, dataset.fingerprint) == ({"zip": "category"}, plain.fingerprint)
    with pytest.raises(DataError, match="Did you mean gone"):
        with_inputs(rows, rows, drop=("gon",))


def test_the_fingerprint_follows_meaning_and_not_spelling():
    def of(
        train="id,x,t,y / 1,5,2024-01-31,0 / 2,6,,1", test="id,x,t / 3,7,2024-03-01", metric="rmse"
    ):
        return build(train, test, table(test).select("id", y=0), metric)[0].fingerprint

    assert of() == of(metric="auc") == of("Y,T,x,id / 0.0,31/01/2024,5.0,1 / 1,NA, 6,2")
    changed = [
        of("id,x,t,y / 1,5,2024-01-31,1 / 2,6,,0"),
        of("id,x,t,y / 1,5.0000001,2024-01-31,0 / 2,6,,1"),
        of("id,x,t,y / 1,5,2024-01-30,0 / 2,6,,1"),
        of("id,x,t,y / 2,5,2024-01-31,0 / 1,6,,1"),
        of(test="id,x,t / 3,8,2024-03-01"),
        of(test="id,x,t / 4,7,2024-03-01"),
    ]
    assert len({of(), *changed}) == 7


def test_other_tables_are_joined_without_multiplying_rows():
    others = {
        "ages.csv": "id,age / 3,30 / 1,10",
        "visits.csv": "id,spent,page / 1,2,a / 3,5,b / 1,4,a",
        "test_device.csv": "id,os-name / 3,mac",
        "train_device.csv": "id,os_name / 2,linux",
        "leak.csv": "id,Y / 1,0.5 / 3,9",
        "train_notes.csv": "id,note / 1,a / 2,b",
    }
    dataset, _, notes = build(TRAIN, "id,x / 3,7", "id,y / 3,0", others=others)
    shown = ["age", "os_name", "visits.rows", "visits.spent.mean", "visits.page=a"]
    _, new = conform(dataset, table("id,x / 3,7 / 99,7"))
    sides, rows = dataset.side_tables, pl.concat([dataset.with_keys.train, new])
    joined = sides.joins.apply(rows, pl.Series([True, True, False, False]), sides.scans)
    assert joined[shown].rows() == [
        (10, None, 2, 3, 2),
        (None, "linux", 0, None, 0),
        (30, "mac", 1, 5, 0),
        (None, None, 0, None, 0),
    ]
    assert notes[-2:] == [
        "Not joined: leak (it holds the target Y).",
        "Not joined: train_notes (it covers training rows alone).",
    ]


def test_a_table_is_not_joined_by_ids_that_train_and_test_share():
    dataset, _, notes = build(TRAIN, "id,x / 1,7", "id,y / 1,0", others={"a.csv": "id,a / 1,4"})
    assert not dataset.side_tables.joins.steps and "share values of id" in notes[-1]


def test_a_space_that_does_not_break_is_a_space():
    dataset, _, _ = with_inputs({"city": ["New\u00a0York", "Oslo"]}, {"city": ["New York"]})
    assert dataset.train["city"][0] == dataset.test["city"][0]


def test_new_rows_say_what_counts_as_missing():
    dataset, said = with_inputs("x,z / 1,1 / 2,2", "x,z / 3,3")[0], []
    conform_labelled(dataset, table("x,y / 4,0 / about 5,1"), said.append)
    assert "lack z" in said[0] and "'about 5' are not numbers" in said[0]
    with pytest.raises(DataError, match="no id, the first at data row 1"):
        conform(dataset, table("id,x,z / ,kg,cm / 7,1,2"))


def test_an_empty_target_in_test_is_not_taken_for_the_id():
    dataset, _, _ = build(TRAIN, "id,x,y / 3,7, / 4,8,", "Row,y / 4,0.2 / 3,0.7")
    assert (dataset.id_column, dataset.test["x"].to_list()) == ("id", [8, 7])


@pytest.fixture
def stored(tmp_path):
    train = "id,n,when,zip,g,y / 1,5,31/01/2024,10,a,no / 2,6,01/02/2024,20,b,yes"
    test = "id,n,when,zip,g / 03,7,02/03/2024,10,a / 04,8,,20,b"
    settings = {"types": {"zip": "category"}, "drop": ("g",), "split_by": "g"}
    made, _, _ = build(train, test, "y,id / 0.5,03 / 0.5,04", "auc", **settings)
    save_dataset(made, tmp_path / "a [b]")
    return made, load_dataset(tmp_path / "a [b]", made.layout.metric)


def test_a_snapshot_holds_the_whole_dataset(stored):
    made, loaded = stored
    for name, value in vars(made).items():
        if isinstance(value, pl.DataFrame | pl.Series):
            assert value.equals(getattr(loaded, name)), name
        else:
            assert repr(value) == repr(getattr(loaded, name)), name


def test_a_damaged_snapshot_is_named(stored, tmp_path):
    (tmp_path / "a [b]" / "test.parquet").write_bytes(b"")
    with pytest.raises(DataError, match="damaged"):
        load_dataset(tmp_path / "a [b]", stored[0].layout.metric)


def test_a_row_alone_is_read_as_it_was_among_the_others(stored):
    _, dataset = stored
    ids, rows = conform(dataset, table("ZIP,when,n,id / 10.0,02/03/2024,7.0,03"))
    assert (ids.to_list(), rows.schema) == (["03"], dataset.test.schema)
    assert rows.equals(dataset.test[:1])
    ids, rows = conform(dataset, table("zip,when,n / 10,,7.5"))
    assert (ids.to_list(), rows["n"].to_list()) == (["0"], [7.5])
    with pytest.raises(DataError, match=r"lack the column\(s\) when"):
        conform(dataset, table("zip,n / 10,7"))
    with pytest.raises(DataError, match="n should hold numbers, but holds 'many'"):
        conform(dataset, table("zip,when,n / 10,,many"))


def test_extra_rows_may_lack_columns_but_not_bring_classes(stored):
    _, dataset = stored
    _, rows, (truth,) = conform_labelled(dataset, table("N,Y / 1,yes / 2, / 3,no"))
    assert (rows.rows(), truth.tolist()) == ([(1, None, None), (3, None, None)], [1, 0])
    with pytest.raises(DataError, match="'maybe'"):
        conform_labelled(dataset, table("n,y / 1,maybe"))


def test_typeset_punctuation_makes_no_new_category():
    dataset, _, _ = with_inputs({"who": ["O'Neil", "O'Neil", "Lee"]}, {"who": ["O\u2019Neil"]})
    assert (
        dataset.test["who"][0] == conform(dataset, table("who / O\u2019Neil"))[1].item() == "O'Neil"
    )
