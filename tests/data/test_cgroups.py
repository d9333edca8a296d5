"""Limits of memory and processors, on made-up trees of control groups."""

import math
import sys

import pytest

from besovfit._data import cgroups, workers
from besovfit._io import sizes

GIB = 2**30
NO_LIMIT_V1 = 9223372036854771712

# For each: /proc/self/cgroup, the mounts as (root, place, type, options), and the files.
TREES = {
    "a container under version 2": (
        "0::/",
        [("/", "", "cgroup2", "rw")],
        {"memory.max": GIB, "cpu.max": "50000 100000"},
    ),
    "Slurm, with limits on the job above the task": (
        "0::/slurm.scope/job_7/step_0/task_0",
        [("/", "", "cgroup2", "rw,nsdelegate")],
        {
            "slurm.scope/memory.max": 8 * GIB,
            "slurm.scope/job_7/memory.max": GIB,
            "slurm.scope/job_7/step_0/cpu.max": "50000 100000",
            "slurm.scope/job_7/step_0/task_0/memory.max": "max",
            "slurm.scope/job_7/step_0/task_0/cpu.max": "max 100000",
            "slurm.scope/job_8/memory.max": 1,
        },
    ),
    "version 1 beside an empty version 2": (
        "4:memory:/slurm/job:7/step\n3:cpuset:/other\n2:cpu,cpuacct:/batch\n0::/",
        [
            ("/", "memory", "cgroup", "rw,memory"),
            ("/", "cpuset", "cgroup", "rw,cpuset"),
            ("/", "cpu,cpuacct", "cgroup", "rw,cpu,cpuacct"),
            ("/", "unified", "cgroup2", "rw"),
        ],
        {
            "memory/memory.limit_in_bytes": NO_LIMIT_V1,
            "memory/slurm/job:7/memory.limit_in_bytes": GIB,
            "memory/slurm/job:7/step/memory.limit_in_bytes": NO_LIMIT_V1,
            "cpu,cpuacct/cpu.cfs_quota_us": -1,
            "cpu,cpuacct/cpu.cfs_period_us": 100000,
            "cpu,cpuacct/batch/cpu.cfs_quota_us": 25000,
            "cpu,cpuacct/batch/cpu.cfs_period_us": 50000,
        },
    ),
    "a container under version 1, which sees only its own part": (
        "4:memory:/docker/abc/inner\n2:cpu:/docker/abc",
        [
            ("/docker/abc", "memory", "cgroup", "rw,memory"),
            ("/docker/abc", "cpu", "cgroup", "rw,cpu"),
        ],
        {
            "memory/inner/memory.limit_in_bytes": GIB,
            "cpu/cpu.cfs_quota_us": 50000,
            "cpu/cpu.cfs_period_us": 100000,
        },
    ),
    "a service that is slowed above a mark": (
        "0::/user.slice",
        [("/", "", "cgroup2", "rw")],
        {"user.slice/memory.high": GIB, "user.slice/memory.max": "max", "cpu.max": "1000 2000"},
    ),
}


@pytest.fixture(autouse=True)
def _made_up_process(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroups, "PROCESS", tmp_path)
    workers._container_quota.cache_clear()
    yield
    workers._container_quota.cache_clear()


@pytest.mark.skipif(sys.platform == "win32", reason="has no control groups")
@pytest.mark.parametrize("tree", TREES)
def test_the_tightest_limit_is_respected(tree, tmp_path):
    groups, mounts, files = TREES[tree]
    top = tmp_path / "control groups"
    lines = ["22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw"]
    for root, place, kind, options in mounts:
        escaped = str(top / place).replace(" ", "\\040")
        lines.append(f"30 22 0:26 {root} {escaped} rw,nosuid shared:9 - {kind} cgroup {options}")
    (tmp_path / "mountinfo").write_text("\n".join(lines) + "\n")
    (tmp_path / "cgroup").write_text(groups + "\n")
    for name, value in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(f"{value}\n")
    assert (cgroups.memory(), cgroups.processors()) == (GIB, 0.5)
    assert (sizes.memory(), workers.thread_count(None)) == (GIB, 1)


def test_without_control_groups_there_is_no_limit():
    assert cgroups.memory() == cgroups.processors() == math.inf
