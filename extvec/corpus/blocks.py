"""Cuts a source into pieces that threads can read independently, and words what goes wrong."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from extvec._native.reader import MAX_LINE, MAX_SENTENCE, Block
from extvec.corpus.sources import Source
from extvec.errors import ExtvecError

MAX_SENTENCE_BYTES = 32 << 20

# Where a new piece may start: just after the first byte of one of these.
_BOUNDARIES = {
    "conll": (b"\n1\t", b"\r1\t", b"\n\n", b"\n\r\n"),
    "text": (b"\n", b" ", b"\t"),
    "pairs": (b"\n",),
}

_CAUSES = {
    "columns": "expected 10 tab-separated columns, found {detail}",
    "bad id": "expected ID {detail}, found {columns[0]!r:.40}",
    "empty field": "FORM or DEPREL is empty",
    "bad head": "HEAD is {columns[6]!r:.40}, not a token number (is the file parsed?)",
    "head range": "HEAD {columns[6]:.40} is out of range in a sentence of {detail} tokens",
    "cycle": "the HEADs form a cycle",
    "long sentence": f"the sentence is over the limit of {MAX_SENTENCE:,} tokens",
    "long line": f"the line is over the limit of {MAX_LINE >> 20} MiB",
    "long word": f"a word is over the limit of {MAX_LINE >> 20} MiB",
    "nul": "a NUL byte: this is not text, or it needs --encoding (utf-16?)",
    "not a pair": "expected a target and a context, found {detail} fields",
}


@dataclass(frozen=True)
class Piece:
    source: Source
    layout: str
    data: bytes
    is_first: bool
    is_whole: bool = True  # False: cut at the size limit, in the middle of a sentence


def pieces(source: Source, layout: str | None) -> Iterator[Piece]:
    chunks = iter(source.chunks())
    pending = next(chunks, b"").removeprefix(codecs.BOM_UTF8)
    layout = layout or source.layout or _guess_layout(pending)
    is_first = True
    for chunk in chunks:
        cut = next((at + 1 for b in _BOUNDARIES[layout] if (at := chunk.rfind(b)) >= 0), 0)
        if cut:
            yield Piece(source, layout, b"".join([pending, memoryview(chunk)[:cut]]), is_first)
            pending, is_first = chunk[cut:], False
        else:
            pending += chunk
            if len(pending) > MAX_SENTENCE_BYTES:
                yield Piece(source, layout, pending, is_first, is_whole=False)
                return
    yield Piece(source, layout, pending + b"\n", is_first)


def _guess_layout(start: bytes) -> str:
    """CoNLL if the first tokens look like it, even with too few columns or spaces for tabs."""
    content = re.finditer(rb"(?<![^\r\n])[ \t]*[^#\s][^\r\n]*", start)
    lines = [match[0] for match in islice(content, 2)]
    if not lines:
        return "conll"
    if re.match(rb"\d+([-.]\d+)?(\t[^\t]*){4}", lines[0]):
        return "conll"
    spaced = re.compile(rb"[12](-\d+)?( +\S+){5} +(\d+|_)( +\S+){3} *")
    return "conll" if all(spaced.fullmatch(line) for line in lines) else "text"


def encoding_fault(piece: Piece) -> tuple[int, str] | None:
    """The line (from 0) and cause if the piece is not UTF-8."""
    try:
        codecs.utf_8_decode(piece.data, "strict", piece.is_whole)
    except UnicodeDecodeError as error:
        line = len(piece.data[: error.start + 1].splitlines()) - 1
        byte = piece.data[error.start]
        return line, f"not UTF-8 (byte 0x{byte:02X}); name the file's encoding with --encoding"
    return None


def reading_fault(piece: Piece, block: Block) -> tuple[int, str]:
    """The line (from 0) and cause of the block's first fault."""
    assert block.fault is not None
    line = piece.data.splitlines()[block.fault_line].decode(errors="replace")
    cause = _CAUSES[block.fault].format(detail=block.fault_detail, columns=line.split("\t"))
    if block.fault == "columns" and "\t" not in line and " " in line:
        cause += " (spaces for tabs?)"
    return block.fault_line, cause


def oversize_error(place: str) -> ExtvecError:
    return ExtvecError(
        f"{place}: no sentence ends within the limit of {MAX_SENTENCE_BYTES >> 20} MiB"
    )
