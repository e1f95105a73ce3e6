"""Text files as numbered lines."""

import codecs
import io
import re
from collections.abc import Iterator

from extvec.errors import ExtvecError
from extvec.files import StrPath, display_name, open_input

MAX_LINE_CHARACTERS = 1 << 20

# surrogateescape leaves a surrogate for each bad byte. NULs come from binary or UTF-16 files.
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def line_error(path: StrPath, line: int, cause: str) -> ExtvecError:
    return ExtvecError(f"{display_name(path)}, line {line}: {cause}")


def line_pieces(path: StrPath, encoding: str, size: int) -> Iterator[tuple[int, str]]:
    """Each line's number and text, with its "\\n", in pieces of at most `size` characters."""
    try:
        "".encode(encoding)
    except LookupError:
        raise ExtvecError(f"--encoding {encoding}: no such text encoding") from None
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    advice = f"not {encoding} text; name the file's encoding with --encoding"
    number = 1
    with open_input(path) as stream:
        text = io.TextIOWrapper(stream, codec, "surrogateescape")
        try:
            while piece := text.readline(size):
                if found := _NOT_TEXT.search(piece):
                    seen = "a NUL, so " if found[0] == "\0" else ""
                    raise line_error(path, number, seen + advice)
                yield number, piece
                number += piece.endswith("\n")
        except UnicodeError:
            raise line_error(path, number, advice) from None
        finally:
            text.detach()  # or it would close standard input


def numbered_lines(path: StrPath, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    """Each line's number and text, without its line end."""
    for number, piece in line_pieces(path, encoding, MAX_LINE_CHARACTERS + 1):
        line = piece.removesuffix("\n")
        if len(line) > MAX_LINE_CHARACTERS:
            raise line_error(path, number, f"over the limit of {MAX_LINE_CHARACTERS:,} characters")
        yield number, line
