"""Repeated options, early interrupts and narrow encodings."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from generated import run, run_json, tables, toy, write
from typer.main import get_command

from kagglekit import DataError
from kagglekit.cli.commands import app
from kagglekit.cli.params import read_params


def test_no_option_takes_a_second_value_in_place_of_the_first():
    checked = set()
    for name, command in get_command(app).commands.items():
        for option in command.params:
            first = option.opts[0]
            if first in checked or not first.startswith("--") or option.multiple:
                continue
            if option.secondary_opts:
                twice = [first, *option.secondary_opts]
            elif option.is_flag:
                continue
            else:
                twice = [first, "2", f"{first}=3"]
            assert "is given 2 times" in run(name, *twice, code=2).stderr, (name, first)
            checked.add(first)
    assert {"--data", "--model", "--upload", "--out", "--seed"} < checked


def test_a_repeated_switch_is_harmless():
    assert run("list", "--json", "--json").stdout == run("list", "--json").stdout


def test_parameter_files_combine_unless_they_disagree(tmp_path):
    files = [tmp_path / name for name in "abc"]
    for file, text in zip(files, ["x = 1\ny = 2", "y = 2\nz = 3", "x = 9"], strict=True):
        file.write_text(text)
    assert read_params(["z=4", "z=4"], files[:2]) == {"x": 1, "y": 2, "z": 4}
    with pytest.raises(DataError, match="--params sets x to both 1 and 9"):
        read_params([], files)
    with pytest.raises(DataError, match="--param sets z to both 4 and 5"):
        read_params(["z=4", "z = 5"], [])


INTERRUPT_AT_IMPORT = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
def interrupt(event, arguments):
    if event == "import" and arguments[0] == {module!r}:
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise {raised}
sys.addaudithook(interrupt)
from kagglekit.cli import main
main()
"""


@pytest.mark.parametrize("raised", ["KeyboardInterrupt", "ImportError"])
@pytest.mark.parametrize("module", ["typer", "numpy"])
def test_ctrl_c_while_loading_prints_no_traceback(tmp_path, module, raised):
    code = INTERRUPT_AT_IMPORT.format(module=module, raised=raised)
    command = [sys.executable, "-c", code, "train", "iris"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 130
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_redirected_output_takes_any_text(tmp_path, encoding):
    done = subprocess.run(
        [sys.executable, "-m", "kagglekit", "new", "model", "mine", "--out", "大"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": encoding},
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
    assert rb"\u5927" in done.stdout


@pytest.fixture
def where(tmp_path):
    data = write(tmp_path / "data", tables())
    return ["toy", "--data", data, "--metric", "auc", "--folds", 2, "--workspace", tmp_path / "ws"]


def test_every_extra_file_is_trained_on(tmp_path, where):
    extra = tables(seed=1).train
    for name, rows in {"a": extra[:150], "b": extra[150:], "both": extra}.items():
        rows.write_csv(tmp_path / f"{name}.csv")

    def score(*names):
        files = [f"--extra-train={tmp_path / name}.csv" for name in names]
        return run_json("train", *where, "--model", toy("Ridge"), *files)[0]["local_score"]

    assert score("a", "b") == score("both") != score("b")


def test_like_keeps_what_is_not_given_and_changes_what_is(where):
    def trained(*words):
        return run_json("train", *where, *words)[0]["run"]

    recipe = ["--model", toy("Ridge"), "--param", "noise=0.1", "--seeds", 2]
    first = trained(*recipe, "--seed", 3, "--refit")
    assert trained("--like", first) == first
    assert trained("--like", first, "--seed", 0, "--no-refit") == trained(*recipe) != first


def test_a_tilde_that_the_shell_left_means_the_home_folder(tmp_path, where, monkeypatch):
    monkeypatch.chdir(tmp_path)
    home = Path.home().resolve()
    for command in ("folds", "features"):
        assert run_json(command, *where, "--out=~/out.csv")["file"] == str(home / "out.csv")
    run("new", "model", "mine", "--out=~")
    assert (home / "kagglekit-mine").is_dir()
