"""Documents as the passages that the parser takes one at a time."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import BinaryIO, NamedTuple

from extvec.corpus.blocks import source_layout
from extvec.corpus.documents import Fields, check_size, file_fields
from extvec.corpus.options import ReadOptions
from extvec.corpus.selection import Selection
from extvec.corpus.sources import Source
from extvec.corpus.texts import read_texts
from extvec.errors import warn
from extvec.parsing.parser import MAX_SENTENCE_TOKENS
from extvec.progress import note
from extvec.storage.lines import Line, decode_lines, decode_pieces, line_error
from extvec.storage.reading import StrPath, as_stream, display_name

# No longer than this, a passage cannot hold a sentence that the corpus reader would refuse.
_PASSAGE_CHARACTERS = MAX_SENTENCE_TOKENS
_SAMPLE_LINES = 1000
_WIDEST_MARGIN = 132
_FEWEST_WRAPPED_LINES = 3
_FULL_LINE = 0.8  # of the margin

_UP_TO_LAST_SENTENCE_END = re.compile(r".*(?:[^\W\dA-Z_]{2} ?[.!?][\"'”’)]*\s|[。！？])", re.S)
_UP_TO_LAST_SPACE = re.compile(r".*\s", re.S)
_CONLL_LINE = re.compile(r"1(?:\t[^\t]+){5}\t(?:\d+|_)(?:\t[^\t]+){3}")


def visible_length(text: str) -> int:
    return sum(map(len, text.split()))


class Passage(NamedTuple):
    text: str
    file: str
    line: int  # on which it ends
    opens: Fields | None  # the document that it is the first of


def read_passages(sources: list[Source], options: ReadOptions) -> Iterator[Passage]:
    """The texts to parse, of the documents that the options choose."""
    selection, is_told = Selection(options), options.quiet
    for name, fields, stream in _documents(sources, options):
        if (opens := selection.choose(fields)) is None:
            continue
        check_size(opens)
        layout = options.layout
        if layout == "sentences":
            pieces = decode_lines(stream, name, "utf-8")
        else:
            pieces = decode_pieces(stream, name, "utf-8", _PASSAGE_CHARACTERS)
        sample = list(islice(pieces, _SAMPLE_LINES))
        for number, line in sample:
            if _CONLL_LINE.fullmatch(line.strip()):
                raise line_error(name, number, "this is CoNLL-U already, and needs no parser")
        if not layout and _is_wrapped([line.strip() for _, line in sample if line.strip()]):
            note(f"{name}: joining its hard-wrapped lines (see --layout)", is_told)
            layout, is_told = "wrapped", True
        pieces = chain(sample, pieces)
        texts = pieces if layout == "sentences" else _paragraphs(pieces, name, layout == "wrapped")
        for number, text in texts:
            if text.strip():
                yield Passage(text.strip(), name, number, opens)
                opens = None
    selection.report()


def _documents(
    sources: list[Source], options: ReadOptions
) -> Iterator[tuple[str, Fields, BinaryIO]]:
    """Each one's name in messages, its fields, and its text."""
    for source in sources:
        start, chunks = source.peek()
        if (format := source_layout(source, start, options).kind) in ("text", "conll"):
            yield source.name, file_fields(source.name), as_stream(chunks)
            continue
        for fields, text in read_texts(source, format, chunks, options, with_fields=True):
            stream = io.BytesIO(text.replace("\0", " ").encode(errors="replace"))
            yield f"{source.name}, document {fields['id']!r:.60}", fields, stream


def _is_wrapped(lines: list[str]) -> bool:
    """Whether it is punctuated prose, in which many lines reach a margin in mid-sentence."""
    margin = sorted(map(len, lines))[len(lines) * 9 // 10] if lines else 0
    running_on = sum(
        len(line) >= _FULL_LINE * margin and line.rstrip(",")[-1:].isalpha() and after[0].islower()
        for line, after in pairwise(lines)
    )
    is_prose = sum(not set(line).isdisjoint(".!?") for line in lines) >= len(lines) / 10
    is_common = running_on >= max(_FEWEST_WRAPPED_LINES, len(lines) / 5)
    return is_prose and is_common and margin <= _WIDEST_MARGIN


def _paragraphs(pieces: Iterable[Line], path: StrPath, wrapped: bool) -> Iterator[Line]:
    held, number, warned, at_line_start = "", 0, False, True
    for number, piece in pieces:
        held += piece
        while len(held) > _PASSAGE_CHARACTERS:
            start = held[:_PASSAGE_CHARACTERS]
            cut = _UP_TO_LAST_SENTENCE_END.match(start)
            if not cut and not warned:
                warned = True
                warn(
                    f"{display_name(path)}, line {number}: no sentence ends in "
                    f"{_PASSAGE_CHARACTERS:,} characters, so the text is divided at that length"
                )
            cut = cut or _UP_TO_LAST_SPACE.match(start)
            end = cut.end() if cut else _PASSAGE_CHARACTERS
            yield number, held[:end]
            held = held[end:]
        at_line_end = piece.endswith("\n")
        if at_line_end and (not wrapped or (at_line_start and piece.isspace())):
            yield number, held
            held = ""
        at_line_start = at_line_end
    yield number, held
