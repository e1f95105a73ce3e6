"""The one reader: any corpus source to integer columns, on all threads."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from extvec._native.reader import Block, Interner, take
from extvec.corpus import blocks
from extvec.corpus.blocks import Piece
from extvec.corpus.columns import (
    COLUMN_TYPES,
    ColumnWriter,
    Corpus,
    needs_parse_error,
)
from extvec.corpus.options import ReadOptions
from extvec.corpus.punctuation import character_classes
from extvec.corpus.sources import CorpusSource, Source, expand
from extvec.corpus.strings import Strings
from extvec.errors import ExtvecError, warn
from extvec.parallel import ordered_map, read_ahead
from extvec.progress import progress_bar
from extvec.storage.kinds import kind_of
from extvec.storage.reading import StrPath
from extvec.storage.writing import check_folder

# Pieces (of 2 MiB) that files still waiting their turn may decompress in advance.
_READ_AHEAD_PIECES = 64
# Passes over the corpus hold this many tokens at once, over all threads, in some 40 bytes each.
_TOKENS_IN_FLIGHT = 8 << 20


def encode(
    source: CorpusSource,
    options: ReadOptions | None = None,
    *,
    columns: Iterable[str] = (),
    arcs: bool = True,
    parse_needed_by: str | None = None,
    enhanced: bool = False,
    tokenize: bool = False,
    choose: Callable[[list[Source]], list[Source]] | None = None,
) -> Corpus:
    """Read a corpus with its forms and these other columns, or open an encoded one.

    With `arcs`, heads and labels are kept if every file has them. With `enhanced`, DEPS is checked.
    `choose` picks the part to read.
    """
    options = options or ReadOptions(quiet=True)
    if folder := encoded_folder(source):
        corpus = Corpus.load(folder)
        if options.input_format == "pairs":
            raise ExtvecError(f"{folder} is an encoded corpus, not a file of pairs")
    else:
        sources = expand(source, options.encoding)
        names = ("form", *columns, *(("label", "head") if arcs else ()))
        reader = _Reader(options, names, parse_needed_by, enhanced, tokenize)
        corpus = reader.read(choose(sources) if choose else sources, is_whole=not choose)
    if parse_needed_by:
        corpus.require_parse(parse_needed_by)
        if corpus.tokens > corpus.sentences and not choose and not corpus.columns["head"].any():
            raise needs_parse_error("the corpus has no parse (every HEAD is 0)", parse_needed_by)
    span = min(max(_TOKENS_IN_FLIGHT // options.threads, 1 << 17), corpus.span_tokens)
    return replace(corpus, threads=options.threads, work_dir=options.work_dir, span_tokens=span)


def save_encoded(
    source: CorpusSource, folder: StrPath, options: ReadOptions, tokenize: bool = False
) -> None:
    """Write a folder that later commands open in place of the source. It has every column."""
    check_folder(folder, "corpus")
    options = replace(options, work_dir=options.work_dir or Path(folder).parent)
    corpus = encode(source, options, columns=("lemma", "pos", "deps"), tokenize=tokenize)
    if not corpus.tokens:
        raise ExtvecError("the corpus is empty")
    if "deps" in corpus.columns and not corpus.has("deps"):
        del corpus.columns["deps"], corpus.strings["deps"]
    corpus.save(folder)


def encoded_folder(source: CorpusSource) -> Path | None:
    """The folder, if the source is an encoded corpus."""
    items = list(source) if isinstance(source, list | tuple) else [source]
    paths = [item for item in items if isinstance(item, str | os.PathLike)]
    encoded = [Path(path) for path in paths if os.path.isdir(path) and _is_encoded(Path(path))]
    if encoded and len(items) > 1:
        raise ExtvecError(f"{encoded[0]} is an encoded corpus, which must be given on its own")
    return encoded[0] if encoded else None


def _is_encoded(folder: Path) -> bool:
    # One that has lost its manifest is still no folder of text.
    return kind_of(folder) == "corpus" or os.path.isfile(folder / "form.npy")


class _Reader:
    """Reads pieces in parallel, and joins them in order so that ids do not depend on timing."""

    def __init__(
        self,
        options: ReadOptions,
        names: tuple[str, ...],
        parse_needed_by: str | None,
        enhanced: bool,
        tokenize: bool,
    ) -> None:
        self._options, self._names = options, names
        self._parse_needed_by, self._enhanced = parse_needed_by, enhanced
        self._classes = character_classes() if tokenize else None
        self._interners = {name: Interner() for name in names if name != "head"}
        self._columns = {name: ColumnWriter(COLUMN_TYPES[name], options.work_dir) for name in names}
        self._offsets = ColumnWriter(np.int64, options.work_dir)
        self._offsets.append(np.zeros(1))
        self._last_offset = 0
        self._lines = self._sentences = 0  # of the current source
        self._skipped = 0
        self._first_skipped = ""

    def read(self, sources: list[Source], is_whole: bool) -> Corpus:
        with (
            closing(self._pieces(sources)) as cut,
            closing(ordered_map(self._parse, cut, self._options.threads)) as results,
            progress_bar("reading", self._options.quiet) as bar,
        ):
            for piece, block in filter(None, results):
                self._check(piece, block)
                self._append(piece, block)
                bar.update(block.tokens)
        if self._skipped and is_whole and not self._last_offset:
            raise ExtvecError(f"every sentence is invalid; the first: {self._first_skipped}")
        if self._skipped:
            warn(f"skipped {self._skipped:,} invalid sentence(s); the first: {self._first_skipped}")
        return Corpus(
            self._offsets.finish(),
            {name: column.finish() for name, column in self._columns.items()},
            {name: Strings(interner.lines()) for name, interner in self._interners.items()},
        )

    def _pieces(self, sources: list[Source]) -> Generator[Piece | None, None, None]:
        streams: list[Iterator[Piece]] = []
        for is_small, group in groupby(sources, lambda source: source.is_small):
            if is_small:
                streams.append(blocks.small_file_pieces(list(group), self._options))
            else:
                streams += (blocks.pieces(source, self._options) for source in group)
        if any(source.path is None for source in sources):
            # The caller's iterator may be tied to its thread, as a database cursor is.
            for stream in streams:
                yield from stream
        else:
            lanes = min(self._options.threads, len(streams))
            yield from read_ahead(streams, lanes, _READ_AHEAD_PIECES // max(lanes, 2))

    def _parse(self, piece: Piece | None) -> tuple[Piece, Block] | None:
        if piece is None:  # a pause in the input, which moves the pieces in flight along
            return None
        piece = blocks.loaded(piece)
        return piece, Block(
            piece.data,
            piece.layout,
            self._names,
            skip_invalid=self._options.skip_invalid,
            parse_optional=not self._keeps_arcs(piece),
            check_deps=self._enhanced,
            classes=self._classes if piece.layout.kind == "text" else None,
        )

    def _keeps_arcs(self, piece: Piece) -> bool:
        return "head" in self._names and (piece.layout.parsed or bool(self._parse_needed_by))

    def _check(self, piece: Piece, block: Block) -> None:
        if piece.is_first:
            self._lines = self._sentences = 0
        self._lines += piece.lines_passed_over
        declared = block.declares_columns and not piece.layout.loose
        if declared and (line := blocks.other_declaration(piece)) is not None:
            cause = "global.columns changes within the file; give each part as a file of its own"
            raise ExtvecError(self._describe(piece, line, cause))
        if block.fault and not (block.complete and self._skipped):
            cause = blocks.cause_of_fault(piece, block, self._options, self._parse_needed_by)
            self._first_skipped = self._describe(piece, block.fault_line, cause)
        if not block.complete and (piece.is_whole or block.fault != "not utf-8"):
            hint = "" if block.fault in ("nul", "long word") else "; --skip-invalid skips it"
            raise ExtvecError(self._first_skipped + hint)
        if not piece.is_whole:
            raise ExtvecError(self._describe(piece, 0, blocks.OVERSIZE))
        if piece.layout.kind == "text" and self._parse_needed_by and block.tokens:
            raise needs_parse_error(f"{piece.source.name} is plain text", self._parse_needed_by)
        self._skipped += block.skipped
        self._lines += block.lines
        self._sentences += len(block.ends) + block.skipped

    def _describe(self, piece: Piece, line: int, cause: str) -> str:
        for source, data in piece.small_files:
            if line < (lines := len(data.splitlines())):
                return f"{source.name}, line {line + 1}: {cause}"
            line -= lines
        if piece.source.path is not None:
            line += blocks.lines_before(piece) + self._lines
            return f"{piece.source.name}, line {line + 1}: {cause}"
        before = piece.data.splitlines()[:line].count(b"") if piece.layout.kind == "conll" else line
        return f"sentence {self._sentences + before + 1} of {piece.source.name}: {cause}"

    def _append(self, piece: Piece, block: Block) -> None:
        ends = block.ends.astype(np.int64) + self._columns["form"].length
        ends = ends[ends > self._last_offset]
        if len(ends):
            self._offsets.append(ends)
            self._last_offset = int(ends[-1])
        if not block.tokens:
            return
        if piece.layout.kind != "conll" or not self._keeps_arcs(piece):
            for name in ("head", "label"):
                self._columns.pop(name, None)
                self._interners.pop(name, None)
        for name, column in self._columns.items():
            # Plain text has only forms, which stand for lemmas too.
            field = "form" if name == "lemma" and name not in block.columns else name
            if field not in block.columns:
                column.append(self._interners[name].add(b"_\n").repeat(block.tokens))
            elif field == "head":
                column.append(block.columns[field])
            else:
                ids = self._interners[name].add(block.strings[field])
                column.append(take(ids, block.columns[field]))
