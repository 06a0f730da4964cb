"""`show` opens any Run, and its command makes that Run again."""

import shlex
import shutil
from pathlib import Path

import pytest
from generated import competition, run, run_json, tables, toy
from hypothesis import given
from hypothesis import strategies as st

import kagglekit
from kagglekit.cli.params import read_params
from kagglekit.training.inspection.commands import _option_words

OWN = """import os, pathlib
pathlib.Path(os.environ["OWN_RAN"]).touch()

def gap(rows):
    return {"gap": rows["x"] - rows["z"] / 2}
"""


@pytest.fixture(scope="module")
def made(tmp_path_factory, one_core):
    """A Run with own features and extra rows, whose original files are gone; and a blend."""
    folder = tmp_path_factory.mktemp("show")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OWN_RAN", str(folder / "ran"))
        (script := folder / "own.py").write_text(OWN)
        tables(seed=1).train.write_csv(extra := folder / "extra.csv")
        comp = competition(folder, folds=2, quiet=True)
        options = {"features": f"{script}:gap", "extra_train": extra, "extra_weight": 0.5}
        comp.train("lightgbm", params={"num_leaves": 5}, seed=3, name="trees", **options)
        comp.train(toy("Noisy"), name="noisy", features=lambda rows: {"x2": rows["x"] ** 2})
        comp.blend("trees", "noisy", method="mean", name="both")
        for file in (script, extra, folder / "ran"):
            file.unlink()
        yield comp, folder


def test_it_gives_resolved_parameters_and_named_features(made):
    shown = run_json("show", "toy", "trees", "--workspace", made[1] / "ws")
    assert shown["given_params"] == {"num_leaves": 5}
    assert (shown["params"]["num_leaves"], shown["params"]["objective"]) == (5, "binary")
    assert "num_iterations" in shown["params"] | shown["params_by_fit"]
    sources = {each["name"]: each["source"] for each in shown["features"]}
    assert (sources["gap"], sources["x"], sources["shop: count"]) == ("gap", "data", "counts")
    assert sum(each["importance"] for each in shown["features"]) == pytest.approx(1)
    assert [each["what"] for each in shown["files"]] == ["features: gap", "extra rows"]
    assert all(Path(each["path"]).is_file() for each in shown["files"])


@pytest.mark.parametrize("name", ["trees", "noisy", "both"])
def test_the_command_makes_the_same_run_without_the_original_files(made, name):
    comp, _ = made
    again = run_json(*shlex.split(comp.show(name).command)[1:])
    assert (again if name == "both" else again[0])["run"] == comp.run(name).id


def test_like_needs_none_of_the_original_files(made):
    assert made[0].train(like="trees").id == made[0].run("trees").id


def test_it_runs_none_of_the_runs_code(made, monkeypatch):
    def refuse(code):
        raise AssertionError(f"{code.name} was loaded")

    monkeypatch.setattr("kagglekit.user_code.Code.load", refuse)
    assert "--like" in made[0].show("noisy").command
    assert "own.py:gap" in made[0].show("trees").command
    assert made[0].show("both").features


def test_a_model_without_importance_still_names_its_columns_and_keeps_its_log(made):
    shown = made[0].show("noisy")
    assert {"x", "colour", "x2"} <= {each.name for each in shown.features}
    assert {each.importance for each in shown.features} == {None}
    assert shown.params["penalty"] == 1
    assert ["from C" in text for text in shown.log.values()] == [True, True]


def test_a_blend_names_its_members(made):
    printed = run("show", "toy", "both", "--workspace", made[1] / "ws").stdout
    assert all(made[0].run(name).title in printed for name in ("trees", "noisy"))


@pytest.mark.parametrize("archive", ["format-1-wider", "format-2"])
def test_every_kind_of_released_run_opens(tmp_path, archive):
    shutil.unpack_archive(Path(__file__).parents[1] / f"workspaces/{archive}.zip", tmp_path)
    for name in ("tables", "time", "own"):
        comp = kagglekit.Competition(name, workspace=tmp_path)
        for folder in tmp_path.glob(f"{name}/runs/*"):
            shown = comp.show(folder.name)
            assert (shown.command is None) == (shown.run.kind == "import")
            assert list(shown.lines())
        assert "x" in [each.name for each in comp.show("trees").features]


WORDS = st.sampled_from(["true", "None", "none", "NaN", "Infinity", "1e3", " a", "gbdt"])
VALUES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | WORDS


@given(VALUES | st.lists(VALUES, max_size=3))
def test_any_parameter_is_read_back_as_it_was(value):
    _, pair = _option_words("params", {"key": value})
    assert repr(read_params([pair], [])) == repr({"key": value})
