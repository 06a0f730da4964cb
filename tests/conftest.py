import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("KAGGLEKIT_TEST_DATA")
    if not folder:
        pytest.skip("KAGGLEKIT_TEST_DATA does not name a folder of real competition data")
    return Path(folder).resolve()
