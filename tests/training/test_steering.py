"""`--drop`, `--keep`, `features`, `show --importance`, and each fold's score as it ends."""

import re
import shlex
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from generated import competition, run, run_json, tables, toy
from hypothesis import given
from hypothesis import strategies as st

from kagglekit import DataError
from kagglekit.features.selection import Selection
from kagglekit.wording import number

pytestmark = pytest.mark.usefixtures("one_core")


def own(rows):
    return {"gap": rows["x"] - rows["z"] / 2, "red[1]": (rows["colour"] == "red") * 1.0}


def shop_mean(rows, train, y):
    return {"by shop": rows["shop"].map(y.groupby(train["shop"].values).mean())}


def with_notes(made):
    random, words = np.random.default_rng(0), [f"word{at}" for at in range(50)]

    def noted(rows):
        moods = np.where(rows["x"] > 0, "good", "poor")
        return rows.with_columns(
            note=pl.Series([" ".join([mood, *random.choice(words, 6)]) for mood in moods])
        )

    return replace(made, train=noted(made.train), test=noted(made.test))


@pytest.fixture(scope="module")
def made(tmp_path_factory, one_core):
    folder = tmp_path_factory.mktemp("steering")
    comp = competition(folder, made=with_notes(tables()), folds=2, quiet=True)
    choices = {"keep": ["gap", "red[1]", "by shop", "colour"], "features": [own, shop_mean]}
    comp.train(toy("Ridge"), drop=["x", "shop"], refit=True, name="kept", **choices)
    comp.train(toy("ReadsText"), name="text")
    return comp, folder


def test_own_functions_see_dropped_columns_and_the_automatic_features_do_not(made):
    everything = made[0].features(features=own).columns
    assert {"shop", "shop: count", "shop: target mean", "note", "gap"} <= set(everything)
    left = made[0].features(features=[own, shop_mean], drop=["shop", "x", "note*"]).columns
    assert {"gap", "by shop", "z"} <= set(left)
    assert [name for name in left if re.search("^shop|^x|note", name)] == []
    fewer = made[0].features(features=own, drop=["shop: count", "*: target mean"]).columns
    assert set(fewer) == {each for each in everything if "target mean" not in each} - {
        "shop: count"
    }


def test_a_selection_is_part_of_the_recipe_and_of_predictions(made):
    comp, folder = made
    kept = comp.show("kept")
    assert {each.name for each in kept.features} == {"gap", "red[1]", "by shop", "colour"}
    assert comp.train(like="kept").id == kept.run.id
    predicted = comp.predict("kept", folder / "data/test.csv")
    assert predicted.write_csv() == comp.submit(run="kept").file.read_text()


def test_the_command_spells_selections_families_stacks_and_pseudo_labels(made):
    options = {"features": "arithmetic", "stack": "kept", "pseudo": "kept", "drop": "note*"}
    made[0].train(toy("Ridge"), keep=["x*", "z"], name="stack", **options)
    shown = made[0].show("stack")
    assert [each.name for each in shown.inputs["stack"] + shown.inputs["pseudo"]] == ["kept"] * 2
    assert run_json(*shlex.split(shown.command)[1:])[0]["run"] == shown.run.id
    losses = made[0].show("stack", True).importance.losses
    assert losses["by shop"], "a column that only the stacked Run sees"
    assert not [name for name in losses if "stacked" in name]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drop": "colur"}, "--drop 'colur' fits no column of this Run. Did you mean colour"),
        ({"keep": "x", "drop": "x"}, "leave no column"),
        ({"drop": 3}, "takes a column's name"),
        ({"fold": 0}, "from 1 to 2: one more than in the file"),
        ({"run": "kept", "drop": "z"}, "are settled"),
    ],
)
def test_slips_are_refused(made, options, message):
    with pytest.raises(DataError, match=message):
        made[0].features(**options)


def test_features_writes_what_the_fit_saw(made):
    comp, folder = made
    where = ["--workspace", folder / "ws", "--out", folder / "fold.csv"]
    result = run("features", "toy", "kept", "--fold", 2, *where)
    assert "400 rows" in result.stdout
    assert "fold 2/2, which is 1 in the file" in result.stderr
    table = pl.read_csv(folder / "fold.csv", schema_overrides={"id": pl.String}).sort("id")
    train, scored = tables().train, comp.folds()["fold"] == 1
    assert table.columns == ["id", "use", "y", "gap", "red[1]", "by shop", "colour"]
    assert table["use"].to_list() == np.where(scored, "scored", "training").tolist()
    assert table["y", "colour"].equals(train["y", "colour"])
    assert np.allclose(table["gap"], train["x"] - train["z"] / 2, atol=1e-6)
    for seen, known, rows in (
        (table.filter(scored), train.filter(~scored), train.filter(scored)),
        (comp.features("kept", test=True), train, tables().test),
    ):
        means = dict(known.group_by("shop").agg(pl.col("y").mean()).rows())
        expected = [means.get(shop, np.nan) for shop in rows["shop"]]
        assert np.allclose(seen["by shop"].to_numpy(), expected, equal_nan=True)


def test_importance_finds_the_columns_that_a_model_or_a_blend_uses(made):
    comp = made[0]
    text = comp.show("text", importance=True).importance
    assert {name for name, loss in text.losses.items() if loss} == {"note"}
    assert text.losses["note"] == pytest.approx(comp.run("text").local_score - 0.5, abs=0.04)
    both = comp.show(comp.blend("kept", "text", method="mean"), importance=True).importance
    assert set(list(both.losses)[:2]) == {"note", "gap"}
    assert both.losses["colour"] == 0


@pytest.mark.parametrize("metric", ["auc", "f1"])
def test_each_folds_score_is_told_beside_the_best_runs(tmp_path, metric):
    sample = tables().sample.with_columns(y=0)
    comp = competition(tmp_path, made=replace(tables(), sample=sample), folds=2, metric=metric)
    best = comp.train(toy("Ridge"), name="good")
    words = ["train", "toy", "--model", toy("Ridge"), "--keep", "z", "--workspace", tmp_path / "ws"]
    told = sorted(
        re.findall(r"fold \d/2: \w+ (\S+), (\S+) behind good \((\S+)\)", run(*words).stderr)
    )
    assert len(told) == 2
    for own_score, gap, theirs in told:
        assert float(theirs) - float(own_score) == pytest.approx(float(gap), abs=2e-5)
    if metric == "auc":
        poor = comp.leaderboard().standings[1].run
        pairs = zip(poor.fold_scores, best.fold_scores, strict=True)
        assert [(a, c) for a, _, c in told] == sorted((number(a), number(b)) for a, b in pairs)


@given(st.lists(st.text("ab*?[]", min_size=1), min_size=1, unique=True))
def test_a_columns_own_name_means_that_column_alone(names):
    assert Selection(drop=(names[0],)).hidden(names) == {names[0]}
    assert Selection(keep=(names[0],)).hidden(names) == set(names[1:])


@pytest.mark.parametrize("name", ["a: count", "a's digit of 1: count", "(a - b) * c"])
def test_a_column_that_a_search_did_not_make_only_gets_a_warning(name):
    assert Selection(drop=(name,)).remarks(["a"]) == [
        f"--drop {name!r} fits no column of this Run."
    ]


def test_brackets_in_a_pattern_stand_for_themselves():
    assert Selection(drop=("a[1]*",)).hidden(["a[1]", "a[1]: count", "a1"]) == {
        "a[1]",
        "a[1]: count",
    }
