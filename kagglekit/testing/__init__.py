"""Checks for the authors of models and adapters. They need pytest."""

import pytest

pytest.register_assert_rewrite("kagglekit.testing.models", "kagglekit.testing.adapters")

from kagglekit.testing.adapters import AdapterChecks  # noqa: E402
from kagglekit.testing.models import ModelChecks  # noqa: E402

__all__ = ["AdapterChecks", "ModelChecks"]
