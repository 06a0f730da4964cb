"""All that makes a Run, given its Problem."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from kagglekit.contracts.model import Device
from kagglekit.execution.source import ModelSource
from kagglekit.features.selection import Selection
from kagglekit.features.steps import STACK, Step
from kagglekit.storage.digests import digest
from kagglekit.storage.records import as_json
from kagglekit.user_code import Code


@dataclass(frozen=True)
class Recipe:
    """How to make a Run. On one Problem and with no deadline, equal recipes predict alike."""

    model: ModelSource | None = None
    params: dict[str, Any] = field(default_factory=dict)
    """As JSON can hold them."""
    param_objects: Code | None = None
    """The parameters themselves, where JSON loses something."""
    features: tuple[Step, ...] = ()
    selection: Selection = field(default_factory=Selection)
    extra_rows: int = 0
    extra_fingerprint: str = ""
    extra_weight: float = 1.0
    pseudo: str = ""
    """The id of the Run whose fits label the test rows."""
    seeds: tuple[int, ...] = (0,)
    refit: bool = False
    """Whether one fit on all rows predicts the test rows, in place of the folds' fits."""
    device: Device = "auto"
    folds: int = 0
    """How many it covers, from the first."""
    threads: int = 1
    libraries: dict[str, str] = field(default_factory=dict)
    members: tuple[str, ...] = ()
    """The Runs that a blend or a search chose among."""

    @property
    def fingerprint(self) -> str:
        code = {
            "model": self.model and self.model.fingerprint,
            "param_objects": self.param_objects and self.param_objects.fingerprint,
            "features": [step.identity() for step in self.features],
            "selection": vars(self.selection),
        }
        return digest(vars(self) | code)

    @property
    def stack(self) -> Mapping[str, Any]:
        """The ids of the `runs` whose predictions are features, and whether one is the `margin`."""
        steps = (step.params for step in self.features if step.name == STACK)
        return next(steps, {"runs": [], "margin": False})

    def with_params(self, params: Mapping[str, Any]) -> Self:
        params = dict(sorted(params.items()))
        shown = as_json(params)
        objects = None if repr(shown) == repr(params) else Code.of(params)
        return replace(self, params=shown, param_objects=objects)

    def model_params(self) -> dict[str, Any]:
        return self.param_objects.load() if self.param_objects else self.params

    def kept_in(self, root: Path) -> Self:
        """With copies in `root` of all the code that no installed package holds."""
        return replace(
            self,
            model=self.model and self.model.kept_in(root),
            param_objects=self.param_objects and self.param_objects.kept_in(root),
            features=tuple(
                replace(step, code=step.code and step.code.kept_in(root)) for step in self.features
            ),
        )

    def record(self) -> dict[str, Any]:
        return vars(self) | {
            "model": self.model and self.model.record(),
            "param_objects": self.param_objects and self.param_objects.record(),
            "features": [
                vars(step) | {"code": step.code and step.code.record()} for step in self.features
            ],
            "selection": vars(self.selection),
        }

    @classmethod
    def from_record(cls, record: dict[str, Any], root: Path) -> Self:
        """`root` holds the copies of its code."""

        def code(fields: dict[str, Any] | None, kind: type[Code] = Code) -> Any:
            return fields and kind(**fields, root=root)

        restored = {
            "model": code(record.get("model"), ModelSource),
            "param_objects": code(record.get("param_objects")),
            "features": tuple(
                Step(**step | {"code": code(step.get("code"))}) for step in record["features"]
            ),
            "selection": Selection.of(record.get("selection", {})),
            "seeds": tuple(record["seeds"]),
            "members": tuple(record["members"]),
        }
        return cls(**record | restored)
