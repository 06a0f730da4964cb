"""Checks for the authors of models and adapters. They need pytest."""

import pytest

pytest.register_assert_rewrite("kagglekit.testing.models", "kagglekit.testing.adapters")

from kagglekit.testing.models import ModelChecks  # noqa: E402

__all__ = ["ModelChecks"]
