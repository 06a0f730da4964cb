"""import-linter orders the packages. This orders the modules within them too."""

import tomllib
from graphlib import TopologicalSorter
from pathlib import Path

import grimp


def test_no_modules_import_each_other_in_a_cycle():
    """Imports within functions and under TYPE_CHECKING count as well."""
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
    graph = grimp.build_graph(*project["tool"]["importlinter"]["root_packages"], cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "kagglekit.api.competition" in list(TopologicalSorter(imports).static_order())
