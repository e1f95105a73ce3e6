"""The memory and CPUs that this process may use, also under Docker, Slurm or systemd.

Those set limits through Linux's control groups. A group is bound by its ancestors' limits too.
"""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MEMBERSHIP, _MOUNT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# Lines of memory.stat, in versions 2 and 1, for caches that the kernel frees when it must.
_RECLAIMABLE = (
    re.compile(r"^(?:(?:in)?active_file|slab_reclaimable) (\d+)", re.MULTILINE),
    re.compile(r"^total_(?:in)?active_file (\d+)", re.MULTILINE),
)


def available_memory() -> int:
    """In bytes. A group's limit is for all its processes, so what they hold is taken off."""
    import psutil

    room = [psutil.virtual_memory().available]
    for group in _groups("memory"):
        # Above memory.high, the kernel slows the group to a crawl.
        if limits := _numbers(group, "memory.max", "memory.high", "memory.limit_in_bytes"):
            used = sum(_numbers(group, "memory.current", "memory.usage_in_bytes"))
            stat = _read(group / "memory.stat")
            caches = max(sum(map(int, lines.findall(stat))) for lines in _RECLAIMABLE)
            room.append(min(limits) - max(used - caches, 0))
    return max(int(min(room)), 0)


def available_cpus() -> int:
    import joblib

    names = "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"
    quotas = (_numbers(group, *names) for group in _groups("cpu"))
    shares = [found[0] / found[1] for found in quotas if len(found) == 2]
    return math.ceil(min([int(joblib.cpu_count()), *shares]))


def _groups(controller: str) -> Iterator[Path]:
    """Version 2 has one tree, listed with no controllers. Version 1 has a tree for each."""
    for line in _read(_MEMBERSHIP).splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(name.lstrip("/"))
            yield from (_MOUNT / controllers / each for each in (group, *group.parents))


def _numbers(group: Path, *names: str) -> list[int]:
    """Those in whichever of these files the group has. No limit is written as `max` or -1."""
    return [int(word) for name in names for word in _read(group / name).split() if word.isdigit()]


def _read(path: Path) -> str:
    with suppress(OSError):
        return path.read_text()
    return ""
