"""Reading files that may be compressed, and writing so that a failure loses nothing."""

import glob
import json
import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

from xopen import xopen

from extvec.errors import ExtvecError, warn
from extvec.guard import note_input, refuse_input, reserve

StrPath = str | os.PathLike[str]

COMPRESSION_SUFFIXES = (".gz", ".xz", ".bz2", ".zst")
_DECOMPRESSION_ERRORS = ("error", "IsalError", "LZMAError", "ZstdError")  # the first is zlib's
_KINDS = ("model", "corpus", "propstore", "classifier", "coref")
_ARCHIVE = re.compile(rb"(?P<zip>PK\x03\x04)|(?P<tar>.{257}ustar(?:  )?\0)", re.DOTALL)
_OUR_FORMAT = re.compile(rb'"format"\s*:\s*"extvec-')
_MANIFEST_BYTES = 1 << 20


def display_name(path: StrPath) -> str:
    return "standard input" if path == "-" else os.fspath(path)


@contextmanager
def open_input(path: StrPath) -> Iterator[BinaryIO]:
    """Open a file, or `-`, as decompressed bytes. Failures to read it become ExtvecError."""
    note_input(path)
    try:
        with _open_raw(path) as raw, xopen(raw, "rb", threads=0) as stream:
            if archive := _ARCHIVE.match(stream.peek(512)):  # type: ignore[attr-defined]
                raise OSError(f"a {archive.lastgroup} archive; unpack it first")
            yield stream
    except OSError as error:
        raise ExtvecError(f"{display_name(path)}: {error.strerror or error}") from error
    except Exception as error:
        # Each of xopen's back ends has an error class of its own, and they share no base.
        if isinstance(error, EOFError) or type(error).__name__ in _DECOMPRESSION_ERRORS:
            raise ExtvecError(f"{display_name(path)}: truncated or damaged ({error})") from error
        raise


@contextmanager
def _open_raw(path: StrPath) -> Iterator[BinaryIO]:
    """A stream with no name, since xopen would trust a name's ending over the content."""
    # Not sys.stdin.buffer: a thread left waiting on that one makes Python abort at exit.
    with nullcontext(sys.stdin) if path == "-" else open(path, "rb", buffering=0) as file:
        if file is None:
            raise OSError("it is closed")
        with open(file.fileno(), "rb", closefd=False) as stream:
            yield stream


def is_manifest(path: Path) -> bool:
    """Whether extvec wrote this JSON file. Users have a model.json or corpus.json of their own."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return bool(_OUR_FORMAT.search(file.read(_MANIFEST_BYTES)))


def kind_of(folder: Path) -> str | None:
    """Which of extvec's stored folders this is, if any."""
    return next((kind for kind in _KINDS if is_manifest(folder / f"{kind}.json")), None)


def check_writable(path: StrPath) -> None:
    """Fail now, rather than after a long job, if the file `path` cannot or must not be written."""
    with _reporting_write_errors(path):
        _check_file(path)
        reserve(path)


def check_replaceable(folder: StrPath, marker: str) -> None:
    """The same for a folder, which may replace an empty one, or one of ours that holds `marker`."""
    folder = Path(folder)
    with _reporting_write_errors(folder):
        _check_place(folder)
        reserve(folder)
        is_other = folder.exists() and not is_manifest(folder / marker)
        if is_other and (not folder.is_dir() or any(folder.iterdir())):
            raise OSError("something else is there already")
    for name in _listed_files(folder / marker):
        refuse_input(folder / name)


def _check_file(path: StrPath) -> None:
    if Path(path).exists() and not Path(path).is_file():
        raise OSError("it is a folder" if Path(path).is_dir() else "it is not a regular file")
    _check_place(path)


def _check_place(path: StrPath) -> None:
    refuse_input(path)
    temporary = _temporary_name(path)
    if kind := kind_of(temporary.parent):
        raise OSError(f"its folder is an extvec {kind}; write outside it")
    temporary.touch(exist_ok=False)
    temporary.unlink()


@contextmanager
def atomic_file(path: StrPath) -> Iterator[Path]:
    """Yield a temporary name (with the same ending) that becomes `path` if all goes well."""
    temporary = _temporary_name(path)
    with _reporting_write_errors(path):
        _check_file(path)
        try:
            yield temporary
            refuse_input(path)  # a command may open its input as it writes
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
            _swap_in(temporary, Path(os.path.realpath(path)), marker)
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


def _swap_in(new: Path, path: Path, marker: str) -> None:
    """Files that the user has put in the earlier folder move to the new one."""
    if not path.exists():
        new.rename(path)
        return
    # An older manifest lists no files, so only those that are replaced are known to be ours.
    ours = _listed_files(path / marker) or set(os.listdir(new))
    for name in ours:
        refuse_input(path / name)
    # POSIX cannot rename over a full folder. A kill between the renames leaves the earlier
    # one whole, under a visible name.
    is_working_folder = path.samefile(".")
    earlier = path.rename(path.with_name(f"{path.name}.earlier-{secrets.token_hex(4)}"))
    new.rename(path)
    if is_working_folder:
        os.chdir(path)
    for entry in list(earlier.iterdir()):
        if entry.name in ours:
            entry.unlink()
        elif not os.path.lexists(path / entry.name):
            entry.rename(path / entry.name)
    if kept := os.listdir(earlier):
        warn(f"{path} now needs the name {kept[0]}; your file of that name is in {earlier}")
    else:
        earlier.rmdir()


def _listed_files(manifest: Path) -> set[str]:
    """What extvec wrote in a stored folder; nothing if the manifest does not say."""
    try:
        return {manifest.name, *json.loads(manifest.read_bytes())["checksums"].keys()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return set()


def _temporary_name(path: StrPath) -> Path:
    """Beside the file that `path` leads to, so that a link is written through."""
    return Path(os.path.realpath(path)).parent / f".tmp-{secrets.token_hex(4)}-{Path(path).name}"


def _flush_to_disk(path: Path) -> None:
    with open(path, "rb") as file:
        os.fsync(file.fileno())


@contextmanager
def _reporting_write_errors(path: StrPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ExtvecError(f"cannot write {os.fspath(path)}: {error.strerror or error}") from error
