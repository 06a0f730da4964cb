"""Whatever a plugin or a user names, as a Model."""

import inspect
from collections.abc import Mapping
from typing import Any

from kagglekit.contracts.model import Model
from kagglekit.errors import ModelError, listed


def as_model(thing: Any, params: Mapping[str, Any]) -> Model:
    """A new model from a Model class, or from an estimator, its class or a function for it."""
    name = getattr(thing, "__name__", type(thing).__name__)
    if isinstance(thing, type) and issubclass(thing, Model):
        if inspect.isabstract(thing):
            raise ModelError(f"{name} lacks {listed(sorted(thing.__abstractmethods__))}. Add it.")
        return thing(**params)
    if isinstance(thing, Model):
        return as_model(type(thing), {**thing.params, **params})
    if isinstance(thing, type) or (callable(thing) and not _is_estimator(thing)):
        try:
            inspect.signature(thing).bind()
        except (TypeError, ValueError) as error:
            raise ModelError(
                f"{name} can't be called without arguments ({error}). "
                "Name a function of no arguments that returns the estimator."
            ) from error
        thing = thing()
    if not _is_estimator(thing):
        raise ModelError(
            f"{name} is not a model. Name a kagglekit.Model subclass, a scikit-learn estimator "
            "or its class, or a function of no arguments that returns an estimator."
        )
    # Imported late: scikit-learn takes a second to load, and most workers never need it.
    from kagglekit.models.estimator import GivenEstimator

    return GivenEstimator(thing, params)


def _is_estimator(thing: Any) -> bool:
    return all(hasattr(thing, method) for method in ("fit", "predict", "get_params"))
