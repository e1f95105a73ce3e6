"""A run's state in one file: a line of JSON, its arrays as they are in memory, and their sum.

The arrays are both layers and, from version 3, the state of any earlier replicas; that
version adds the line's CRC-32 to the sum. Version 1 has the layers as float32, with rows
padded to a multiple of 16 values.
"""

import json
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass
from io import BufferedReader
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from extvec._native.sgns import MAX_JOB
from extvec.errors import ExtvecError, warn
from extvec.files import atomic_file, remove_leftovers
from extvec.progress import note
from extvec.stored import damaged
from extvec.training.layers import LARGEST, Layers
from extvec.training.options import Settings, flag
from extvec.vectors.arrays import row_blocks

_FORMAT, _VERSION = "extvec-checkpoint", 3
_MAX_HEADER_BYTES = 1 << 26  # room for the losses of a million epochs
_CHECKSUM_BYTES = 8

# Epochs shorter than this may share a checkpoint, if one each would cost over a twentieth.
_SHORT_EPOCH_SECONDS = 5.0
_WORK_PER_CHECKPOINT = 25


@dataclass(frozen=True)
class Identity:
    """What must be the same for a run to go on."""

    settings: Settings
    tokens: int
    checksums: list[int]  # of each rank's share of the corpus


@dataclass(frozen=True)
class ResumePoint:
    position: int  # the next job
    jobs_per_epoch: int
    replica: int = 0
    losses: Sequence[tuple[float, float]] = ()  # see WorkerPool.loss_sums


def is_checkpoint(path: Path) -> bool:
    opening = json.dumps({"format": _FORMAT}).encode().removesuffix(b"}")
    with open(path, "rb") as file:
        return file.read(len(opening)) == opening


def read_header(file: BinaryIO) -> Any:
    return json.loads(file.readline(_MAX_HEADER_BYTES))


def stored_rules(path: Path) -> int | None:
    """None if there is no sound checkpoint, which `read_checkpoint` will explain."""
    try:
        with open(path, "rb") as file:
            return Settings.from_stored(read_header(file)["settings"]).rules
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None


def _sum(matrix: NDArray[Any]) -> int:
    """A plain sum goes at the speed of memory, where a CRC would double a checkpoint's cost."""
    return int(matrix.view("<u8").sum())


def _checksum(header: bytes, sums: Iterable[int]) -> bytes:
    of_header = zlib.crc32(header) if json.loads(header)["version"] >= 3 else 0
    return (sum(sums, of_header) % 2**64).to_bytes(_CHECKSUM_BYTES, "little")


def _read_into(file: BufferedReader, matrix: NDArray[Any]) -> int:
    """Returns the sum. A cut file leaves no checksum to read."""
    file.readinto(matrix.data.cast("B"))
    return _sum(matrix)


def _write_from(file: BinaryIO, arrays: Iterable[NDArray[Any]]) -> Iterator[int]:
    """Yields the sums. They are of copies, as the arrays may be changing."""
    for array in arrays:
        words = array.view("<u8").reshape(-1, 1)
        for rows in row_blocks(words):
            file.write((block := words[rows].copy()).data)
            yield _sum(block)


def _read_floats_into(file: BufferedReader, layers: Layers) -> Iterator[int]:
    for matrix in layers.both:
        for rows in row_blocks(matrix):
            floats = np.zeros((len(matrix[rows]), -(-layers.dim // 16) * 16), "<f4")
            yield _read_into(file, floats)
            with np.errstate(all="ignore"):  # damage is told by the checksum
                integers = np.rint(floats[:, : layers.dim] * layers.scale)
                matrix[rows, : layers.dim] = integers.clip(-LARGEST, LARGEST)


def read_checkpoint(
    path: Path,
    identity: Identity,
    layers: Layers,
    largest_share: int,
    others: Sequence[NDArray[Any]] = (),
) -> ResumePoint:
    """Fill the arrays, if the checkpoint is of this run. `largest_share` is a rank's tokens."""
    with open(path, "rb") as file:
        try:
            header = json.loads(line := file.readline(_MAX_HEADER_BYTES))
            if header["format"] != _FORMAT:
                raise ValueError("not a checkpoint")
            version = header["version"]
            if version in range(1, _VERSION + 1):
                changes = _changes(header, identity)
                progress = ResumePoint(
                    int(header["position"]),
                    int(header["jobs_per_epoch"]),
                    int(header.get("replica", 0)),
                    [(float(loss), float(pairs)) for loss, pairs in header.get("losses", [])],
                )
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
            raise damaged(path, f"bad header: {error}") from error
        if version not in range(1, _VERSION + 1):
            raise ExtvecError(f"{path}: format version {version} needs a newer extvec")
        if changes:
            raise ExtvecError(
                f"cannot resume from {path}: {'; '.join(changes)}. "
                "Restore that, or leave out --resume to start afresh"
            )
        jobs = progress.jobs_per_epoch * identity.settings.epochs
        if (
            not 0 <= progress.position <= jobs
            or not 0 <= progress.replica < identity.settings.replicas
            or not largest_share <= progress.jobs_per_epoch * MAX_JOB < 2**63
        ):
            raise damaged(path, "bad position")
        expected = _checksum(
            line,
            _read_floats_into(file, layers)
            if version == 1
            else (_read_into(file, matrix) for matrix in (*layers.both, *others)),
        )
        if len(checksum := file.read(_CHECKSUM_BYTES + 1)) != _CHECKSUM_BYTES:
            raise damaged(path, "it has the wrong size")
    if checksum != expected:
        raise damaged(path, "its checksum is wrong")
    return progress


def verify_checkpoint(path: Path) -> None:
    with open(path, "rb") as file:
        header = file.readline(_MAX_HEADER_BYTES)
        size = path.stat().st_size - file.tell()
        if size < _CHECKSUM_BYTES or size % _CHECKSUM_BYTES:
            raise damaged(path, "it has the wrong size")
        words = np.memmap(file, "<u8", "r", file.tell())
    if _checksum(header, [_sum(words[:-1])]) != words[-1:].tobytes():
        raise damaged(path, "its checksum is wrong")


def _changes(header: dict[str, Any], identity: Identity) -> list[str]:
    # Defaults follow the corpus's size, so a new size explains any change in them.
    if header["tokens"] != identity.tokens:
        return [f"the corpus had {header['tokens']:,} tokens and now has {identity.tokens:,}"]
    earlier = Settings.from_stored(header["settings"]).to_stored()
    changes = [
        f"{flag(name)} was {earlier[name]} and is now {value}"
        if not isinstance(value, bool)
        else f"{flag(name)} has changed"
        for name, value in identity.settings.to_stored().items()
        if earlier[name] != value
    ]
    if (ranks := len(header["checksums"])) != len(identity.checksums):
        changes.append(f"it was written by {ranks} rank(s), not {len(identity.checksums)}")
    if not changes and header["checksums"] != identity.checksums:
        return ["the corpus's content has changed, or that of --init"]
    return changes


class Checkpoints:
    """Training waits while the matrices are handed to the system, but not for the disk.

    With `overlap` it goes on meanwhile, so a checkpoint may hold work from after its position.
    That suits several threads, whose result depends on timing anyway.
    """

    def __init__(
        self,
        path: Path,
        identity: Identity,
        arrays: list[NDArray[Any]],
        interval: float,
        overlap: bool = False,
    ) -> None:
        self.path = path
        self.seconds = 0.0  # for which training has waited
        self._identity = identity
        self._arrays = arrays
        self._interval = interval
        self._overlap = overlap
        self._last_time = time.monotonic()
        self._last_cost = 0.0
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        remove_leftovers(path)

    def is_due(self, at_epoch_end: bool = False) -> bool:
        cheap_after = _WORK_PER_CHECKPOINT * self._last_cost
        wait = min(cheap_after, _SHORT_EPOCH_SECONDS) if at_epoch_end else self._interval
        return time.monotonic() - self._last_time >= wait

    def save(self, progress: ResumePoint) -> None:
        started = time.monotonic()
        self._wait()
        copied = threading.Event()

        def on_copied(*_: object) -> None:
            if not copied.is_set():
                self._last_cost = time.monotonic() - started
            copied.set()

        self._writing = self._writer.submit(self._write, progress, on_copied)
        self._writing.add_done_callback(on_copied)
        # A run that is resumed at 0 takes its prediction layer, which must be zero, from the file.
        if not self._overlap or not progress.position:
            copied.wait()
        self._last_time = time.monotonic()
        self.seconds += self._last_time - started

    def close(self, interrupted: bool, quiet: bool) -> None:
        if self._wait() and interrupted:
            note(f"wrote {self.path}; the same command with --resume goes on", quiet)
        self._writer.shutdown()

    def discard(self) -> None:
        """Delete the checkpoint, if this run has written one."""
        self._writer.shutdown()
        if self.seconds:
            self.path.unlink(missing_ok=True)

    def _wait(self) -> bool:
        """Wait until the last one is on the disk; False if it failed."""
        writing, self._writing = self._writing, None
        try:
            if writing:
                writing.result()
        except ExtvecError as error:
            # Hours of training are worth more than one checkpoint, and space may yet be freed.
            warn(f"{error}; any earlier checkpoint is intact")
            return False
        return True

    def _write(self, progress: ResumePoint, on_copied: Callable[[], None]) -> None:
        header = {
            "format": _FORMAT,
            "version": _VERSION,
            **vars(self._identity),
            "settings": self._identity.settings.to_stored(),
            **asdict(progress),
        }
        with atomic_file(self.path) as temporary:
            with open(temporary, "wb") as file:
                file.write(line := json.dumps(header).encode() + b"\n")
                file.write(_checksum(line, _write_from(file, self._arrays)))
            on_copied()
