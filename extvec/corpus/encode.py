"""The one reader: any corpus source to integer columns, on all threads."""

import os
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from extvec._native.reader import Block, Interner
from extvec.corpus.blocks import OVERSIZE, Piece, encoding_fault, pieces, reading_fault
from extvec.corpus.columns import (
    COLUMN_TYPES,
    CORPUS_FORMAT,
    ColumnWriter,
    Corpus,
    needs_parse_error,
)
from extvec.corpus.options import ReadOptions
from extvec.corpus.sources import CorpusSource, Source, expand
from extvec.corpus.strings import Strings
from extvec.errors import ExtvecError, warn
from extvec.files import StrPath, check_replaceable, is_manifest
from extvec.parallel import ordered_map, read_ahead
from extvec.progress import progress_bar

# Pieces (of 2 MiB) that files still waiting their turn may decompress in advance.
_READ_AHEAD_PIECES = 64
# One thread merges the pieces' strings, and cannot keep up with more readers than this.
_MAX_READERS = 8


def encode(
    source: CorpusSource,
    options: ReadOptions | None = None,
    *,
    columns: Iterable[str] = (),
    parse_needed_by: str | None = None,
    choose: Callable[[list[Source]], list[Source]] = list,
) -> Corpus:
    """Read a corpus with its forms, its arcs and these other columns, or open an encoded one.

    `choose` picks the part to read.
    """
    options = options or ReadOptions(quiet=True)
    if folder := encoded_folder(source):
        corpus = Corpus.load(folder)
        if options.input_format == "pairs":
            raise ExtvecError(f"{folder} is an encoded corpus, not a file of pairs")
        if parse_needed_by:
            corpus.require_parse(parse_needed_by)
    else:
        sources = choose(expand(source, options.encoding))
        corpus = _Reader(options, columns, parse_needed_by).read(sources)
    return replace(corpus, threads=options.threads, work_dir=options.work_dir)


def save_encoded(source: CorpusSource, folder: StrPath, options: ReadOptions) -> None:
    """Write a folder that later commands open in place of the source. It has every column."""
    check_replaceable(folder, CORPUS_FORMAT.manifest)
    options = replace(options, work_dir=options.work_dir or Path(folder).parent)
    corpus = encode(source, options, columns=("lemma", "pos"))
    if not corpus.tokens:
        raise ExtvecError("the corpus is empty")
    corpus.save(folder)


def encoded_folder(source: CorpusSource) -> Path | None:
    """The folder, if the source is an encoded corpus."""
    items = list(source) if isinstance(source, list | tuple) else [source]
    paths = [Path(item) for item in items if isinstance(item, str | os.PathLike)]
    encoded = [path for path in paths if _is_encoded(path)]
    if encoded and len(items) > 1:
        raise ExtvecError(f"{encoded[0]} is an encoded corpus, which must be given on its own")
    return encoded[0] if encoded else None


def _is_encoded(folder: Path) -> bool:
    # One that has lost its manifest is still no folder of text.
    return is_manifest(folder / CORPUS_FORMAT.manifest) or os.path.isfile(folder / "form.npy")


@dataclass(frozen=True)
class _Parsed:
    piece: Piece
    block: Block
    not_utf8: tuple[int, str] | None


class _Reader:
    """Reads pieces in parallel, and joins them in order so that ids do not depend on timing."""

    def __init__(
        self, options: ReadOptions, columns: Iterable[str], parse_needed_by: str | None
    ) -> None:
        self._options, self._parse_needed_by = options, parse_needed_by
        self._names = ("form", *columns, "label")
        self._interners = {name: Interner() for name in self._names}
        self._columns = {
            name: ColumnWriter(COLUMN_TYPES[name], options.work_dir)
            for name in (*self._interners, "head")
        }
        self._offsets = ColumnWriter(np.int64, options.work_dir)
        self._offsets.append(np.zeros(1))
        self._last_offset = 0
        self._lines = self._sentences = 0  # of the current source
        self._skipped = 0
        self._first_skipped = ""

    def read(self, sources: list[Source]) -> Corpus:
        threads = min(self._options.threads, _MAX_READERS)
        with (
            closing(self._pieces(sources, threads)) as cut,
            closing(ordered_map(self._parse, cut, threads)) as results,
            progress_bar("reading", self._options.quiet) as bar,
        ):
            for parsed in filter(None, results):
                self._check(parsed)
                self._append(parsed.piece, parsed.block)
                bar.update(parsed.block.tokens)
        if self._skipped:
            warn(f"skipped {self._skipped:,} invalid sentence(s); the first: {self._first_skipped}")
        return Corpus(
            self._offsets.finish(),
            {name: column.finish() for name, column in self._columns.items()},
            {name: Strings(interner.lines()) for name, interner in self._interners.items()},
        )

    def _pieces(self, sources: list[Source], threads: int) -> Generator[Piece | None, None, None]:
        streams = (pieces(source, self._options.input_format) for source in sources)
        if any(source.path is None for source in sources):
            # The caller's iterator may be tied to its thread, as a database cursor is.
            for stream in streams:
                yield from stream
        else:
            lanes = min(threads, len(sources))
            yield from read_ahead(streams, lanes, _READ_AHEAD_PIECES // max(lanes, 2))

    def _parse(self, piece: Piece | None) -> _Parsed | None:
        if piece is None:  # a pause in the input, which moves the pieces in flight along
            return None
        block = Block(piece.data, piece.layout, self._names, self._options.skip_invalid)
        return _Parsed(piece, block, encoding_fault(piece))

    def _check(self, parsed: _Parsed) -> None:
        piece, block = parsed.piece, parsed.block
        if piece.is_first:
            self._lines = self._sentences = 0
        self._lines += piece.lines_passed_over
        if parsed.not_utf8:
            raise ExtvecError(self._describe(piece, *parsed.not_utf8))
        if not block.complete:
            hint = "" if block.fault in ("nul", "long word") else "; --skip-invalid skips it"
            raise ExtvecError(self._describe(piece, *reading_fault(piece, block)) + hint)
        if not piece.is_whole:
            raise ExtvecError(self._describe(piece, 0, OVERSIZE))
        if piece.layout == "text" and self._parse_needed_by and block.tokens:
            raise needs_parse_error(piece.source.name, self._parse_needed_by)
        if block.skipped and not self._skipped:
            self._first_skipped = self._describe(piece, *reading_fault(piece, block))
        self._skipped += block.skipped
        self._lines += block.lines
        self._sentences += len(block.ends) + block.skipped

    def _describe(self, piece: Piece, line: int, cause: str) -> str:
        if piece.source.path is not None:
            line += piece.source.lines_before() + self._lines
            return f"{piece.source.name}, line {line + 1}: {cause}"
        before = piece.data.splitlines()[:line].count(b"")
        return f"sentence {self._sentences + before + 1} of {piece.source.name}: {cause}"

    def _append(self, piece: Piece, block: Block) -> None:
        ends = block.ends.astype(np.int64) + self._columns["form"].length
        ends = ends[ends > self._last_offset]
        if len(ends):
            self._offsets.append(ends)
            self._last_offset = int(ends[-1])
        if not block.tokens:
            return
        if piece.layout != "conll":
            for name in ("head", "label"):
                self._columns.pop(name, None)
                self._interners.pop(name, None)
        for name, column in self._columns.items():
            field = name if name in block.columns else "form"  # plain text has only forms
            values = block.columns[field]
            if name != "head":
                values = self._interners[name].add(block.strings[field]).take(values)
            column.append(values)
