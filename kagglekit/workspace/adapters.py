"""From what the user calls a competition to its name and its adapter."""

import re

from kagglekit import extensions
from kagglekit.contracts.adapter import Adapter
from kagglekit.errors import DataError
from kagglekit.kaggle.slug import to_slug


def name_of(competition: str | Adapter | type[Adapter]) -> str:
    """The name of its folder in the workspace. Loads nothing."""
    if not isinstance(competition, str):
        name = getattr(competition, "__name__", type(competition).__name__)
    elif extensions.is_reference(competition):
        name = extensions.split_reference(competition)[1]
    else:
        return to_slug(competition)
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", name).lower()


def adapter_of(competition: str | Adapter | type[Adapter]) -> Adapter:
    """A competition without an adapter of its own gets one that leaves all to the files."""
    found: object = competition
    with extensions.blamed_on(f"Loading the adapter {name_of(competition)}"):
        if isinstance(competition, str):
            if extensions.is_reference(competition):
                found = extensions.load_reference(competition)
            elif entry := extensions.find_entry(extensions.COMPETITIONS, to_slug(competition)):
                found = entry.load()
            else:
                found = Adapter()
                found.slug = to_slug(competition)
        adapter = found() if isinstance(found, type) else found
    if not isinstance(adapter, Adapter):
        raise DataError(f"{competition} is not an adapter. Derive it from kagglekit.Adapter.")
    return adapter
