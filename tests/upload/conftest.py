import shutil

import pytest
from generated import competition, tables, toy
from stand_in import zipped

from kagglekit.uploads import sending as upload


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    toys = competition(folder)
    toys.train(toy("Ridge"), name="good")
    toys.train(toy("Ridge"), name="other", params={"noise": 0.02})
    return folder / "ws"


@pytest.fixture
def empty(kaggle, tmp_path, monkeypatch):
    """An empty workspace, and a Kaggle that hosts `toy`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("KAGGLEKIT_WORKSPACE", raising=False)
    monkeypatch.setattr(upload, "LOOKS", (0, 0))
    made = tables()
    kaggle.archive = zipped(
        {
            "train.csv.zip": zipped({"train.csv": made.train.write_csv()}),
            "test.csv": made.test.write_csv(),
            "sample_submission.csv": made.sample.write_csv(),
        }
    )
    kaggle.board = [0.99, 0.97, 0.8, 0.78, 0.7, 0.6, 0.5]
    return tmp_path / ".kagglekit" / "toy"


@pytest.fixture
def home(empty, trained):
    """The same, with the Runs `good` and `other`."""
    shutil.copytree(trained, empty.parent)
    return empty
