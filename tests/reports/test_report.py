"""What `report` says about Runs whose predictions are known."""

import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from generated import competition, run, run_json, tables, toy
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from kagglekit.runs.store import RunStore


def text_of(report, kind):
    (text,) = [finding.text for finding in report.findings if finding.kind == kind]
    return text


def levels(report):
    return {finding.kind: finding.level for finding in report.findings}


def titles(report):
    return re.findall("<h3>(.*?)</h3>", report.html)


def imported(folder, made, oof, kind="binary", name="mine", **settings):
    """A competition and a Run with those out-of-fold predictions."""
    comp = competition(folder, kind, made, quiet=True, **settings)
    test = np.resize(oof, (len(made.test), *oof.shape[1:]))
    return comp, comp.import_predictions(oof, test, name=name, row_order="files")


def with_known_chances(rows=4000):
    made = tables(rows=rows)
    chance = 1 / (1 + np.exp(-made.train["x"].to_numpy()))
    truth = (np.random.default_rng(1).random(rows) < chance).astype(int)
    return replace(made, train=made.train.with_columns(y=truth)), chance, truth


def test_the_threshold_is_the_one_nearest_the_corner(tmp_path):
    made, chance, truth = with_known_chances(500)
    chance = chance.round(2)
    comp, mine = imported(tmp_path, made, chance, metric="logloss")
    imported(tmp_path, made, np.roll(chance, 1), name="rival", metric="logloss")
    report = comp.report(mine)

    def rates(threshold):
        said = chance >= threshold
        return said[truth == 1].mean(), said[truth == 0].mean(), (said == truth).mean()

    best = min(set(chance), key=lambda each: np.hypot(1 - rates(each)[0], rates(each)[1]))
    true, false, right = rates(best)
    assert text_of(report, "threshold").endswith(
        f"is {best:.4g}: true positive rate {true:.1%}, false positive rate {false:.1%}, "
        f"accuracy {right:.1%}."
    )
    for name, given in {"mine": chance, "rival": np.roll(chance, 1)}.items():
        assert f"{name}: AUC {roc_auc_score(truth, given):.5f}" in report.html
    table = report.html.split("At the threshold nearest the corner")[1].split("</table>")[0]
    counts = [(truth == a) & ((chance >= best) == b) for a in (0, 1) for b in (0, 1)]
    assert re.findall(r">(\d+)</td>", table) == [str(each.sum()) for each in counts]
    assert "ahead of the best other Run, rival, which is more than" in text_of(report, "rank")


def test_a_metric_of_order_gets_no_threshold_and_runs_are_set_side_by_side(tmp_path):
    made, chance, _ = with_known_chances(500)
    other = (chance + np.roll(chance, 1) / 5) / 1.2
    comp, mine = imported(tmp_path, made, chance)
    imported(tmp_path, made, chance**3, name="same order")
    rival = imported(tmp_path, made, other, name="rival")[1]
    report = comp.report(mine)
    assert "ROC curves" in titles(report)
    assert not re.search("threshold|Confusion|Calibration|likeliest", report.html)
    expected = spearmanr(chance, other).statistic
    assert text_of(report, "correlation").endswith(f"those of rival: {expected:.3f}.")
    both = np.array([mine.fold_scores, rival.fold_scores])
    places = re.findall(r'"c0" style="left:([\d.]+)%', report.html)
    assert np.allclose(
        np.array(places, float), 100 * (both[0] - both.min()) / np.ptp(both), atol=0.1
    )


@pytest.mark.parametrize(("power", "level"), [(1, "clear"), (2.5, "check")])
def test_calibration_is_doubted_only_when_it_is_off(tmp_path, power, level):
    made, chance, _ = with_known_chances()
    said = chance**power / (chance**power + (1 - chance) ** power)
    comp, mine = imported(tmp_path, made, said, metric="logloss")
    found = levels(comp.report(mine))
    assert found["calibration"] == level
    assert "odd-fold" not in found


def test_a_run_that_is_worse_than_prior_raises_the_alarm(tmp_path):
    made, chance, _ = with_known_chances(500)
    comp, mine = imported(tmp_path, made, 1 - chance, metric="logloss")
    first = comp.report(mine).findings[0]
    assert (first.level, first.kind) == ("alarm", "score")


def test_bias_a_bad_fold_and_costly_rows_and_levels_are_found(tmp_path):
    made = tables("regression", 1000)
    truth, noise = made.train["y"].to_numpy(), np.random.default_rng(1).normal(0, 0.5, 1000)
    red = (made.train["colour"] == "red").to_numpy()
    comp, mine = imported(tmp_path, made, truth + noise * (1 + 3 * red) - 0.5, "regression")
    report = comp.report(mine)
    assert "too low" in text_of(report, "bias")
    assert "where colour is red" in text_of(report, "costly-level")
    assert {"Residuals", "What the predictions follow"} <= set(titles(report))

    fold = comp.folds()["fold"].to_numpy()
    spoilt = truth + noise * np.where(fold == fold.max(), 2, 1)
    assert "Fold 5" in text_of(
        comp.report(imported(tmp_path, made, spoilt, "regression")[1]), "odd-fold"
    )

    spoilt = truth + noise + 30 * (np.arange(1000) == 123)
    report = comp.report(imported(tmp_path, made, spoilt, "regression")[1])
    assert levels(report)["costly-rows"] == "check"
    assert re.search(r"<td>(.*?)</td>", report.html.split("rows that cost most")[1])[1] == "0123"


@pytest.mark.parametrize(
    ("metric", "guess", "picture"),
    [
        ("accuracy", "1", "Confusion matrix"),
        ("f1-macro", "1", "Calibration"),
        ("map@3", "1 2 3", "Where the true class stands"),
        ("qwk", "1", "The classes that cost most"),
        ("rmsle", "1", "Residuals"),
        ("mae", "1", "Residuals"),
        ("mape", "1", "Residuals"),
    ],
)
def test_every_form_of_target_gets_both_pages(tmp_path, metric, guess, picture):
    made = tables("regression")
    train = made.train.with_columns(pl.col("y").round().clip(6, 10).cast(int) - 5).drop("z")
    sample = made.sample.with_columns(y=pl.lit(guess))
    made = replace(made, train=train, test=made.test.drop("z"), sample=sample)
    comp = competition(tmp_path, "regression", made, metric=metric, quiet=True)
    assert picture in titles(comp.report(comp.train(toy("Ridge"))))
    assert "y" in titles(comp.explore())


def test_the_commonest_mistake_and_many_classes(tmp_path):
    names = [f"c{each:02}" for each in range(30)]
    made, truth = tables(rows=900), np.arange(900) % 30
    sample = made.sample.select("id", *(pl.lit(0.1).alias(name) for name in names))
    made = replace(made, train=made.train.with_columns(y=np.array(names)[truth]), sample=sample)
    said = (np.eye(30)[np.where(truth == 29, 4, truth)] + 0.01) / 1.3
    comp = competition(tmp_path, "multiclass", made, quiet=True)
    mine = comp.import_predictions(said, said[:450], row_order="files", classes=names)
    report = comp.report(mine)
    assert text_of(report, "confusion").endswith("takes y = c29 for c04, in 30 rows.")
    assert text_of(report, "costly-classes").startswith("y = c29 costs most")
    assert "(11 others)" in report.html


def test_several_targets_and_a_run_on_some_folds(tmp_path):
    made = tables("several", 4000)
    made = replace(made, train=made.train.with_columns(pl.col("w").shuffle(0)))
    comp = competition(tmp_path, "several", made, quiet=True, folds=40)
    partial = comp.train(toy("Ridge"), params={"fits": 2})
    report = comp.report(partial)
    assert "2 targets is w" in text_of(report, "weakest-target")
    assert titles(report).count("ROC curves") == 2
    assert f"{partial.covered} of 40" in report.html


def test_a_blend_shows_its_members_and_public_scores(tmp_path):
    comp = competition(tmp_path, "regression", quiet=True)
    good, poor = comp.train("lightgbm", name="good"), comp.train("prior", name="poor")
    blend, store = comp.blend(good, poor, method="mean"), RunStore(tmp_path / "ws" / "toy")
    for each, score in ((good, 3.0), (poor, 2.0), (blend, blend.local_score + 0.25)):
        store.update(each, public_score=score)
    report = comp.report(blend)
    wanted = {"Blend weights", "Feature importance", "Learning curves", "Submitted Runs"}
    wanted |= {"Make it again", "Parameters", "Features"}
    assert comp.show(blend).command in report.html
    assert wanted <= set(titles(report))
    assert "good (0.500)" in text_of(report, "weights")
    assert text_of(report, "importance").startswith("It leans most on x")
    assert "0.25000 worse" in text_of(report, "public")
    assert levels(report)["agreement"] == "check"


def test_the_command_needs_no_data_files_and_a_notebook_gets_the_page(tmp_path):
    made, chance, _ = with_known_chances(300)
    comp, mine = imported(tmp_path, made, chance)
    shown = comp.report(mine)._repr_mimebundle_(include=None, exclude=None)
    assert shown["text/html"].startswith('<iframe sandbox srcdoc="')
    assert shown["text/html"].count("<") == 2
    (tmp_path / "data").rename(tmp_path / "gone")
    where = ["--workspace", tmp_path / "ws"]
    result = run_json("report", "toy", "mine", *where)
    assert result["file"] == str(tmp_path / "ws" / "toy" / "reports" / f"{mine.id}.html")
    assert "Did you mean mine?" in run("report", "toy", "mien", *where, code=1).stderr
