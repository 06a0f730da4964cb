"""A model's code, which workers load and the command does not."""

import re
from typing import Self

from kagglekit import extensions
from kagglekit.errors import ModelError, nearest
from kagglekit.user_code import Code


class ModelSource(Code):
    """Enough to load a model in another process."""

    @classmethod
    def find(cls, model: object) -> Self:
        if source := cls.of(model, extensions.MODELS):
            return source
        names = ["auto", *extensions.installed(extensions.MODELS)]
        raise ModelError(
            f"There is no model {model!r}. {nearest(str(model), names)} "
            "`kagglekit list` shows them all."
        )

    @property
    def slug(self) -> str:
        return re.sub(r"[^a-z0-9]+", "-", self.name.lower()).strip("-") or "model"

    @property
    def package(self) -> str:
        """Its plugin's module, or else its code's fingerprint. Models of one share a worker."""
        return self.entry.partition(":")[0].strip() if self.entry else self.fingerprint
