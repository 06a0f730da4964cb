import os
import runpy
import socket
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from stand_in import KEY, USER, StandIn

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


def pytest_configure(config):
    """Cut every test, and every process it starts, off from Kaggle and the user's credentials."""
    patch, home, dead_end = pytest.MonkeyPatch(), tempfile.TemporaryDirectory(), socket.socket()
    for cleanup in (patch.undo, home.cleanup, dead_end.close):
        config.add_cleanup(cleanup)
    dead_end.bind(("127.0.0.1", 0))  # Ours, and never listening.
    for name in list(os.environ):
        if name.startswith("KAGGLE_") or name.lower().endswith("_proxy"):
            patch.delenv(name)
    # Font lists and browsers stay where they are.
    patch.setenv("XDG_CACHE_HOME", os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")))
    for name in ("HOME", "USERPROFILE", "XDG_CONFIG_HOME"):
        patch.setenv(name, home.name)
    # No test may find the real text model, in a cache or on the hub.
    patch.setenv("HF_HUB_CACHE", home.name)
    patch.setenv("HF_HUB_OFFLINE", "1")
    patch.delenv("KAGGLEKIT_TEXT_MODEL", raising=False)
    # The client has no setting for its address but this one, which a proxy then redirects.
    patch.setenv("KAGGLE_API_ENVIRONMENT", "LOCALHOST")
    patch.setenv("http_proxy", f"http://127.0.0.1:{dead_end.getsockname()[1]}")
    guard = Path(__file__).with_name("offline")
    patch.setenv("PYTHONPATH", str(guard), prepend=os.pathsep)
    runpy.run_path(str(guard / "sitecustomize.py"))


@pytest.fixture
def kaggle(monkeypatch, tmp_path_factory):
    """A stand-in for Kaggle, and a user who is signed in to it."""
    server = StandIn()
    for name in ("HOME", "USERPROFILE", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("http_proxy", server.url)
    monkeypatch.setenv("KAGGLE_USERNAME", USER)
    monkeypatch.setenv("KAGGLE_KEY", KEY)
    yield server
    server.stop()


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("KAGGLEKIT_TEST_DATA")
    if not folder:
        pytest.skip("KAGGLEKIT_TEST_DATA does not name a folder of real competition data")
    return Path(folder).resolve()


@pytest.fixture(scope="module")
def one_core():
    """A command then starts one worker, which is most of what a small test costs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")
        yield
