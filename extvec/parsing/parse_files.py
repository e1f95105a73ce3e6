"""Text files to one CoNLL-U file, as a stream, on several processes."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from itertools import chain, islice
from operator import itemgetter
from typing import Any

import joblib

from extvec.corpus.sources import expand
from extvec.errors import ExtvecError, check_choice, warn
from extvec.files import StrPath, check_writable, display_name, open_input, open_output
from extvec.lines import Line, decode_lines, decode_pieces, line_error
from extvec.parallel import MAX_THREADS, thread_count
from extvec.parsing import DEFAULT_PARSER, LAYOUTS
from extvec.parsing.parser import MAX_SENTENCE_TOKENS, batches, shared_parser
from extvec.progress import progress_bar

# No longer than this, a passage cannot hold a sentence that the corpus reader would refuse.
_PASSAGE_CHARACTERS = MAX_SENTENCE_TOKENS
_JOB_CHARACTERS = 40_000
# Starting a process and loading its parser takes about as long as two jobs.
_JOBS_WORTH_PROCESSES = 5
_JOBS_AT_ONCE = 4  # for each process
_IDLE_SECONDS = 5
# Each holds a copy of spaCy and the parser, about 0.4 GB.
_DEFAULT_MAX_PROCESSES = 8

_UP_TO_LAST_SENTENCE_END = re.compile(r".*(?:[^\W\dA-Z_]{2} ?[.!?][\"'”’)]*\s|[。！？])", re.S)
_UP_TO_LAST_SPACE = re.compile(r".*\s", re.S)


def parse_files(
    inputs: Sequence[StrPath],
    output: StrPath,
    *,
    parser: StrPath = DEFAULT_PARSER,
    layout: str | None = None,
    tokenised: bool = False,
    encoding: str = "utf-8",
    processes: int | None = None,
    progress: bool = False,
) -> tuple[int, int]:
    """Write `output` (or `-`) whole or not at all. Returns the sentences and tokens written."""
    layout = layout or ("sentences" if tokenised else "paragraphs")
    check_choice("--layout", layout, LAYOUTS)
    if processes is not None and not 1 <= processes <= MAX_THREADS:
        raise ExtvecError(f"--processes must be from 1 to {MAX_THREADS}, not {processes}")
    workers = processes or min(thread_count(None), _DEFAULT_MAX_PROCESSES)
    paths = [str(source.path) for source in expand(inputs, encoding)]
    if output != "-":
        check_writable(output)
        if os.path.exists(output) and any(p != "-" and os.path.samefile(p, output) for p in paths):
            raise ExtvecError(f"{os.fspath(output)} is also an input; choose another output")
    shared_parser(parser)
    jobs = (
        joblib.delayed(_parse)(passages, path, parser, tokenised, layout)
        for path in paths
        for passages in batches(_passages(path, encoding, layout), _JOB_CHARACTERS, itemgetter(1))
    )
    sentences = tokens = 0
    with open_output(output) as stream, progress_bar("parsing", not progress) as bar:
        for conllu, lengths in _run_all(jobs, workers):
            stream.write(conllu)
            sentences, tokens = sentences + len(lengths), tokens + sum(lengths)
            bar.update(sum(lengths))
        if not tokens:
            raise ExtvecError(f"{', '.join(map(display_name, inputs))}: no text to parse")
    return sentences, tokens


def _passages(path: StrPath, encoding: str, layout: str) -> Iterator[Line]:
    """The texts to parse, each with the line on which it ends."""
    with open_input(path) as stream:
        pieces = decode_pieces(stream, path, encoding, _PASSAGE_CHARACTERS)
        lines = decode_lines(stream, path, encoding)
        for number, text in lines if layout == "sentences" else _paragraphs(pieces, path, layout):
            if text := text.strip():
                yield number, text


def _paragraphs(pieces: Iterable[Line], path: StrPath, layout: str) -> Iterator[Line]:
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
        if at_line_end and (layout == "paragraphs" or (at_line_start and piece.isspace())):
            yield number, held
            held = ""
        at_line_start = at_line_end
    yield number, held


def _run_all(jobs: Iterator[Any], workers: int) -> Iterator[Any]:
    """A few jobs at a time, so that memory stays flat. A text of few jobs starts no process."""
    parallel = None
    while some := list(islice(jobs, _JOBS_AT_ONCE * workers)):
        processes = workers if len(some) >= _JOBS_WORTH_PROCESSES else 1
        parallel = parallel or joblib.Parallel(processes, idle_worker_timeout=_IDLE_SECONDS)
        try:
            yield from parallel(some)
        except BrokenExecutor as error:
            raise ExtvecError("a worker died; if memory ran out, lower --processes") from error


def _parse(
    passages: list[Line], path: StrPath, pipeline: StrPath, tokenised: bool, layout: str
) -> tuple[bytes, list[int]]:
    """CoNLL-U, and its sentences' lengths."""
    parser = shared_parser(pipeline)
    texts = [text.split() if tokenised else text for _, text in passages]
    if layout == "sentences":
        for number, text in passages:
            # A text has no more tokens than characters, so few need counting.
            count = len(text)
            if count > MAX_SENTENCE_TOKENS:
                count = len(text.split() if tokenised else parser.tokenise(text))
            if count > MAX_SENTENCE_TOKENS:
                cause = f"a sentence of {count:,} tokens; the limit is {MAX_SENTENCE_TOKENS:,}"
                raise line_error(path, number, f"{cause} (--layout paragraphs divides lines)")
        sentences = list(parser.parse(texts))
    else:
        sentences = list(chain.from_iterable(parser.split(texts)))
    for token in chain.from_iterable(sentences):
        # TokenRange counts within a passage, so it says nothing about the file.
        token["misc"] = {"SpaceAfter": "No"} if "SpaceAfter" in (token["misc"] or {}) else None
    conllu = "".join(sentence.serialize() for sentence in sentences).encode()
    return conllu, list(map(len, sentences))
