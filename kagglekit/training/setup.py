"""A model with all that the user may choose about it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from kagglekit.execution.jobs import Device
from kagglekit.execution.source import ModelSource
from kagglekit.runs.run import Kind
from kagglekit.storage.digests import digest
from kagglekit.storage.objects import object_digest


@dataclass(frozen=True)
class Setup:
    source: ModelSource
    params: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    seeds: int = 1
    refit: bool = False
    device: Device = "auto"
    kind: Kind = "model"

    @property
    def all_seeds(self) -> tuple[int, ...]:
        return tuple(range(self.seed, self.seed + self.seeds))

    @property
    def shown_params(self) -> dict[str, Any]:
        """As JSON can hold them; the Run keeps the objects themselves for `predict`."""

        def name(thing: object) -> object:
            if isinstance(thing, np.generic | np.ndarray):
                return thing.tolist()
            return re.sub(r" at 0x\w+", "", repr(thing))

        return json.loads(json.dumps(dict(self.params), default=name, skipkeys=True))

    @property
    def has_objects(self) -> bool:
        """Whether `shown_params` loses anything."""
        return repr(self.shown_params) != repr(dict(self.params))

    @cached_property
    def fingerprint(self) -> str:
        params = [self.shown_params]
        if self.has_objects:
            params.append({key: object_digest(value) for key, value in self.params.items()})
        choices = [self.all_seeds, self.refit, self.device, self.kind]
        return digest(self.source.fingerprint(), params, choices)
