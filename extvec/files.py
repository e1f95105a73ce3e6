"""Reading files that may be compressed, and writing so that a failure loses nothing."""

import glob
import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from xopen import xopen

from extvec.errors import ExtvecError

StrPath = str | os.PathLike[str]

COMPRESSION_SUFFIXES = (".gz", ".xz", ".bz2", ".zst")
_DECOMPRESSION_ERRORS = ("error", "IsalError", "LZMAError", "ZstdError")  # the first is zlib's
_OUR_FORMAT = re.compile(rb'"format"\s*:\s*"extvec-')
_MANIFEST_BYTES = 1 << 20


def display_name(path: StrPath) -> str:
    return "standard input" if path == "-" else os.fspath(path)


@contextmanager
def open_input(path: StrPath) -> Iterator[BinaryIO]:
    """Open a file, or `-`, as decompressed bytes. Failures to read it become ExtvecError."""
    try:
        # xopen gets a stream, not a name, so that it goes by content and can read pipes.
        with _open_raw(path) as raw, xopen(raw, "rb", threads=0) as stream:
            yield stream
    except OSError as error:
        raise ExtvecError(f"{display_name(path)}: {error.strerror or error}") from error
    except Exception as error:
        # Each of xopen's back ends has an error class of its own, and they share no base.
        if isinstance(error, EOFError) or type(error).__name__ in _DECOMPRESSION_ERRORS:
            raise ExtvecError(f"{display_name(path)}: truncated or damaged ({error})") from error
        raise


def _open_raw(path: StrPath) -> BinaryIO:
    # Not sys.stdin.buffer: a thread left waiting on that one makes Python abort at exit.
    return open(sys.stdin.fileno(), "rb", closefd=False) if path == "-" else open(path, "rb")


def check_writable(path: StrPath) -> None:
    """Fail now, rather than after a long job, if the file `path` cannot be written."""
    with _reporting_write_errors(path):
        if Path(path).exists() and not Path(path).is_file():
            raise OSError("it is a folder" if Path(path).is_dir() else "it is not a regular file")
        _try_temporary_name(path)


def is_manifest(path: Path) -> bool:
    """Whether extvec wrote this JSON file. Users have a model.json or corpus.json of their own."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return bool(_OUR_FORMAT.search(file.read(_MANIFEST_BYTES)))


def check_replaceable(folder: StrPath, marker: str) -> None:
    """Refuse to replace anything but an empty folder or one of ours, which holds `marker`."""
    folder = Path(folder)
    with _reporting_write_errors(folder):
        _try_temporary_name(folder)
    if folder.exists() and not is_manifest(folder / marker):  # noqa: SIM102
        if not folder.is_dir() or any(folder.iterdir()):
            raise ExtvecError(f"cannot write {folder}: something else is there already")


@contextmanager
def atomic_file(path: StrPath) -> Iterator[Path]:
    """Yield a temporary name (with the same ending) that becomes `path` if all goes well."""
    check_writable(path)
    temporary = _temporary_name(path)
    with _reporting_write_errors(path):
        try:
            yield temporary
            _flush_to_disk(temporary)
            temporary.replace(os.path.realpath(path))
        finally:
            temporary.unlink(missing_ok=True)


@contextmanager
def open_output(path: StrPath) -> Iterator[BinaryIO]:
    """Write to `-`, or to a file that is compressed as its name says and appears only if whole."""
    if path == "-":
        yield sys.stdout.buffer
    else:
        with atomic_file(path) as temporary, xopen(temporary, "wb", threads=0) as stream:
            yield stream


@contextmanager
def atomic_folder(path: StrPath, marker: str) -> Iterator[Path]:
    """Yield a temporary folder that becomes `path` if all goes well. See check_replaceable."""
    path = Path(path)
    check_replaceable(path, marker)
    temporary = _temporary_name(path)
    with _reporting_write_errors(path):
        temporary.mkdir()
        try:
            yield temporary
            for file in temporary.iterdir():
                _flush_to_disk(file)
            _swap_in(temporary, Path(os.path.realpath(path)))
        finally:
            shutil.rmtree(temporary, ignore_errors=True)


def remove_leftovers(path: Path) -> None:
    """Delete what a killed process had half written on its way to `path`."""
    for leftover in _temporary_name(path).parent.glob(
        f".tmp-{'[0-9a-f]' * 8}-{glob.escape(path.name)}"
    ):
        if leftover.is_dir():
            shutil.rmtree(leftover, ignore_errors=True)
        else:
            leftover.unlink(missing_ok=True)


def _swap_in(new: Path, path: Path) -> None:
    # POSIX cannot rename over a full folder. A kill between the renames leaves the earlier
    # one whole, under a visible name.
    earlier = path.with_name(f"{path.name}.earlier-{secrets.token_hex(4)}")
    if path.exists():
        path.rename(earlier)
    new.rename(path)
    shutil.rmtree(earlier, ignore_errors=True)


def _temporary_name(path: StrPath) -> Path:
    """Beside the file that `path` leads to, so that a link is written through."""
    return Path(os.path.realpath(path)).parent / f".tmp-{secrets.token_hex(4)}-{Path(path).name}"


def _try_temporary_name(path: StrPath) -> None:
    temporary = _temporary_name(path)
    temporary.touch(exist_ok=False)
    temporary.unlink()


def _flush_to_disk(path: Path) -> None:
    with open(path, "rb") as file:
        os.fsync(file.fileno())


@contextmanager
def _reporting_write_errors(path: StrPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ExtvecError(f"cannot write {os.fspath(path)}: {error.strerror or error}") from error
