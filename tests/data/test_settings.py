import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kagglekit import DataError
from kagglekit.data.settings import Settings, changes, load_settings, save_settings

names = st.text(min_size=1, max_size=8)
any_settings = st.builds(
    Settings,
    data=st.none() | names,
    target=st.lists(names, max_size=2).map(tuple),
    folds=st.none() | st.integers(2, 10),
    test_size=st.none() | st.floats(0.01, 0.99),
    split_seed=st.none() | st.integers(0, 3),
    types=st.dictionaries(names, st.sampled_from(["number", "text"]), max_size=2),
)


@given(any_settings, any_settings)
def test_whatever_is_saved_over_a_file_comes_back(tmp_path_factory, first, second):
    path = tmp_path_factory.mktemp("settings") / "competition.toml"
    for settings in (first, second):
        save_settings(path, settings)
        assert load_settings(path) == settings


def test_saving_keeps_comments_and_puts_no_setting_among_the_types(tmp_path):
    path = tmp_path / "competition.toml"
    path.write_text('# mine\nmetric = "auc" # see forum\n[types]\nzip = "text"\n', encoding="utf-8")
    settings = replace(load_settings(path), metric="f1", folds=3)
    save_settings(path, settings)
    assert load_settings(path) == settings
    assert '# mine\nmetric = "f1" # see forum' in path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('metrc = "auc"', "Did you mean metric"),
        ('folds = "5"', "folds must be a whole number"),
        ("folds = 1", "from 2"),
        ("test_size = 20", "between 0 and 1"),
        ('split = "group"', "one of plain"),
        ("drop = [1]", "list of names"),
        ('types = { a = "string" }', "number, category"),
        ("metric = auc", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, line, cause):
    (tmp_path / "c.toml").write_text(line, encoding="utf-8")
    with pytest.raises(DataError, match=rf"c\.toml.*{cause}"):
        load_settings(tmp_path / "c.toml")


def test_a_change_drops_only_the_decisions_that_it_outdates():
    old = Settings(metric="auc", target=("a",), positive="x", folds=5, split="stratified")
    assert old.updated(Settings(target=("a",), split_seed=0)) == replace(old, split_seed=0)
    assert old.updated(Settings(target=("b",))) == Settings(metric="auc", target=("b",), folds=5)
    own = old.updated(Settings(fold_file="f.csv"))
    assert (own.folds, own.split, own.updated(Settings(folds=3)).fold_file) == (None, None, None)
    assert changes(old, replace(old, metric="f1", id="id")) == ["metric was auc and is now f1."]


def test_settings_load_no_numeric_library():
    code = "import sys, kagglekit.data.settings; print({'polars', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
