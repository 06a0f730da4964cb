"""Folds out, predictions in, and stored Runs on new rows."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from generated import METRICS, competition, tables, toy
from sklearn.model_selection import StratifiedKFold

from kagglekit import Competition, DataError, Tables


@pytest.fixture(scope="module")
def three_classes(tmp_path_factory):
    made = tables("multiclass")
    made = replace(made, test=made.test.reverse())
    toy_data = competition(tmp_path_factory.mktemp("three"), "multiclass", made)
    run = toy_data.train(toy("Ridge"))
    return toy_data, run, toy_data.predictions(run), toy_data.predictions(run, "test")


def test_the_folds_are_those_of_a_kagglers_notebook(tmp_path):
    labels, folds = tables().train["y"].to_numpy(), competition(tmp_path).folds()["fold"]
    for fold, (_, rows) in enumerate(
        StratifiedKFold(5, shuffle=True, random_state=42).split(labels, labels)
    ):
        assert (folds == fold).arg_true().to_list() == rows.tolist()


@pytest.mark.parametrize("kind", METRICS)
def test_predictions_come_back_by_id_and_name(tmp_path, kind):
    toy_data = competition(tmp_path, kind)
    run = toy_data.train(toy("Ridge"))
    parts = [toy_data.predictions(run, part) for part in ("oof", "test")]
    imported = toy_data.import_predictions(*(each.reverse()[:, ::-1].to_pandas() for each in parts))
    assert imported.local_score == pytest.approx(run.local_score, abs=1e-5)
    files = [pl.read_csv(toy_data.submit(run=each).file).to_numpy() for each in (run, imported)]
    assert files[0] == pytest.approx(files[1], abs=1e-3)
    assert "imported" in "".join(
        each.cells()["Details"] for each in toy_data.leaderboard().standings
    )


def test_arrays_need_their_row_and_class_order(three_classes):
    toy_data, run, oof, test = three_classes
    order = ["mid", "low", "high"]
    arrays = oof[order].to_numpy(), test[order].reverse().to_numpy()
    with pytest.raises(DataError, match="--row-order"):
        toy_data.import_predictions(*arrays, classes=order)
    with pytest.raises(DataError, match="--classes"):
        toy_data.import_predictions(*arrays, row_order="files")
    imported = toy_data.import_predictions(*arrays, row_order="files", classes=order)
    assert imported.local_score == pytest.approx(run.local_score, abs=1e-4)
    assert toy_data.predictions(imported, "test")["low"].to_numpy() == pytest.approx(
        test["low"].to_numpy(), abs=1e-4
    )


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda oof: oof[1:], "lack 1 rows"),
        (lambda oof: pl.concat([oof, oof[:1]]), "repeat ids"),
        (lambda oof: oof.with_columns(pl.col("id").cast(int)), "unknown ids"),
        (lambda oof: oof.drop("id"), "no id column"),
        (lambda oof: oof.drop("low"), "probabilities for each"),
        (lambda oof: oof.with_columns(pl.col("low").log()), "not probabilities"),
    ],
)
def test_faulty_imports_name_their_cause(three_classes, spoil, cause):
    toy_data, _, oof, test = three_classes
    with pytest.raises(DataError, match=cause):
        toy_data.import_predictions(spoil(oof), test)


def test_a_leaked_import_is_flagged_and_never_best(three_classes):
    toy_data, run, oof, test = three_classes
    labels = tables("multiclass").train["y"]
    leaked = oof.with_columns(
        (0.03 + 0.9 * (labels == each)).alias(each) for each in oof.columns[1:]
    )
    imported = toy_data.import_predictions(leaked, test)
    assert "too good to be true" in imported.notes[0]
    toy_data.blend(imported, run)
    assert toy_data.run("best").local_score == pytest.approx(run.local_score, abs=1e-3)
    with pytest.raises(DataError, match="no model"):
        toy_data.predict(imported, tables("multiclass").test)


def test_ids_in_the_folds_file_are_no_formulas_and_still_match(tmp_path):
    made = tables()
    parts = (made.train, made.test, made.sample)
    made = Tables(*(each.with_columns(id="=1+" + pl.col("id")) for each in parts))
    toy_data = competition(tmp_path, made=made)
    toy_data.folds(tmp_path / "folds.csv")
    folds = pl.read_csv(tmp_path / "folds.csv")
    assert folds["id"][0] == "'=1+0000"
    oof = folds.select("id", y=pl.lit(made.train["x"]).rank() / 400)
    assert toy_data.import_predictions(oof, made.sample).local_score > 0.7
    assert (
        competition(tmp_path, made=made, fold_file=tmp_path / "folds.csv")
        .folds()["fold"]
        .equals(folds["fold"])
    )


@pytest.mark.parametrize("kind", METRICS)
def test_predict_reproduces_the_submission_with_all_options(tmp_path, kind):
    toy_data = competition(tmp_path, kind)
    submission = toy_data.submit(
        toy("Ridge"),
        seeds=2,
        refit=kind == "binary",
        features=lambda rows: {"xx": rows["x"] ** 2},
        extra_train=tables(kind, seed=1).train,
        extra_weight=0.5,
    )
    toy_data.predict(submission.run, tmp_path / "data/test.csv", tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_bytes() == submission.file.read_bytes()


def test_new_rows_are_read_by_name_and_unseen_categories_pass(three_classes):
    toy_data, run, _, test = three_classes
    rows = tables("multiclass").test[:3].with_columns(id=pl.Series(["a", "b", "c"]))
    unseen = rows[:1].with_columns(id=pl.lit("d"), colour=pl.lit("mauve"))
    answers = toy_data.predict(run, pl.concat([rows, unseen])[:, ::-1])
    assert answers["id"].to_list() == ["a", "b", "c", "d"]
    assert answers["low"][:3].to_numpy() == pytest.approx(test["low"][:3].to_numpy(), abs=0.05)
    assert np.isfinite(answers["low"][3])
    with pytest.raises(DataError, match="colour"):
        toy_data.predict(run, rows.drop("colour"))


def test_extra_rows_may_hold_fractions_where_train_has_whole_numbers(tmp_path, capsys):
    made = tables()
    whole = [each.with_columns(pl.col("z").round().cast(int)) for each in (made.train, made.test)]
    toy_data = competition(tmp_path, made=Tables(*whole, made.sample))
    extra = pl.concat([whole[0], tables(seed=1).train], how="vertical_relaxed")
    sent = toy_data.submit(toy("Ridge"), extra_train=extra)
    assert "400 extra rows left out for repeating" in capsys.readouterr().err
    rows = pl.concat([whole[1], made.test[:1]], how="vertical_relaxed")
    assert toy_data.predict(sent.run, rows)["y"][:-1].to_list() == pytest.approx(
        pl.read_csv(sent.file)["y"].to_list(), abs=1e-5
    )


def test_ordered_classes_come_back_on_their_own_scale_past_both_ends(tmp_path):
    made = tables("regression")
    train = made.train.with_columns(pl.col("y").round().clip(7, 9).cast(int) ** 2)
    made = Tables(train, made.test, made.sample.with_columns(y=64))
    toy_data = competition(tmp_path, made=made, metric="qwk")
    run = toy_data.train(toy("Ridge"))
    oof = toy_data.predictions(run)
    assert oof["y"].min() < 49 < 81 < oof["y"].max()
    back = toy_data.import_predictions(oof, toy_data.predictions(run, "test"))
    assert back.local_score == pytest.approx(run.local_score)


@pytest.mark.parametrize("names", [["train.csv"], ["sales.2023", "sales.2024"]])
def test_no_given_frame_takes_the_place_of_another(tmp_path, names):
    made = tables()
    made = replace(made, others=dict.fromkeys(names, made.train.head(100)))
    with pytest.raises(DataError, match=f"side table {names[-1]}"):
        Competition("toy", made, workspace=tmp_path, metric="auc").folds()
