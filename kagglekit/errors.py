"""Failures that a user can act on. Anything else is a bug, and keeps its traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class KagglekitError(Exception):
    """A refusal or failure whose message names the cause and the next step."""


class DataError(KagglekitError):
    """A file or setting can't be read, or can be read in more than one way."""


class ModelError(KagglekitError):
    """A model can't be loaded, refuses its task or parameters, or failed."""


class SubmissionError(KagglekitError):
    """A submission file is faulty, or would waste an upload."""


class KaggleError(KagglekitError):
    """Kaggle can't be reached, or refused."""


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
