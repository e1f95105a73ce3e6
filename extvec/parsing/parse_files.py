"""Text files to one CoNLL-U file, as a stream, on several processes."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from itertools import chain, islice
from operator import itemgetter
from typing import Any, NamedTuple

import joblib

from extvec.corpus.sources import expand
from extvec.errors import ExtvecError
from extvec.parallel import MAX_THREADS, thread_count
from extvec.parsing import DEFAULT_PARSER
from extvec.parsing.parser import MAX_SENTENCE_TOKENS, batches, shared_parser
from extvec.parsing.passages import count_characters, read_passages, visible_length
from extvec.progress import progress_bar
from extvec.storage.kinds import starting_with
from extvec.storage.lines import Line, line_error
from extvec.storage.reading import StrPath, display_name
from extvec.storage.writing import check_file, open_output
from extvec.system.processes import exit_with_parent

CONLLU_FILE = starting_with("CoNLL-U", rb"(\s|#.*\n)*1(-\d+)?(\t[^\t\n]*){9}")

_JOB_CHARACTERS = 40_000
# Starting a process and loading its parser takes about as long as two jobs.
_JOBS_WORTH_PROCESSES = 5
_JOBS_AT_ONCE = 4  # for each process
_IDLE_SECONDS = 5
# Each holds a copy of spaCy and the parser, about 0.4 GB.
DEFAULT_MAX_PROCESSES = 8


class _Parsed(NamedTuple):
    opens: str | None  # the file that these sentences are the first of
    sentences: list[bytes]
    tokens: int
    characters: int


def parse_files(
    inputs: Sequence[StrPath],
    output: StrPath,
    *,
    parser: StrPath = DEFAULT_PARSER,
    layout: str | None = None,
    tokenised: bool = False,
    encoding: str = "utf-8",
    processes: int | None = None,
    ids: bool = True,
    progress: bool = False,
) -> tuple[int, int]:
    """Write `output` (or `-`) whole or not at all. Returns the sentences and tokens written."""
    if processes is not None and not 1 <= processes <= MAX_THREADS:
        raise ExtvecError(f"--processes must be from 1 to {MAX_THREADS}, not {processes}")
    workers = processes or min(thread_count(None), DEFAULT_MAX_PROCESSES)
    paths = [str(source.path) for source in expand(inputs, encoding)]
    if output != "-":
        check_file(output, CONLLU_FILE)
    layout = layout or ("sentences" if tokenised else None)
    total = count_characters(paths, encoding)
    shared_parser(parser)
    jobs = (
        joblib.delayed(_parse)(passages, path, index == 0, parser, tokenised, layout)
        for path in paths
        for index, passages in enumerate(
            batches(
                read_passages(path, encoding, layout, not progress), _JOB_CHARACTERS, itemgetter(1)
            )
        )
    )
    sentences = tokens = 0
    with (
        open_output(output, CONLLU_FILE) as stream,
        progress_bar("parsing", not progress, unit=" characters", total=total) as bar,
    ):
        for result in _run_all(jobs, workers):
            if ids and result.opens:
                stream.write(_newdoc(result.opens))
            for conllu in result.sentences:
                sentences += 1
                stream.write(b"# sent_id = %d\n" % sentences + conllu if ids else conllu)
            tokens += result.tokens
            bar.update(result.characters)
        if not tokens:
            raise ExtvecError(f"{', '.join(map(display_name, inputs))}: no text to parse")
    return sentences, tokens


def _newdoc(path: str) -> bytes:
    comment = "# newdoc" if path == "-" else f"# newdoc id = {'_'.join(path.split())}"
    return comment.encode(errors="replace") + b"\n"


def _run_all(jobs: Iterator[Any], workers: int) -> Iterator[_Parsed]:
    """A few jobs at a time, so that memory stays flat. A text of few jobs starts no process."""
    parallel = None
    while some := list(islice(jobs, _JOBS_AT_ONCE * workers)):
        processes = workers if len(some) >= _JOBS_WORTH_PROCESSES else 1
        parallel = parallel or joblib.Parallel(
            processes,
            idle_worker_timeout=_IDLE_SECONDS,
            initializer=exit_with_parent,
            initargs=(os.getpid(),),
        )
        try:
            yield from parallel(some)
        except BrokenExecutor as error:
            raise ExtvecError("a worker died; if memory ran out, lower --processes") from error


def _parse(
    passages: list[Line],
    path: str,
    is_first: bool,
    pipeline: StrPath,
    tokenised: bool,
    layout: str | None,
) -> _Parsed:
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
    return _Parsed(
        path if is_first else None,
        [sentence.serialize().encode() for sentence in sentences],
        sum(map(len, sentences)),
        sum(visible_length(text) for _, text in passages),
    )
