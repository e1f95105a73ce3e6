"""Text files as numbered lines."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import BinaryIO, TypeAlias

from extvec.errors import ExtvecError
from extvec.storage.reading import StrPath, display_name, open_input

MAX_LINE_CHARACTERS = 1 << 20
# For a file that is held in memory.
MAX_BYTES = 256 << 20

Line: TypeAlias = tuple[int, str]

# surrogateescape leaves a surrogate for each bad byte. NULs come from binary or UTF-16 files.
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def line_error(path: StrPath, line: int, cause: str) -> ExtvecError:
    return ExtvecError(f"{display_name(path)}, line {line}: {cause}")


def read_lines(path: StrPath, encoding: str = "utf-8", flag: str = "--encoding") -> list[Line]:
    """Each line's number and text, without its line end. `flag` is what sets the encoding."""
    with open_input(path) as stream:
        content = stream.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ExtvecError(f"{display_name(path)}: over the limit of {MAX_BYTES >> 20} MiB")
    return list(decode_lines(io.BytesIO(content), path, encoding, flag))


def decode_lines(
    stream: BinaryIO, path: StrPath, encoding: str, flag: str = "--encoding"
) -> Iterator[Line]:
    for number, piece in decode_pieces(stream, path, encoding, MAX_LINE_CHARACTERS + 1, flag):
        line = piece.removesuffix("\n")
        if len(line) > MAX_LINE_CHARACTERS:
            raise line_error(path, number, f"over the limit of {MAX_LINE_CHARACTERS:,} characters")
        yield number, line


def decode_pieces(
    stream: BinaryIO, path: StrPath, encoding: str, size: int, flag: str = "--encoding"
) -> Iterator[Line]:
    """Each line's number and text, with its "\\n", in pieces of at most `size` characters."""
    try:
        "".encode(encoding)
    except LookupError:
        raise ExtvecError(f"{flag} {encoding}: no such text encoding") from None
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    advice = f"not {encoding} text; name the file's encoding with {flag}"
    number = 1
    try:
        with io.TextIOWrapper(stream, codec, "surrogateescape") as text:
            while piece := text.readline(size):
                if found := _NOT_TEXT.search(piece):
                    seen = "a NUL, so " if found[0] == "\0" else ""
                    raise line_error(path, number, seen + advice)
                yield number, piece
                number += piece.endswith("\n")
    except UnicodeError:
        raise line_error(path, number, advice) from None
