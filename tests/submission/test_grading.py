import numpy as np
import pytest
from predictions import layout_for, sample_for

from kagglekit import DataError, SubmissionError
from kagglekit.submission.grading import grade, labels_of, read_answers
from kagglekit.submission.standalone import layout_from_files

LAYOUT = layout_for("logloss", ["dog", "cat", "eel"])
SAMPLE = sample_for(LAYOUT, ["07", "7", "x"])
SUBMISSION = "id,eel,cat,dog / x,.5,.25,.25 / 07,.1,.1,.8 / 7,.2,.6,.2"


def labelled(answers, layout, part="all"):
    return labels_of(read_answers(answers, layout, part), layout)


@pytest.fixture
def file(tmp_path):
    def write(lines):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        path.write_text(lines.replace(" / ", "\n") + "\n", encoding="utf-8")
        return path

    return write


@pytest.mark.parametrize("sample", [SAMPLE, None])
@pytest.mark.parametrize(
    "answers",
    [
        "id,y / 7,cat / x,eel / 07,dog",
        "7,cat / x,eel / 07,dog",
        "Y;age;ID / cat;1;7 / eel;2;x / dog;3;07",
        "id,cat,dog,eel / 7,1,0,0 / x,0.0,0.0,1.0 / 07,False,True,False",
    ],
)
def test_answers_meet_the_file_by_name_and_id(file, answers, sample):
    found = grade(file(SUBMISSION), LAYOUT, sample, *labelled(file(answers), LAYOUT), ["accuracy"])
    assert found == pytest.approx({"logloss": -np.log([0.8, 0.6, 0.5]).mean(), "accuracy": 1})


@pytest.mark.parametrize(
    ("part", "shares"), [("public", [0.6]), ("private", [0.5]), ("all", [0.6, 0.5])]
)
def test_usage_picks_the_part(file, part, shares):
    answers = file("id,y,usage / 7,cat,Public / x,eel,private / 07,dog,Ignored")
    found = grade(file(SUBMISSION), LAYOUT, SAMPLE, *labelled(answers, LAYOUT, part))
    assert found["logloss"] == pytest.approx(-np.log(shares).mean())


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("07,1,0,0 / 7,1,0,0 / x,0,0,1", 34.538776 / 3),
        ("07,5,5,5 / 7,.1,.1,.1 / x,2,2,2", np.log(3)),
    ],
)
def test_hard_and_unscaled_rows_get_kaggles_number(file, rows, expected):
    answers = labelled(file("id,y / 7,cat / x,eel / 07,dog"), LAYOUT)
    found = grade(file(f"id,dog,cat,eel / {rows}"), LAYOUT, SAMPLE, *answers)
    assert found["logloss"] == pytest.approx(expected)


@pytest.mark.parametrize("column", ["REP / 2,DEM", "1 / 2,0"])
def test_two_classes_are_given_as_labels_or_as_flags(file, column):
    _, (truth,) = labelled(file(f"id,y / 1,{column}"), layout_for("auc", ["DEM", "REP"]))
    assert truth.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ("id,y / 7,cat / 7,dog", "repeated ids: '7'"),
        ("id,y / 7,cow / x,", "2 values of 'y' should be among the classes"),
        ("id,y / 8,cat", "1 id that the sample lacks: '8'"),
        ("key,y / 7,cat", "no column 'id'"),
        ("id,kind / 7,cat", "neither a column 'y'"),
        ("id,y,Usage / 7,cat,Secret", "'Secret'"),
        ("id,y,Usage / 7,cat,Ignored", "no rows"),
        (SUBMISSION, "a submission, and not the answers"),
    ],
)
def test_faulty_answers_are_refused_with_the_cause(file, answers, cause):
    with pytest.raises(DataError, match=cause):
        grade(file(SUBMISSION), LAYOUT, SAMPLE, *labelled(file(answers), LAYOUT))


@pytest.mark.parametrize("sample", [SAMPLE, None])
def test_a_file_that_lacks_a_row_gets_no_score(file, sample):
    answers = labelled(file("id,y / 7,cat / x,eel / 07,dog"), LAYOUT)
    with pytest.raises(SubmissionError, match="lacks 1 id of the sample: '7'"):
        grade(file(SUBMISSION.rpartition(" / ")[0]), LAYOUT, sample, *answers)


def graded_alone(submission, answers, metric):
    layout = layout_from_files(submission, answers, metric)
    return grade(submission, layout, None, *labelled(answers, layout))[metric]


@pytest.mark.parametrize(
    ("submission", "answers", "metric", "expected"),
    [
        (SUBMISSION, "ID,kind,Usage / 7,cat,Public / x,eel,Private", "logloss", -np.log(0.3) / 2),
        (SUBMISSION, "id,cat,dog,eel / 7,1,0,0 / x,0,0,1", "logloss", -np.log(0.3) / 2),
        ("id,a,b / 1,.5,.5 / 2,.5,.5", "id,a,b / 1,1,1 / 2,0,0", "logloss", np.log(2)),
        ("id,p / 1,.2 / 2,.6 / 3,.4", "id,y / 3,no / 2,yes / 1,yes", "auc", 0.5),
        ("id,y / 1,a b / 2,a b", "id,y / 1,a / 2,b", "map@2", 0.75),
        (",id,y / 0,1.0,5 / 1,2.0,7", "id,y / 2,4 / 1,4", "mae", 2),
    ],
)
def test_two_files_are_enough_to_score(file, submission, answers, metric, expected):
    assert graded_alone(file(submission), file(answers), metric) == pytest.approx(expected)


def test_two_files_that_do_not_fit_are_refused(file):
    answers = file("id,a,b,c / 1,1,0,0 / 2,0,0,1")
    with pytest.raises(SubmissionError, match="lacks 1 column: c"):
        graded_alone(file("id,a,b / 1,.5,.5 / 2,.5,.5"), answers, "logloss")
    with pytest.raises(DataError, match="id column of one name"):
        graded_alone(file("key,p / 1,.5 / 2,.5"), answers, "logloss")
