"""Opening a file that may be compressed."""

import io
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any, BinaryIO

from xopen import xopen

from extvec.errors import ExtvecError
from extvec.storage.guard import note_input

StrPath = str | os.PathLike[str]

COMPRESSION_SUFFIXES = (".gz", ".xz", ".bz2", ".zst")
_DECOMPRESSION_ERRORS = ("error", "IsalError", "LZMAError", "ZstdError")  # the first is zlib's
_ARCHIVE = re.compile(rb"(?P<zip>PK\x03\x04)|(?P<tar>.{257}ustar(?:  )?\0)", re.DOTALL)


def display_name(path: StrPath) -> str:
    return "standard input" if path == "-" else os.fspath(path)


def without_compression_suffix(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSION_SUFFIXES else path


def open_input(path: StrPath) -> AbstractContextManager[BinaryIO]:
    """Open a file, or `-`, as decompressed bytes. Failures to read it become ExtvecError."""
    note_input(path)
    return _decompressed(_open_raw(path), display_name(path))


def open_file(file: IO[bytes], name: str) -> AbstractContextManager[BinaryIO]:
    """The same for a file that is open already, and stays so."""
    return _decompressed(as_stream(iter(lambda: file.read(1 << 20), b"")), name)


@contextmanager
def _decompressed(opening: AbstractContextManager[BinaryIO], name: str) -> Iterator[BinaryIO]:
    try:
        with opening as raw, xopen(raw, "rb", threads=0) as stream:
            if archive := _ARCHIVE.match(stream.peek(512)):  # type: ignore[attr-defined]
                raise OSError(f"a {archive.lastgroup} archive; unpack it first")
            yield stream
    except OSError as error:
        raise ExtvecError(f"{name}: {error.strerror or error}") from error
    except Exception as error:
        # Each of xopen's back ends has an error class of its own, and they share no base.
        if isinstance(error, EOFError) or type(error).__name__ in _DECOMPRESSION_ERRORS:
            raise ExtvecError(f"{name}: truncated or damaged ({error})") from error
        raise


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks, self._held = filter(None, chunks), io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._held.readinto(buffer):
            return size
        self._held = io.BytesIO(next(self._chunks, b""))
        return self._held.readinto(buffer)


def as_stream(chunks: Iterable[bytes]) -> BinaryIO:
    return io.BufferedReader(_Chunks(chunks), 1 << 20)


@contextmanager
def _open_raw(path: StrPath) -> Iterator[BinaryIO]:
    """A stream with no name, since xopen would trust a name's ending over the content."""
    # Not sys.stdin.buffer: a thread left waiting on that one makes Python abort at exit.
    with nullcontext(sys.stdin) if path == "-" else open(path, "rb", buffering=0) as file:
        if file is None:
            raise OSError("it is closed")
        with open(file.fileno(), "rb", closefd=False) as stream:
            yield stream
