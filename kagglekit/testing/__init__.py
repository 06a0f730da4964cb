"""Checks for the authors of models, features and adapters. They need pytest."""

import pytest

pytest.register_assert_rewrite(
    "kagglekit.testing.models", "kagglekit.testing.features", "kagglekit.testing.adapters"
)

from kagglekit.testing.adapters import AdapterChecks  # noqa: E402
from kagglekit.testing.features import FeatureChecks  # noqa: E402
from kagglekit.testing.models import ModelChecks  # noqa: E402

__all__ = ["AdapterChecks", "FeatureChecks", "ModelChecks"]
