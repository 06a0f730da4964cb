"""What one command trains with: the data, its features, and the machines."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from kagglekit.contracts.adapter import Adapter
from kagglekit.contracts.model import Shape
from kagglekit.execution.cluster import Cluster
from kagglekit.execution.machines import Machines, cores, local_slots
from kagglekit.progress import Reporter
from kagglekit.runs.problem import Problem
from kagglekit.runs.store import RunStore
from kagglekit.storage.digests import digest, libraries_digest, loaded_digest
from kagglekit.storage.objects import object_digest
from kagglekit.training.additions import Additions
from kagglekit.training.inputs import Inputs


@dataclass
class Bench:
    problem: Problem
    adapter: Adapter
    additions: Additions
    machines: Machines
    scratch: Path
    reporter: Reporter
    one_at_a_time: bool = False
    """For a GPU, which fits would otherwise fight over."""

    @cached_property
    def store(self) -> RunStore:
        return RunStore(self.problem.home)

    @cached_property
    def inputs(self) -> Inputs:
        with self.reporter.stage("Building features"):
            return Inputs(self.problem, self.adapter, self.additions, self.scratch)

    @cached_property
    def shape(self) -> Shape:
        return self.inputs.shape()

    @property
    def targets(self) -> int:
        return len(self.problem.dataset.truth)

    @cached_property
    def slots(self) -> int:
        """How many fits run at once."""
        if isinstance(self.machines, Cluster):
            return self.machines.slots
        jobs = 1 if self.one_at_a_time else self.problem.folds.count * self.targets
        return local_slots(jobs, self.inputs.size)

    @property
    def threads(self) -> int:
        return 1 if isinstance(self.machines, Cluster) else cores() // self.slots

    @cached_property
    def seconds_a_pass(self) -> float:
        """A generous guess at going once over a Run's predictions."""
        dataset = self.problem.dataset
        width = sum(max(1, len(target.classes)) for target in dataset.layout.targets)
        return 0.02 * self.targets + 2e-8 * width * (len(dataset.train) + len(dataset.test))

    def seconds_to_finish(self, runs: int) -> float:
        """What a budget must keep back to blend that many Runs, then write and check the file."""
        return 0.7 + self.seconds_a_pass * (6 + 2 * runs)

    @cached_property
    def feature_code(self) -> str:
        return feature_code(self.adapter)

    @cached_property
    def fingerprint(self) -> str:
        """Of all that a model's predictions depend on, besides the model."""
        problem = self.problem.info
        code = [loaded_digest("kagglekit"), self.feature_code, libraries_digest()]
        return digest(problem.id, problem.snapshot, self.additions.fingerprint, code)


def feature_code(adapter: Adapter) -> str:
    """A fingerprint of the core's and the adapter's code for features."""
    kind = type(adapter)
    if kind is Adapter:
        own = ""
    elif kind.__module__.startswith("_kagglekit_"):
        # A file's module is named by the content that was loaded.
        own = f"{kind.__module__}.{kind.__name__}"
    else:
        own = object_digest(adapter)
    # `predict` cuts the inner parts and fits the target's encodings again.
    core = ["kagglekit.features", "kagglekit.validation.plan", "kagglekit.training.inputs"]
    return digest([loaded_digest(module) for module in core], own)
