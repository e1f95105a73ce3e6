"""Refuses, before it starts, a run that cannot fit in memory or on disk."""

import shutil
from pathlib import Path

import psutil

from extvec.errors import ExtvecError
from extvec.files import StrPath
from extvec.training.dataset import Vocabulary
from extvec.training.layers import row_bytes
from extvec.training.outputs import Outputs

_TEXT_BYTES_PER_VALUE = 13
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def size_text(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"


def available_memory() -> int:
    limits = [Path(name).read_text().strip() for name in _CONTAINER_LIMITS if Path(name).exists()]
    return min([psutil.virtual_memory().available, *(int(n) for n in limits if n.isdigit())])


def require_room(
    vocabulary: Vocabulary, dim: int, outputs: Outputs | None, checkpoints: bool, ranks: int
) -> None:
    rows = sum(vocabulary.rows)
    integers, floats = (rows * size for size in row_bytes(dim))
    # Among several, a rank also keeps the last merged value of the rows that it owns.
    needed = max(floats, integers + (integers // ranks if ranks > 1 else 0))
    if needed > (available := available_memory()):
        raise ExtvecError(
            f"the matrices ({rows:,} rows of {dim:,} dimensions) need {size_text(needed)} of "
            f"memory, and {size_text(available)} is available; raise --min-count or lower --dim"
        )
    if outputs:
        # A checkpoint stays until its successor, or the model, is whole.
        new_checkpoint = checkpoints and not outputs.checkpoint.exists()
        require_disk(
            outputs.folder.parent,
            floats
            + integers * new_checkpoint
            + len(vocabulary.words) * dim * _TEXT_BYTES_PER_VALUE,
            "the model and its checkpoint" if new_checkpoint else "the model's files",
            "write elsewhere, raise --min-count or lower --dim",
        )


def require_disk(folder: StrPath, needed: int, purpose: str, remedy: str) -> None:
    if needed > (free := shutil.disk_usage(folder).free):
        raise ExtvecError(
            f"{purpose} need {size_text(needed)} of disk in {folder}, and {size_text(free)} is "
            f"free; {remedy}"
        )
