import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path


def test_the_wheel_runs_the_demo_from_any_folder(tmp_path):
    def python(*words, **more):
        done = subprocess.run(
            [sys.executable, *map(str, words)], capture_output=True, text=True, **more
        )
        assert done.returncode == 0, done.stderr
        return done

    python("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=Path(__file__).parents[2])
    [wheel], site = tmp_path.glob("*.whl"), tmp_path / "site"
    zipfile.ZipFile(wheel).extractall(site)
    assert all(each.name.startswith("kagglekit") for each in site.iterdir())
    assert (site / "kagglekit/py.typed").exists()

    (elsewhere := tmp_path / "a folder, é").mkdir()
    paths = os.pathsep.join([str(site), os.environ["PYTHONPATH"]])
    there = {"cwd": elsewhere, "env": os.environ | {"PYTHONPATH": paths}}
    assert str(site) in python("-c", "import kagglekit; print(kagglekit.__file__)", **there).stdout
    demo = python(
        "-m", "kagglekit", "submit", "sf-crime", "--model", "mlp", "--demo", "--json", **there
    )
    result = json.loads(demo.stdout)
    assert result["local_score"] < result["baseline"] - 0.1
    assert "tensorflow" not in demo.stderr.lower()
    python("-m", "kagglekit", "report", "sf-crime", "best", "--demo", **there)
