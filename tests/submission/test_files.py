import zipfile
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from predictions import CASES, fit_rules, layout_for, sample_for, simulate, softmax

from kagglekit import SubmissionError
from kagglekit.data.labels import label_key
from kagglekit.scoring.answers import decide
from kagglekit.submission.validator import check_submission
from kagglekit.submission.writer import write_submission

AWKWARD = ["007", "7", "1e3", "9007199254740993", "NA", "null", "true", "=1+1", "a,b", 'say"x', "é"]
texts = st.sampled_from(AWKWARD) | st.text("ab1.,\"'#;-_", min_size=1, max_size=5)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


@pytest.mark.parametrize(("metric", "classes"), [*CASES[:5], *CASES[9:13]])
@settings(max_examples=15)
@given(st.data(), st.sampled_from(["csv", "zip"]), st.integers(0, 999))
def test_what_is_written_is_valid_and_reads_back_exactly(
    folder, metric, classes, data, ending, seed
):
    labels = data.draw(st.lists(texts, min_size=classes, max_size=classes, unique_by=label_key))
    ids = data.draw(st.lists(texts, min_size=6, max_size=15, unique=True))
    layout = layout_for(metric, labels)
    if len(layout.header) == 2:
        layout = layout_for(metric, labels, targets=data.draw(st.integers(1, 3)))
    layout = replace(layout, header=tuple(data.draw(st.permutations(layout.header))))
    truth, (predictions,) = simulate(layout, len(ids), noises=[seed % 5], seed=seed)
    answers = decide(layout, predictions, fit_rules(layout, predictions, truth))
    sample, path = sample_for(layout, ids), folder / f"submission.{ending}"
    write_submission(path, layout, sample["id"], answers)
    checked = check_submission(path, layout, sample.reverse())
    assert [fault for fault in checked.faults if not fault.wasteful] == []
    for read, written in zip(checked.answers, answers, strict=True):
        assert np.array_equal(read[::-1], written)


def test_probabilities_of_every_size_read_back_exactly(tmp_path):
    layout = layout_for("logloss", 20)
    answers = decide(layout, [softmax(np.random.default_rng(0).normal(0, 6, (5000, 20)))], [{}])
    sample = sample_for(layout, map(str, range(5000)))
    write_submission(tmp_path / "s.csv", layout, sample["id"], answers)
    checked = check_submission(tmp_path / "s.csv", layout, sample)
    assert checked.faults == []
    assert np.array_equal(checked.answers[0], answers[0])


def test_ids_labels_and_columns_are_written_as_given(tmp_path):
    layout = replace(layout_for("map@2", ["true", "NA", "01"]), header=("y", "id"))
    answers = [np.array([[0, 2], [1, 0]])]
    write_submission(tmp_path / "s.csv", layout, pl.Series(["007", "=A1"]), answers)
    assert (tmp_path / "s.csv").read_bytes() == b"y,id\ntrue 01,007\nNA true,=A1\n"


def test_a_zip_holds_the_same_csv_and_no_clock_time(tmp_path):
    layout, rows = layout_for("rmse"), 250_000
    for name in ("s.csv", "s.zip"):
        ids = pl.Series(range(rows)).cast(pl.String)
        write_submission(tmp_path / name, layout, ids, [np.arange(rows) / 4])
    with zipfile.ZipFile(tmp_path / "s.zip") as archive:
        (entry,) = archive.infolist()
        assert archive.read(entry) == (tmp_path / "s.csv").read_bytes()
    assert entry.date_time == (1980, 1, 1, 0, 0, 0)
    assert entry.compress_size < entry.file_size / 2


def test_another_ending_is_refused(tmp_path):
    with pytest.raises(SubmissionError, match=r"\.csv or a \.zip"):
        write_submission(tmp_path / "s.xlsx", layout_for("rmse"), pl.Series(["1"]), [np.ones(1)])
    assert not list(tmp_path.iterdir())


@pytest.fixture
def check(tmp_path):
    def run(lines, metric="logloss", classes="abc", ids=("1", "2", "3")):
        (tmp_path / "s.csv").write_text(lines.replace(" / ", "\n") + "\n", encoding="utf-8")
        layout = layout_for(metric, tuple(classes))
        return check_submission(tmp_path / "s.csv", layout, sample_for(layout, ids))

    return run


def messages(checked):
    return {fault.kind: fault.message for fault in checked.faults}


def test_every_kind_of_fault_is_listed_at_once_with_its_lines(check):
    rows = "0,1,,.2,.3,x / 1,1,nan,inf,.3,x / 2,9,-1,2,oops,x / 3,,0,0,0,x"
    checked = check(f",id,a,b,c,note / {rows}")
    assert messages(checked) == {
        "index-column": "Column 1 is a data frame's index. Save the file with index=False.",
        "extra-column": "The header has 1 column that the sample lacks: note.",
        "row-count": "The file has 4 rows, and the sample 3.",
        "empty-id": "1 cell with no id: line 5, id.",
        "repeated-id": "1 cell with a repeated id: line 3, id = '1'.",
        "extra-id": "1 cell with an id that the sample lacks: line 4, id = '9'.",
        "missing-id": "The file lacks 2 ids of the sample: '2'; '3'.",
        "empty": "1 cell with no value: line 2, a.",
        "non-finite": "2 cells with NaN or infinity: line 3, a = 'nan'; line 3, b = 'inf'.",
        "range": "2 cells with a probability outside 0 to 1: line 4, a = '-1'; line 4, b = '2'.",
        "not-a-number": "1 cell with text where a number is due: line 4, c = 'oops'.",
        "zero-row": "1 row with every probability 0: line 5.",
    }
    assert checked.answers is None
    assert not any(fault.wasteful for fault in checked.faults)


@pytest.mark.parametrize(
    ("lines", "metric", "classes", "kinds"),
    [
        ("NotAnId,Guess / 1,1 / 2,2 / 3,3", "rmse", "", {"missing-column", "extra-column"}),
        ("id,a,b / 1,.5,.5 / 2,,.5 / 3,.5,.5", "logloss", "abc", {"missing-column", "empty"}),
        ("id,y / 1,1 / 1.0,2 / 3,3", "rmse", "", {"extra-id", "missing-id"}),
        ("id,y / 1,1 / 1,2 / 3,3", "rmse", "", {"repeated-id", "missing-id"}),
        ("id,y", "rmse", "", {"row-count", "missing-id"}),
        ("id,a,b,c", "logloss", "abc", {"row-count", "missing-id"}),
        ("id,y", "map@2", "abc", {"row-count", "missing-id"}),
        ("id,y / 1, / 2, / 3,", "accuracy", "01", {"empty"}),
        ("id,y / 1,0.73 / 2,0 / 3,1", "accuracy", "01", {"label"}),
        ("id,y / 1,0 / 2,1 / 3,1", "accuracy", ["none", "hate"], {"label"}),
        ("id,y / 1,5.5 / 2,5 / 3,6", "qwk", "56", {"label"}),
        ("id,y / 1,a d / 2,a / 3,b", "map@2", "abc", {"label"}),
        ("id,y / 1,NA / 2,1 / 3,1", "rmse", "", {"empty"}),
        ("id,y / 1,12% / 2,.1 / 3,.1", "auc", "01", {"not-a-number"}),
        ("id,y / 1,-3 / 2,1 / 3,1", "rmsle", "", {"range"}),
        ("id,y / 1,1.5 / 2,.1 / 3,.1", "logloss", "01", {"range"}),
    ],
)
def test_a_faulty_file_has_no_answers(check, lines, metric, classes, kinds):
    checked = check(lines, metric, classes)
    assert set(messages(checked)) == kinds
    assert checked.answers is None


@pytest.mark.parametrize(
    ("wanted", "written", "how"),
    [
        ("100000", "100000.0", "floats"),
        ("9007199254740993", "9007199254740992.0", "floats"),
        ("10000000000000000", "1e+16", "floats"),
        ("007", "7", "numbers"),
        ("0013_01", "1301", "numbers"),
    ],
)
def test_ids_that_went_through_a_number_are_named(check, wanted, written, how):
    checked = check(f"id,y / {written},1 / 2,2", "rmse", "", ids=[wanted, "2"])
    assert f"as {how}, such as '{written}' for '{wanted}'" in messages(checked)["rewritten-id"]
    assert (checked.answers is not None) == (written == f"{wanted}.0")


@pytest.mark.parametrize(
    ("lines", "metric", "classes", "kind"),
    [
        ("id,a,b,c / 1,1,0,0 / 2,0,1,0 / 3,0,0,1", "logloss", "abc", "hard-predictions"),
        ("id,y / 1,0 / 2,1 / 3,1", "auc", "01", "hard-predictions"),
        ("id,y / 1,1e-15 / 2,0.999999999999999 / 3,1e-15", "logloss", "01", "hard-predictions"),
        ("id,y / 3,.125 / 2,0.1250 / 1,.125", "rmse", "", "sample"),
        ("id,y / 1,a / 2,a / 3,a", "accuracy", "ab", "sample"),
    ],
)
def test_a_file_that_would_waste_an_upload_is_flagged_yet_readable(
    check, lines, metric, classes, kind
):
    checked = check(lines, metric, classes)
    assert [(fault.kind, fault.wasteful) for fault in checked.faults] == [(kind, True)]
    assert checked.answers is not None


@pytest.mark.parametrize(
    ("lines", "metric", "classes", "kinds", "expected"),
    [
        ("y,id / -5,3 / 7,1 / .5,2", "auc", "01", set(), [7, 0.5, -5]),
        ("id,y / 1,1e-12 / 2,1e-11 / 3,1", "auc", "01", set(), [1e-12, 1e-11, 1]),
        ("id;y / 1;0,5 / 2;1,25 / 3;2", "rmse", "", {"format"}, [0.5, 1.25, 2]),
        ("Results /  / ID, Y / 1,1 / 2,2 / 3,3", "rmse", "", {"format"}, [1, 2, 3]),
        ("1,4 / 2,5 / 3,6", "rmse", "", {"format"}, [4, 5, 6]),
        (",id,y / 0,1,4 / 1,2,5 / 2,3,6", "rmse", "", {"index-column"}, [4, 5, 6]),
        ('id,y / 1,"1,234.5" / 2,5 / 3,6', "rmse", "", {"spelling"}, [1234.5, 5, 6]),
        (
            "id,y / 1,TRUE / 2,False / 3,true",
            "accuracy",
            ["False", "True"],
            {"spelling"},
            [1, 0, 1],
        ),
        ("id,y / 1,1.0 / 2,0.0 / 3,1", "accuracy", "01", {"spelling"}, [1, 0, 1]),
        ("id,y / 1,b a c / 2,c / 3,b  c", "map@2", "abc", {"too-many"}, [[1, 0], [2, -1], [1, 2]]),
    ],
)
def test_a_file_with_one_clear_meaning_is_read_whatever_kaggle_would_say(
    check, lines, metric, classes, kinds, expected
):
    checked = check(lines, metric, classes)
    assert set(messages(checked)) == kinds
    assert checked.answers[0].tolist() == expected


def test_a_frame_is_checked_against_a_typed_sample():
    layout = layout_for("accuracy", ["False", "True"])
    sample = pl.DataFrame({"id": [1, 2], "y": [False, False]})
    checked = check_submission(pl.DataFrame({"id": [2, 1], "y": [True, False]}), layout, sample)
    assert (checked.faults, checked.answers[0].tolist()) == ([], [0, 1])
    assert list(messages(check_submission(sample.to_pandas(), layout, sample))) == ["sample"]
