import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_tables import build, table, with_labels

from kagglekit import Adapter, DataError, Tables
from kagglekit.data.build import build_dataset
from kagglekit.data.conform import conform_labelled
from kagglekit.data.layout import known
from kagglekit.data.settings import Settings

TEST = "id,x / 8,1 / 9,2"


def sample_of(*columns):
    return {"id": [8, 9], **{column: [0, 0] for column in columns}}


@given(
    st.permutations(range(1, 13)),
    st.sampled_from(["{}", "Class_{}", "predict {}", "{}_prob", "y1{}"]),
)
def test_classes_meet_columns_by_label(order, spelling):
    train = {"x": [0] * 12, "y": range(12, 0, -1), "other": ["a"] * 12}
    dataset, _, _ = build(train, TEST, sample_of(*map(spelling.format, order)), "logloss")
    (target,) = dataset.layout.targets
    assert target.classes == tuple(str(label) for label in range(1, 13))
    assert target.columns == tuple(map(spelling.format, target.classes))
    assert dataset.truth[0].tolist() == list(range(11, -1, -1))


@pytest.mark.parametrize(
    ("labels", "columns", "classes"),
    [
        (["D", "C", "CL"], ["y_C", "y_CL", "y_D"], ["C", "CL", "D"]),
        (["c_10", "c_2", "c_1"], ["c_1", "c_2", "c_10"], ["c_1", "c_2", "c_10"]),
        (["A/B", "C D", "e"], ["A.B", "C.D", "E"], ["A/B", "C D", "e"]),
        (["1.0", "0.0", "1.0"], ["class_0", "class_1"], ["0.0", "1.0"]),
        (["a", "c", "a"], ["p_a", "p_b", "p_c"], ["a", "b", "c"]),
    ],
)
def test_spellings_of_class_columns(labels, columns, classes):
    dataset, _, _ = build({"x": [1, 2, 3], "y": labels}, TEST, sample_of(*columns[::-1]), "logloss")
    (target,) = dataset.layout.targets
    assert (list(target.columns), list(target.classes)) == (columns, classes)


@pytest.mark.parametrize(
    ("train", "test", "asked", "targets"),
    [
        ("x,ACTION,leak / 1,0,1 / 2,1,1", TEST, ["Action"], ["ACTION"]),
        ("x,revenue / 1,0 / 2,1", TEST, ["Prediction"], ["revenue"]),
        ("x,late / 1,0 / 2,1", "id,x,late / 8,1,NA / 9,2,", ["Probability"], ["late"]),
        ("x,y / 1,0 / 2,1", "id,x,y / 8,1,-1 / 9,2,-1", ["y"], ["y"]),
        ("x,a,b,c / 1,0,1,0 / 2,1,0,1", TEST, ["b", "a"], ["b", "a"]),
        ("x,who,n / 1,DEM,4 / 2,REP,5", TEST, ["REP"], ["who"]),
    ],
)
def test_targets_are_found_and_never_features(train, test, asked, targets):
    dataset, settings, _ = build(train, test, sample_of(*asked), "auc")
    assert (list(settings.target), dataset.train.columns) == (targets, ["x"])
    assert build(train, test, sample_of(*asked), **settings.given())[0].layout == dataset.layout


def test_labels_in_a_file_of_their_own():
    others = {"train_labels.csv": "id,y / 2,20 / 1,10"}
    dataset, _, _ = build("id,x / 1,5 / 2,6", TEST, sample_of("y"), others=others)
    assert (dataset.truth[0].tolist(), dataset.train.columns) == ([10, 20], ["x"])


def test_only_an_empty_label_is_missing():
    dataset, _, notes = with_labels(["None", "NA", None, "null", "Low"], "accuracy", "Low")
    assert dataset.layout.targets[0].classes == ("Low", "NA", "None", "null")
    assert dataset.train_ids.to_list() == ["0", "1", "3", "4"]
    assert "1 training row(s) have no target" in notes[1]


@pytest.mark.parametrize("shown", ["0", "1", "0.5"])
@pytest.mark.parametrize(
    ("metric", "form"),
    [("accuracy", "label"), ("auc", "probability"), ("logloss", "probability"), ("mae", "value")],
)
def test_the_metric_decides_the_form_whatever_the_sample_holds(shown, metric, form):
    assert with_labels([0, 1, 1], metric, shown)[0].layout.targets[0].form == form


@pytest.mark.parametrize(
    ("labels", "shown", "classes"),
    [
        (["true", "false"], "false", ("false", "true")),
        (["TRUE", "FALSE"], "False", ("False", "True")),
        (["1.0", "0.0", "1"], "0", ("0", "1")),
        (["1.0", "0.0"], "0.0", ("0.0", "1.0")),
        ([" a", "b ", "a"], "a", ("a", "b")),
        (["01", "1", "10", "2"], "1", ("01", "1", "2", "10")),
    ],
)
def test_labels_are_spelled_as_kaggle_reads_them(labels, shown, classes):
    assert with_labels(labels, "accuracy", shown)[0].layout.targets[0].classes == classes


@pytest.mark.parametrize(
    ("negative", "positive"),
    [
        *[("-1", "1"), ("No", "Yes"), ("N", "Y"), ("Absence", "Presence"), ("<=50K", ">50K")],
        *[("Not_Canceled", "Canceled"), ("neutral or dissatisfied", "satisfied")],
    ],
)
def test_an_evident_positive_class_is_second(negative, positive):
    dataset, _, _ = with_labels([positive, negative], "auc")
    assert dataset.layout.targets[0].classes == (negative, positive)


@pytest.mark.parametrize(
    ("labels", "metric", "shown", "cause"),
    [
        (["none", "hate"], "accuracy", "0", "hate, none, but the sample holds 0"),
        (["0", "1"], "accuracy", "no", "the sample holds no"),
        (["cat", "dog"], "auc", "0.5", "cat, dog. Say which with --positive"),
        (["a", "b", "c"], "logloss", "0", "logloss does not fit"),
        (["a", "b", "c"], "f1", "a", "f1-macro"),
        (["a", "b"], "rmse", "0", "not a number"),
        (["low", "high"], "qwk", "low", "classes in order"),
        (["a b", "c"], "map@2", "c c", "contain one: a b"),
        (["1", "1"], "accuracy", "1", "nothing to learn"),
        ([n / 8 for n in range(99)], "accuracy", "0", "99 different values"),
        ([f"c{n}" for n in range(5001)], "accuracy", "c1", "limit is 5,000 classes"),
        (["0", "1"], None, "0", "auc, logloss, accuracy, f1, mcc, gini, .*Give --metric"),
        (["a", "b", "c"], None, "a b", "could be: map@2"),
    ],
)
def test_a_doubtful_target_stops_with_the_choices(labels, metric, shown, cause):
    with pytest.raises(DataError, match=cause):
        with_labels(labels, metric, shown)


@pytest.mark.parametrize(
    ("train", "metric", "column", "target"),
    [
        ("x,cost,late / 1,2,0 / 2,3,1 / 3,4,0", "auc", "Prediction", "late"),
        ("x,note,cost / 1,a,2 / 2,b,3", "rmse", "Prediction", "cost"),
        ("x,code,kind / 1,A1,0 / 2,A2,1 / 3,A3,1", "accuracy", "Prediction", "kind"),
        ("x,tax,cost / 1,5,2 / 2,6,3", "rmse", "PredictedCost", "cost"),
    ],
)
def test_a_target_of_another_name_is_the_only_one_that_fits(train, metric, column, target):
    assert build(train, TEST, sample_of(column), metric)[1].target == (target,)


def test_two_columns_that_both_fit_are_named():
    with pytest.raises(DataError, match="could be: t, cost"):
        build("x,t,note,cost / 1,5,a,2 / 2,6,b,3", TEST, sample_of("Prediction"))


def test_a_class_without_a_column_is_named():
    with pytest.raises(DataError, match="no column for c"):
        build("x,y / 1,a / 2,b / 3,c", TEST, sample_of("a", "b"), "logloss")


def test_answers_to_questions_are_saved_and_not_asked_again():
    replies = iter(["pet", "auc", "cat"])
    files = "x,pet,age / 1,cat,3 / 2,dog,4", TEST, sample_of("Predicted")
    dataset, settings, _ = build(*files, None, ask=lambda question, choices: next(replies))
    assert settings == Settings(metric="auc", id="id", target=("pet",), positive="cat")
    assert dataset.truth[0].tolist() == [1, 0]
    assert build(*files, **settings.given())[0].layout == dataset.layout


def test_settings_win_over_the_adapter_and_that_over_kaggle():
    class Own(Adapter):
        metric = "mae"

    tables = Tables(table("x,y / 1,2 / 2,3"), table(TEST), table(sample_of("y")))

    def metric(adapter, settings, described="Root Mean Squared Error"):
        dataset, decided, _ = build_dataset(tables, adapter, settings, described)
        return dataset.layout.metric.name, decided.metric

    assert metric(Own(), Settings(metric="r2")) == ("r2", "r2")
    assert metric(Own(), Settings()) == ("mae", None)
    assert metric(Adapter(), Settings()) == ("rmse", "rmse")
    with pytest.raises(DataError, match="Dice Coefficient"):
        metric(Adapter(), Settings(), "Dice Coefficient")


@pytest.mark.parametrize(
    ("labels", "gap", "metric"),
    [
        (["0", "1"], "NA", "accuracy"),
        (["0", "1"], "?", "auc"),
        (["1", "2", "3"], "None", "qwk"),
        (["No", "Yes"], "-", "auc"),
        (["cat", "dog", "eel"], "NA", "accuracy"),
    ],
)
def test_a_mark_for_a_gap_is_no_class(labels, gap, metric):
    dataset, _, notes = with_labels([*labels, gap, labels[0]], metric, labels[0])
    assert dataset.layout.targets[0].classes == tuple(labels)
    assert dataset.truth[0].tolist() == [*range(len(labels)), 0]
    assert any(note.startswith(f"Classes of y: {labels[0]} (2), {labels[1]} (1)") for note in notes)


@pytest.mark.parametrize(
    "labels",
    [["AS", "EU", "NA"], ["Apnea", "Insomnia", "None"], ["A", "B", "C", "D", "a"], ["+", "-"]],
)
def test_classes_that_look_like_gaps_or_twins_stay(labels):
    assert with_labels(labels, "accuracy", labels[0])[0].layout.targets[0].classes == tuple(labels)


def test_a_mark_with_a_column_in_the_sample_is_a_class():
    sample = sample_of("y_cat", "y_dog", "y_NA")
    assert len(build("x,y / 1,cat / 2,dog / 3,NA", TEST, sample, "logloss")[0].train) == 3


@pytest.mark.parametrize(
    "labels",
    [
        ["<=50K", ">50K", ">50K.", "<=50K."],
        ["no", "yes", "Yes.", "NO"],
        ["0", "1", "1.0e+00", "0."],
    ],
)
def test_twin_labels_are_one_class(labels):
    dataset, _, _ = with_labels([*labels, *labels[:2]], "accuracy", labels[0])
    assert dataset.layout.targets[0].classes == tuple(labels[:2])
    assert dataset.truth[0].tolist() == [0, 1, 1, 0, 0, 1]
    assert conform_labelled(dataset, table({"x": [1], "y": [labels[2]]}))[2][0].tolist() == [1]


@pytest.mark.parametrize("shown", ["predicted label", "NA", "?", "your answer", "xxx"])
def test_a_placeholder_in_the_sample_is_no_vocabulary(shown):
    assert with_labels(["cat", "dog"], "accuracy", shown)[0].layout.targets[0].classes == (
        "cat",
        "dog",
    )


ONE_HOT = "x,won_a,won_b,won_tie / 1,0,1,0 / 2,1,0,0 / 3,0,0,1"


@pytest.mark.parametrize(
    ("sample", "metric"),
    [
        (sample_of("won_tie", "won_a", "won_b"), "logloss"),
        (sample_of("p_won_a", "p_won_b", "p_won_tie"), "logloss"),
        ("id,winner / 8,won_a / 9,won_a", "accuracy"),
    ],
)
def test_one_hot_columns_are_one_target(sample, metric):
    dataset, settings, _ = build(ONE_HOT, TEST, sample, metric)
    (target,) = dataset.layout.targets
    assert (target.classes, dataset.truth[0].tolist()) == (("won_a", "won_b", "won_tie"), [1, 0, 2])
    assert build(ONE_HOT, TEST, sample, **settings.given())[0].layout == dataset.layout
    assert conform_labelled(dataset, table(ONE_HOT))[2][0].tolist() == [1, 0, 2]


@pytest.mark.parametrize(
    ("train", "metric"), [(ONE_HOT, "auc"), (ONE_HOT + " / 4,1,1,0", "logloss")]
)
def test_columns_that_are_scored_apart_stay_apart(train, metric):
    dataset, _, _ = build(train, TEST, sample_of("won_a", "won_b", "won_tie"), metric)
    assert len(dataset.layout.targets) == 3


@pytest.mark.parametrize("metric", ["mae", "auc"])
def test_a_row_may_lack_some_of_several_targets(metric):
    train = "x,a,b / 1,0, / 2,NA,1 / 3,, / 4,1,0"
    dataset, _, _ = build(train, TEST, sample_of("a", "b"), metric)
    assert [known(truth).tolist() for truth in dataset.truth] == [[1, 0, 1], [0, 1, 1]]
    assert [truth[known(truth)].tolist() for truth in dataset.truth] == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("labels", "sample", "metric", "cause"),
    [
        (np.arange(40) / 3, sample_of("pi_lower", "pi_upper"), "mae", "Intervals"),
        (np.arange(40) / 3, sample_of("q10", "q50", "q90"), "mae", "quantiles"),
        (np.arange(40) / 40, sample_of("y"), "logloss", "holds probabilities"),
        (["a b", "a c", "b"], "id,y / 8,a b c / 9,a b c", "map@3", "lists of tags"),
        (["a b", "a c", "a", "b", "c"], "id,y / 8,a / 9,a", "f1-macro", "lists of tags"),
    ],
)
def test_an_unsupported_form_is_called_so(labels, sample, metric, cause):
    with pytest.raises(DataError, match=f"{cause}.* not supported"):
        build({"x": [1] * len(labels), "y": labels}, TEST, sample, metric)
