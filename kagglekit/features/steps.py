"""Which blocks a Run uses, in the form that its recipe keeps."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from kagglekit.user_code import Code

ADAPTER = "adapter"
EMBEDDINGS = "embeddings"
JOINS = "joins"
OWN = "own"
STACK = "stack"
FAMILIES = ("frequencies", "key-means", "arithmetic", "groups", "original")
"""The blocks of generated columns, which a Run has only if `--features` or `auto` names them."""
BY_NAME = (*FAMILIES, EMBEDDINGS)
"""All of kagglekit's blocks that `--features` can name."""


@dataclass(frozen=True)
class Step:
    """One block in a recipe. It reads the columns that the steps of lower stages made."""

    name: str
    """A bundled block's name, `ADAPTER`, or `OWN` for a user's code from `--features`."""
    stage: int
    version: int = 1
    uses_target: bool = False
    params: Mapping[str, Any] = field(default_factory=dict)
    code: Code | None = None

    @property
    def label(self) -> str:
        return self.code.name if self.code else self.name

    @property
    def replaces_columns(self) -> bool:
        """Whether later blocks see only what it returns."""
        return self.name in (ADAPTER, JOINS)

    def identity(self) -> list[Any]:
        """All that decides its columns, given its input."""
        code = [self.code.fingerprint, self.code.libraries] if self.code else []
        return [self.name, self.stage, self.version, self.params, *code]
