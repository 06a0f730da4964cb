"""`list`: the installed models, features and competitions."""

from contextlib import closing
from dataclasses import replace

from kagglekit import extensions
from kagglekit.errors import KagglekitError
from kagglekit.results.catalog import Catalog, Installed


def installed(check: bool = False) -> Catalog:
    """What is installed, and by which package. Only with `check` is any of it loaded."""
    entries = []
    for kind, group in extensions.GROUPS.items():
        for name, claims in extensions.installed(group).items():
            packages = ", ".join(map(extensions.package_of, claims))
            entries.append(
                Installed(kind, name, packages, "It is claimed twice." if claims[1:] else None)
            )
    return Catalog(_checked(entries) if check else entries, check)


def _checked(entries: list[Installed]) -> list[Installed]:
    from kagglekit.execution.jobs import Job
    from kagglekit.execution.source import ModelSource
    from kagglekit.execution.workers import Workers
    from kagglekit.features.catalog import load_feature
    from kagglekit.workspace.adapters import adapter_of

    def load(entry: Installed) -> Installed:
        try:
            if entry.kind == "model":
                workers.run(Job(ModelSource.find(entry.name), {}))
            elif entry.kind == "feature":
                load_feature(entry.name)
            else:
                adapter_of(entry.name)
        except KagglekitError as error:
            return replace(entry, problem=str(error))
        return entry

    with closing(Workers()) as workers:
        return [load(entry) for entry in entries]
