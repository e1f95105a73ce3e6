"""Text files to one CoNLL-U file, as a stream, on several processes."""

import os
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice

from extvec.corpus.sources import expand
from extvec.errors import ExtvecError, check_choice, warn
from extvec.files import StrPath, check_writable, display_name, open_input, open_output
from extvec.lines import Line, decode_lines, decode_pieces, line_error
from extvec.parallel import MAX_THREADS, thread_count
from extvec.parsing import DEFAULT_PARSER, LAYOUTS
from extvec.parsing.parser import MAX_SENTENCE_TOKENS, Parser, shared_parser
from extvec.parsing.processes import process_map
from extvec.progress import progress_bar

# No longer than this, a passage cannot hold a sentence that the corpus reader would refuse.
_PASSAGE_CHARACTERS = MAX_SENTENCE_TOKENS
_JOB_CHARACTERS = 40_000
# Starting a process and loading its parser takes about as long as two jobs.
_JOBS_WORTH_PROCESSES = 5
# Each holds a copy of spaCy and the parser, about 0.4 GB.
_DEFAULT_MAX_PROCESSES = 8

_UP_TO_LAST_SENTENCE_END = re.compile(r".*(?:[^\W\dA-Z_]{2} ?[.!?][\"'”’)]*\s|[。！？])", re.S)
_UP_TO_LAST_SPACE = re.compile(r".*\s", re.S)


@dataclass(frozen=True)
class _Job:
    parser: StrPath
    tokenised: bool
    one_sentence_each: bool
    path: StrPath
    passages: list[Line]


@dataclass(frozen=True)
class _Result:
    conllu: bytes
    sentences: int
    tokens: int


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
        _Job(parser, tokenised, layout == "sentences", path, passages)
        for path in paths
        for passages in _batches(_passages(path, encoding, layout))
    )
    sentences = tokens = 0
    with (
        open_output(output) as stream,
        closing(_run_all(jobs, workers)) as results,
        progress_bar("parsing", not progress) as bar,
    ):
        for result in results:
            stream.write(result.conllu)
            sentences += result.sentences
            tokens += result.tokens
            bar.update(result.tokens)
        if not tokens:
            raise ExtvecError(f"{', '.join(map(display_name, inputs))}: no text to parse")
    return sentences, tokens


def _passages(path: StrPath, encoding: str, layout: str) -> Iterator[Line]:
    """The texts to parse, each with the line on which it ends."""
    with open_input(path) as stream:
        if layout == "sentences":
            yield from decode_lines(stream, path, encoding)
        else:
            pieces = decode_pieces(stream, path, encoding, _PASSAGE_CHARACTERS)
            yield from _paragraphs(pieces, path, layout)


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


def _batches(passages: Iterable[Line]) -> Iterator[list[Line]]:
    batch, characters = [], 0
    for number, text in passages:
        if text := text.strip():
            batch.append((number, text))
            characters += len(text)
        if characters >= _JOB_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _run_all(jobs: Iterator[_Job], workers: int) -> Generator[_Result, None, None]:
    first = list(islice(jobs, _JOBS_WORTH_PROCESSES))
    if workers == 1 or len(first) < _JOBS_WORTH_PROCESSES:
        yield from map(_run, chain(first, jobs))
    else:
        yield from process_map(_run, chain(first, jobs), workers)


def _run(job: _Job) -> _Result:
    parser = shared_parser(job.parser)
    texts = [text.split() if job.tokenised else text for _, text in job.passages]
    if job.one_sentence_each:
        _check_lengths(job, parser)
        sentences = list(parser.parse(texts))
    else:
        sentences = list(chain.from_iterable(parser.split(texts)))
    for token in chain.from_iterable(sentences):
        # A range within a passage says nothing about the file.
        if token["misc"]:
            token["misc"].pop("TokenRange", None)
            token["misc"] = token["misc"] or None
    conllu = "".join(sentence.serialize() for sentence in sentences).encode()
    return _Result(conllu, len(sentences), sum(map(len, sentences)))


def _check_lengths(job: _Job, parser: Parser) -> None:
    for number, text in job.passages:
        if len(text) > MAX_SENTENCE_TOKENS:
            tokens = len(text.split() if job.tokenised else parser.tokenise(text))
            if tokens > MAX_SENTENCE_TOKENS:
                cause = (
                    f"a sentence of {tokens:,} tokens; the limit is {MAX_SENTENCE_TOKENS:,} "
                    "(--layout paragraphs divides lines into sentences)"
                )
                raise line_error(job.path, number, cause)
