"""Checks of the parameters that scikit-learn does not check itself."""

from numbers import Integral, Real

from kagglekit import ModelError


def require_count(name: str, value: object, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise ModelError(f"{name} must be a whole number from {least}, not {value!r}.")


def require_positive(name: str, value: object) -> None:
    if not isinstance(value, Real) or not float(value) > 0:
        raise ModelError(f"{name} must be a number above 0, not {value!r}.")


def require_flag(name: str, value: object) -> None:
    if not isinstance(value, bool):
        raise ModelError(f"{name} must be true or false, not {value!r}.")
