"""A scaffolded package builds, installs beside kagglekit, passes its tests and submits."""

import json
import os
import subprocess
import sys

import pytest
from generated import run, run_json

from kagglekit import KagglekitError, new_package


def python(*words, folder, site=None):
    paths = filter(None, [site and str(site), os.environ.get("PYTHONPATH")])
    done = subprocess.run(
        [sys.executable, "-m", *map(str, words)],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_new_model_and_a_new_competition_work_together_untouched(tmp_path):
    site = tmp_path / "site"
    model = run_json("new", "model", "my-centres", "--out", tmp_path)["folder"]
    competition = run_json("new", "competition", "2-flats", "--out", tmp_path)["folder"]
    feature = run_json("new", "feature", "ranks", "--out", tmp_path)["folder"]
    offline = ["--no-index", "--no-build-isolation", "--no-deps", "--target", site]
    python("pip", "install", *offline, model, feature, competition, folder=tmp_path)

    for package in (model, feature, competition):
        assert " passed" in python("pytest", "-p", "no:cacheprovider", folder=package)

    submit = [
        "submit",
        "2-flats",
        "--demo",
        "--model",
        "my-centres",
        "--features",
        "ranks",
        "--json",
    ]
    result = json.loads(python("kagglekit", *submit, folder=tmp_path, site=site))
    assert result["metric"] == "auc"
    assert result["local_score"] > 0.8
    assert (tmp_path / result["file"]).read_text(encoding="utf-8").startswith("id,sold\n")


@pytest.mark.parametrize("name", ["model", "none", "3d", "My Net", "a_b", "range", "exception"])
@pytest.mark.parametrize("kind", ["model", "feature", "competition"])
def test_awkward_names_give_a_class_that_shadows_nothing(tmp_path, kind, name):
    [source] = new_package(kind, name, tmp_path).glob("*/__init__.py")
    found = {"__name__": "scaffolded"}
    exec(source.read_text(encoding="utf-8"), found)
    [made] = [each for each in found.values() if getattr(each, "__module__", "") == "scaffolded"]
    assert found[made.__base__.__name__] is made.__base__


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("../up", "can't name a package"),
        ('a"b', "can't name a package"),
        ("", "can't name a package"),
        ("LightGBM", "taken by kagglekit"),
        ("sklearn", "taken by kagglekit"),
        ("sf_crime", "taken by kagglekit"),
    ],
)
def test_a_name_that_would_not_work_is_refused(tmp_path, name, cause):
    with pytest.raises(KagglekitError, match=cause):
        new_package("model", name, tmp_path)
    assert not list(tmp_path.iterdir())


def test_an_existing_folder_is_kept(tmp_path):
    readme = new_package("model", "mine", tmp_path) / "README.md"
    readme.write_text("edited", encoding="utf-8")
    assert "exists already" in run("new", "model", "mine", "--out", tmp_path, code=1).output
    assert readme.read_text(encoding="utf-8") == "edited"
