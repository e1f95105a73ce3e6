"""Keeps a command from writing over what it reads, or where another command is writing.

The functions that open files report here, so no command has to list its inputs. Outside
`guarded()` nothing is refused: a program may load vectors, change them and save them again.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from extvec.errors import ExtvecError


@dataclass
class _Command:
    locks: ExitStack
    inputs: set[tuple[int, int]] = field(default_factory=set)
    outputs: set[Path] = field(default_factory=set)


_current: ContextVar[_Command | None] = ContextVar("command", default=None)


@contextmanager
def guarded() -> Iterator[None]:
    """Around one command. A use within another joins the outer one."""
    with ExitStack() as locks:
        token = _current.set(_current.get() or _Command(locks))
        try:
            yield
        finally:
            _current.reset(token)


def note_input(path: str | os.PathLike[str] | os.stat_result) -> None:
    """`-` counts too, as the shell may have opened a file for it."""
    if (command := _current.get()) and (file := _identity(0 if path == "-" else path)):
        command.inputs.add(file)


def refuse_input(path: str | os.PathLike[str]) -> None:
    if (command := _current.get()) and _identity(path) in command.inputs:
        raise ExtvecError(
            f"cannot write {os.fspath(path)}: it is also an input; name another output"
        )


def reserve(path: str | os.PathLike[str]) -> None:
    """Hold an output's name until the command ends."""
    real = Path(os.path.realpath(path))
    if (command := _current.get()) and real not in command.outputs:
        try:
            command.locks.enter_context(_lock(real.with_name(f".{real.name}.lock")))
        except BlockingIOError:
            raise ExtvecError(
                f"another run is writing {os.fspath(path)}; wait for it, or name another output"
            ) from None
        command.outputs.add(real)


@contextmanager
def _lock(path: Path) -> Iterator[None]:
    """The system frees it however the process ends, so the file of a killed run stops nobody."""
    with open(path, "ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise
        except OSError:
            pass  # some clusters' file systems have no locks
        if _identity(file.fileno()) != _identity(path):  # its holder has just deleted it
            raise BlockingIOError
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def _identity(file: int | str | os.PathLike[str] | os.stat_result) -> tuple[int, int] | None:
    """The same under any name: through links, and on a disk that ignores case."""
    if isinstance(file, os.stat_result):
        return file.st_dev, file.st_ino
    with suppress(OSError, ValueError):
        status = os.stat(file)
        return status.st_dev, status.st_ino
    return None
