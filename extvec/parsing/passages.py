"""A text file as the passages that the parser takes one at a time."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise

from extvec.errors import warn
from extvec.parsing.parser import MAX_SENTENCE_TOKENS
from extvec.storage.lines import Line, decode_lines, decode_pieces, line_error
from extvec.storage.reading import StrPath, display_name, open_input

# No longer than this, a passage cannot hold a sentence that the corpus reader would refuse.
_PASSAGE_CHARACTERS = MAX_SENTENCE_TOKENS
_SAMPLE_PASSAGES = 500
_WRAPPED_WIDTH = 100
_WRAPPED_LINES = 10

_UP_TO_LAST_SENTENCE_END = re.compile(r".*(?:[^\W\dA-Z_]{2} ?[.!?][\"'”’)]*\s|[。！？])", re.S)
_UP_TO_LAST_SPACE = re.compile(r".*\s", re.S)
_CONLL_LINE = re.compile(r"1(?:\t[^\t]+){5}\t(?:\d+|_)(?:\t[^\t]+){3}")


def visible_length(text: str) -> int:
    return sum(map(len, text.split()))


def count_characters(paths: Sequence[str], encoding: str) -> int | None:
    """All but white space; None if there is a pipe. Also finds bad bytes before the slow part."""
    if not all(path != "-" and os.path.isfile(path) for path in paths):
        return None
    total = 0
    for path in paths:
        with open_input(path) as stream:
            pieces = decode_pieces(stream, path, encoding, _PASSAGE_CHARACTERS)
            total += sum(visible_length(piece) for _, piece in pieces)
    return total


def read_passages(path: StrPath, encoding: str, layout: str | None) -> Iterator[Line]:
    """The texts to parse, each with the line on which it ends. No layout means "paragraphs"."""
    with open_input(path) as stream:
        if layout == "sentences":
            texts = decode_lines(stream, path, encoding)
        else:
            pieces = decode_pieces(stream, path, encoding, _PASSAGE_CHARACTERS)
            texts = _paragraphs(pieces, path, layout == "wrapped")
        passages = ((number, text.strip()) for number, text in texts if text.strip())
        sample = list(islice(passages, _SAMPLE_PASSAGES))
        for number, text in sample:
            if any(map(_CONLL_LINE.fullmatch, text.split("\n"))):
                raise line_error(path, number, "this is CoNLL-U already, and needs no parser")
        if not layout and _is_wrapped([text for _, text in sample]):
            warn(
                f"{display_name(path)}: its lines seem to break in mid-sentence, and each is "
                "parsed alone; if so, give --layout wrapped"
            )
        yield from chain(sample, passages)


def _is_wrapped(lines: list[str]) -> bool:
    """Whether many short lines end in a word and run on in lower case, in a text with capitals."""
    running_on = sum(
        len(line) <= _WRAPPED_WIDTH and line[-1].isalpha() and following[0].islower()
        for line, following in pairwise(lines)
    )
    return running_on >= max(_WRAPPED_LINES, len(lines) / 5) and not all(map(str.islower, lines))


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
