"""`--pseudo` trains on the test rows too, and the local score stays honest."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from generated import competition, tables, toy

from kagglekit import DataError
from kagglekit.api.rebuilding import rebuilding
from kagglekit.execution.fold_data import FoldData, SoftLabels
from kagglekit.storage.mapped import read_mapped
from kagglekit.training.pseudo import soft_labels

pytestmark = pytest.mark.usefixtures("one_core")


def student_predictions(comp, from_blend=False):
    teacher = comp.train(toy("Ridge"), refit=True)
    if from_blend:
        teacher = comp.blend(teacher, comp.train("prior"), method="mean")
    return comp.predictions(comp.train(toy("Ridge"), pseudo=teacher, params={"penalty": 30}))


def test_a_folds_labels_never_reach_its_own_predictions(tmp_path):
    kind = "multiclass"
    made = tables(kind, 200)
    first = competition(tmp_path / "a", kind, made, folds=2, quiet=True)
    fold = first.folds(tmp_path / "folds.csv")["fold"]
    shuffled = pl.when(fold == 1).then(pl.col("y").shuffle(1).over(pl.lit(fold))).otherwise("y")
    other = replace(made, train=made.train.with_columns(y=shuffled))
    second = competition(tmp_path / "b", kind, other, fold_file=tmp_path / "folds.csv", quiet=True)
    before, after = (student_predictions(each, from_blend=True) for each in (first, second))
    assert before.filter(fold == 1).equals(after.filter(fold == 1))
    assert not before.filter(fold == 0).equals(after.filter(fold == 0))


def test_in_time_no_later_label_reaches_a_folds_predictions(tmp_path):
    made = tables("regression", 200)
    days = pl.Series("day", np.arange(300) + np.random.default_rng(0).random(300))
    made = replace(made, train=made.train.hstack([days[:200]]), test=made.test.hstack([days[200:]]))
    settings = {"split": "time", "split_by": "day", "folds": 2, "quiet": True}
    first = competition(tmp_path / "a", "regression", made, **settings)
    fold = first.folds()["fold"]
    other = replace(made, train=made.train.with_columns(y=pl.col("y") + (fold >= 0)))
    second = competition(tmp_path / "b", "regression", other, **settings)
    before, after = (
        student_predictions(each).join(first.folds(), on="id") for each in (first, second)
    )
    assert before.filter(fold=0).equals(after.filter(fold=0))
    assert not before.filter(fold=1).equals(after.filter(fold=1))


@pytest.fixture(scope="module")
def comp(tmp_path_factory, one_core):
    made = tables()
    few = replace(made, train=made.train[:60])
    comp = competition(tmp_path_factory.mktemp("pseudo"), made=few, folds=2, metric="logloss")
    comp.train(toy("Ridge"), keep=["x", "z"], name="teacher")
    comp.import_predictions(
        np.linspace(0.4, 0.6, 60), np.full(200, 0.5), name="mine", row_order="files"
    )
    return comp


def test_a_model_learns_what_its_teacher_knows(comp):
    student = comp.train("lightgbm", pseudo="teacher", keep=["x", "z"])
    taught, learnt = (comp.predictions(each, "test")["y"] for each in ("teacher", student))
    assert np.corrcoef(taught, learnt)[0, 1] > 0.95
    with pytest.raises(DataError, match="is made from"):
        comp.remove("teacher")


def test_imports_give_no_labels(comp, capsys):
    with pytest.raises(DataError, match="mine was imported, so it has no fit that never saw"):
        comp.train("prior", pseudo="mine")
    alone = comp.train(toy("Ridge"), pseudo="teacher")
    mixed = comp.train(toy("Ridge"), pseudo=comp.blend("teacher", "mine", method="mean"))
    assert "mine was imported, so it is left out" in capsys.readouterr().err
    assert mixed.local_score == pytest.approx(alone.local_score)


def test_a_stack_is_replaced_by_its_runs_at_any_depth_and_that_is_said(comp, capsys):
    stack = comp.train(toy("Ridge"), stack=["teacher", "mine"], name="stack")
    comp.train("prior", pseudo=comp.blend(stack, "teacher", method="mean"))
    said = " ".join(capsys.readouterr().err.split())
    assert "The inputs of stack have seen every fold" in said
    assert "mine was imported, so it is left out" in said


def test_extra_rows_that_repeat_the_test_rows_are_pointed_to_it(comp, capsys):
    comp.train("prior", extra_train=tables().test.with_columns(y=1))
    assert "use --pseudo RUN" in capsys.readouterr().err


def test_soft_labelled_rows_train_and_never_validate(comp):
    with rebuilding(comp._open()) as rebuilder:
        data = rebuilder.of_options({})
        soft = SoftLabels(np.array(data.test_rows), np.ones(200, np.int32), np.full(200, 0.5))
        rows = FoldData(data.fold(0, 0)).training(read_mapped(data.table_folder), soft=soft)
        assert "target" in rows.table.number_roles
        assert rows.weight.tolist() == [1] * 30 + [0.5] * 200
        for validation, table in rows.splits(2):
            assert (validation[:30].any(), validation[30:].any()) == (True, False)
            assert np.array_equal(table.numbers[30:], rows.table.numbers[30:], equal_nan=True)


def test_soft_labels_weigh_each_class_by_its_chance(comp):
    layout = comp._open().problem.dataset.layout
    chances = np.array([0.05, 0.5, 0.1, 0.2, 0.15])
    soft = soft_labels(layout, 0, np.tile(chances, (4000, 1)))
    assert np.allclose(np.bincount(soft.rows, soft.weight), 1)
    assert np.allclose(np.bincount(soft.y, soft.weight) / 4000, chances, atol=0.01)
