"""Cuts a source into pieces that threads can read independently, and words what goes wrong."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from extvec._native.reader import MAX_LINE, MAX_SENTENCE, Block
from extvec.corpus.sources import Source

MAX_SENTENCE_BYTES = 32 << 20
OVERSIZE = f"no sentence ends within the limit of {MAX_SENTENCE_BYTES >> 20} MiB"

# Where a new piece may start: just after the first byte of one of these.
BOUNDARIES = {
    "conll": (b"\n1\t", b"\r1\t", b"\n\n", b"\n\r\n"),
    "text": (b"\n", b" ", b"\t"),
    "pairs": (b"\n",),
}

_LINES_TO_GUESS_FROM = 50
_TOKEN_LINE = re.compile(rb"\d+([-.]\d+)?((\t[^\t]*){4}|( +\S+){5} +(\d+|_)( +\S+){3} *$)")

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
    "not a pair": "expected a target and a context, found {detail} fields (is --model right?)",
}


@dataclass(frozen=True)
class Piece:
    source: Source
    layout: str
    data: bytes
    is_first: bool = False
    is_whole: bool = True  # False: cut at the size limit, in the middle of a sentence
    lines_passed_over: int = 0  # since the last piece, as they were other ranks'


def pieces(source: Source, layout: str | None) -> Iterator[Piece]:
    """The pieces in the source's share."""
    low, high = source.share
    is_first, lines = True, 0
    for index, piece in enumerate(_cut(source, layout)):
        # Steps of the golden ratio fall evenly into any split of [0, 1).
        if low <= index * 0.6180339887 % 1 < high:
            yield replace(piece, is_first=is_first, lines_passed_over=lines)
            is_first, lines = False, 0
        else:
            lines += piece.data.count(b"\n")


def _cut(source: Source, layout: str | None) -> Iterator[Piece]:
    chunks = iter(source.chunks())
    pending = next(chunks, b"").removeprefix(codecs.BOM_UTF8)
    layout = layout or layout_of(source, pending)
    for chunk in chunks:
        cut = next((at + 1 for b in BOUNDARIES[layout] if (at := chunk.rfind(b)) >= 0), 0)
        if cut:
            yield Piece(source, layout, b"".join([pending, memoryview(chunk)[:cut]]))
            pending = chunk[cut:]
        else:
            pending += chunk
            if len(pending) > MAX_SENTENCE_BYTES:
                yield Piece(source, layout, pending, is_whole=False)
                return
    yield Piece(source, layout, pending + b"\n")


def layout_of(source: Source, start: bytes) -> str:
    """CoNLL if most of the first lines look like it, even with the wrong columns."""
    if source.layout:
        return source.layout
    start = start.removeprefix(codecs.BOM_UTF8)
    content = re.finditer(rb"(?<![^\r\n])[ \t]*[^#\s][^\r\n]*", start)
    lines = [match[0] for match in islice(content, _LINES_TO_GUESS_FROM)]
    if not lines:
        return "conll" if re.match(rb"\s*(#\s|$)", start) else "text"  # comments, or hashtags
    return "conll" if 2 * sum(map(bool, map(_TOKEN_LINE.match, lines))) > len(lines) else "text"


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
    if block.fault == "columns" and not block.tokens and not piece.source.layout:
        cause += "; if this is plain text, say --input-format text"
    return block.fault_line, cause
