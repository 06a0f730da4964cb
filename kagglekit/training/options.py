"""What a user may choose about training."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict, cast

from kagglekit.contracts.model import Device
from kagglekit.errors import DataError, nearest


class Options(TypedDict, total=False):
    """The keywords that `train`, `submit` and `tune` share."""

    params: Mapping[str, Any]
    seed: int
    seeds: int
    refit: bool
    device: Device
    features: Any
    """A function, a Feature, an installed one's name or `file.py:name`; or a list of them."""
    drop: str | Sequence[str]
    keep: str | Sequence[str]
    """With `drop`, names or patterns of the columns that the model is to see."""
    pseudo: Any
    """A Run whose fits label the test rows, to train on them too."""
    extra_train: Any
    """A path or a frame, or a list of them."""
    extra_weight: float
    stack: Any
    """A Run whose predictions become features, or a list of them."""
    margin: bool
    """Whether the model starts from the first of those, and learns what it leaves open."""
    like: Any
    """A Run whose recipe gives whatever is not chosen here."""
    budget: float | None
    cluster: Any
    """A Dask scheduler's address, or a Dask client."""
    name: str | None


def checked_options(given: Mapping[str, Any]) -> Options:
    """Those that are set, once they are known to be valid."""
    for key in given.keys() - Options.__annotations__:
        raise DataError(f"There is no option {key!r}. {nearest(key, Options.__annotations__)}")
    options = cast(Options, {key: value for key, value in given.items() if value is not None})
    if options.get("device", "auto") not in ("auto", "cpu", "gpu"):
        raise DataError(f"There is no device {options['device']!r}. Choose cpu or gpu.")
    if options.get("seeds", 1) < 1 or not 0 <= options.get("seed", 0) < 2**31 - 2**20:
        raise DataError("--seeds must be 1 or more, and --seed from 0 to about two billion.")
    if (budget := options.get("budget")) is not None and not budget > 0:
        raise DataError(f"The budget is {budget}. Give a number of seconds above 0.")
    if not 0 < (weight := options.get("extra_weight", 1)) < float("inf"):
        raise DataError(f"The extra rows' weight is {weight}. Give a number above 0.")
    if weight != 1 and not options.keys() & {"extra_train", "like"}:
        raise DataError("--extra-weight weighs the rows of --extra-train. Give that file too.")
    for key in ("drop", "keep"):
        if not all(isinstance(each, str) for each in as_list(given.get(key) or [])):
            raise DataError(f"{key} takes a column's name or a pattern, or a list of them.")
    check_name(options.get("name"))
    return options


def check_complete(options: Options) -> None:
    """Some options need another. This comes after `like` has filled in what it can."""
    if options.get("margin") and not as_list(options.get("stack", [])):
        raise DataError("--margin starts from a Run's predictions. Name that Run with --stack.")
    names = [each for each in as_list(options.get("features", [])) if isinstance(each, str)]
    if "original" in names and not as_list(options.get("extra_train", [])):
        raise DataError(
            "--features original makes columns from the rows of --extra-train. Give that file too."
        )


def check_name(name: str | None) -> None:
    if name is not None and name.strip() in ("", "best"):
        raise DataError(f"A Run can't be named {name!r}. Choose another name.")


def as_list(value: Any) -> list[Any]:
    """An option that takes one thing or several."""
    return list(value) if isinstance(value, list | tuple) else [value]
