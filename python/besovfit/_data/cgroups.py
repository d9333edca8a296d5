"""The limits that Linux's control groups set, as containers and batch systems such as Slurm do.

The files are those of the kernel's cgroup-v1 and cgroup-v2 guides, and of proc(5).
"""

import contextlib
import math
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

PROCESS = Path("/proc/self")


def _lines(name: str) -> list[str]:
    try:
        return (PROCESS / name).read_text(errors="surrogateescape").splitlines()
    except OSError:  # not Linux
        return []


def _unescaped(path: str) -> str:
    """The list of mounts has blanks and backslashes in octal."""
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), path)


def _folders(controller: str) -> Iterator[Path]:
    """Of this process's groups and of all above them, since the limit of each applies."""
    # A line is "number:controllers:path"; version 2 has one line, which names no controller.
    entries = (line.split(":", 2) for line in _lines("cgroup"))
    groups = {name: PurePosixPath(path) for _, names, path in entries for name in names.split(",")}
    for line in _lines("mountinfo"):
        mount, _, system = (part.split(" ") for part in line.partition(" - "))
        if system[0] == "cgroup2":
            group = groups.get("")
        elif system[0] == "cgroup" and controller in system[-1].split(","):
            group = groups.get(controller)
        else:
            continue
        # A container has only its own part of the tree mounted.
        root, place = map(_unescaped, mount[3:5])
        inner = group.relative_to(root) if group and group.is_relative_to(root) else PurePosixPath()
        yield from (Path(place, above) for above in (inner, *inner.parents))


def _limit(folder: Path, names: list[str]) -> float:
    """What these files hold together: an amount, or a quota and the period that it is for."""
    amount, *period = " ".join((folder / name).read_text() for name in names).split()
    return int(amount) / math.prod(map(int, period))


def _least(controller: str, *limits: list[str]) -> float:
    found = [math.inf]
    for folder in _folders(controller):
        for names in limits:
            # The file belongs to the other version, or it says "max".
            with contextlib.suppress(OSError, ValueError):
                found.append(_limit(folder, names))
    return min(limit for limit in found if limit > 0)  # version 1 has -1 for no quota


def memory() -> float:
    """In bytes, or infinity. Above memory.high, the group crawls."""
    return _least("memory", ["memory.limit_in_bytes"], ["memory.max"], ["memory.high"])


def processors() -> float:
    """How many may be kept busy, or infinity."""
    return _least("cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"], ["cpu.max"])
