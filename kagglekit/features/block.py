"""The base of kagglekit's own blocks."""

from pathlib import Path
from typing import ClassVar, Self

from kagglekit.contracts.feature import Feature
from kagglekit.storage.state import read_state, write_state


class Block(Feature):
    """Its state is its attributes that end in an underscore, saved in open formats."""

    name: ClassVar[str]
    """What a Run's recipe calls it."""

    def save(self, folder: Path) -> None:
        state = {key: value for key, value in vars(self).items() if key.endswith("_")}
        write_state(folder / "state.zip", state)

    def load(self, folder: Path) -> Self:
        vars(self).update(read_state(folder / "state.zip"))
        return self
