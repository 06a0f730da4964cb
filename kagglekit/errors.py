"""Failures that a user can act on. Anything else is a bug, and keeps its traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class KagglekitError(Exception):
    """A refusal or failure whose message names the cause and the next step."""


class DataError(KagglekitError):
    """A file or setting can't be read, or can be read in more than one way."""


class ModelError(KagglekitError):
    """A model can't be loaded, refuses its task or parameters, or failed."""


class ModelUnavailable(ModelError):
    """A model's code or library is missing or broken, so no parameters would make it work."""


class WorkerDied(ModelError):
    """A model's process was killed or crashed. The same job may succeed in another."""


class SubmissionError(KagglekitError):
    """A submission file is faulty, or would waste an upload."""


class KaggleError(KagglekitError):
    """Kaggle can't be reached, or refused."""


def not_installed(library: str) -> str:
    """For an optional library. Never `kagglekit[extra]`: on PyPI that name is someone else's."""
    return f"{library} is not installed. Run `pip install {library}` in kagglekit's environment."


def nearest(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the valid names closest to a wrong one."""
    names = sorted(valid)
    if close := get_close_matches(name, names, n=3):
        return f"Did you mean {' or '.join(close)}?"
    return f"Choose from: {listed(names, 20)}." if names else "There are none to choose from."


def listed(values: Iterable[object], most: int = 5) -> str:
    """The first few values, for a message."""
    shown = [str(value) for value in values]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest
