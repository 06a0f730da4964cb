"""A container's limits."""

import psutil
import pytest

from kagglekit import resources
from kagglekit.execution.machines import local_slots

GB = 1 << 30
V1 = "4:memory:/docker/abc\n1:cpu,cpuacct:/docker/abc\n0::/\n"


@pytest.mark.parametrize(
    ("memberships", "files", "limit"),
    [
        ("0::/\n", {"memory.max": GB}, GB),
        ("0::/\n", {"memory.max": "max"}, None),
        ("0::/pod/job\n", {"pod/memory.max": GB, "pod/job/memory.max": "max"}, GB),
        ("0::/pod/job\n", {"pod/other/memory.max": GB}, None),
        (V1, {"memory/memory.limit_in_bytes": GB}, GB),
        (V1, {"memory/docker/abc/memory.limit_in_bytes": GB}, GB),
        (V1, {"memory/memory.limit_in_bytes": 9223372036854771712}, None),
        (None, {}, None),
    ],
)
def test_memory_is_the_tightest_limit(tmp_path, monkeypatch, memberships, files, limit):
    monkeypatch.setattr(resources, "_MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(resources, "_CGROUPS", tmp_path)
    if memberships:
        (tmp_path / "cgroup").write_text(memberships)
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert resources.memory() == (limit or psutil.virtual_memory().total)
    if limit:
        assert local_slots(5) == 1
