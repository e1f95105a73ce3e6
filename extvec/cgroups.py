"""The limits that Linux's control groups put on this process, under Docker, Slurm or systemd.

A group is bound by its ancestors' limits too, and Slurm sets them on a task's ancestors.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MEMBERSHIP, _MOUNT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def memory_limit() -> float:
    """In bytes; infinite if there is none."""
    limits = (_numbers(group, "memory.max", "memory.limit_in_bytes") for group in _groups("memory"))
    return min((found[0] for found in limits if found), default=math.inf)


def cpu_limit() -> float:
    """In CPUs: a quota of time over its period."""
    names = "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"
    quotas = (_numbers(group, *names) for group in _groups("cpu"))
    return min((found[0] / found[1] for found in quotas if len(found) == 2), default=math.inf)


def _groups(controller: str) -> Iterator[Path]:
    """Version 2 has one tree, listed with no controllers. Version 1 has a tree for each."""
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = Path(name.lstrip("/"))
                yield from (_MOUNT / controllers / each for each in (group, *group.parents))


def _numbers(group: Path, *names: str) -> list[int]:
    """Those in whichever of these files the group has. No limit is written as `max` or -1."""
    words = []
    for name in names:
        with suppress(OSError):
            words += (group / name).read_text().split()
    return [int(word) for word in words if word.isdigit()]
