"""The one reader: any corpus source to integer columns, on all threads."""

import os
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from extvec._native.reader import Block, Interner
from extvec.corpus.blocks import OVERSIZE, Piece, encoding_fault, pieces, reading_fault
from extvec.corpus.columns import (
    CORPUS_FORMAT,
    FIELDS,
    ColumnWriter,
    Corpus,
    column_type,
    needs_parse_error,
)
from extvec.corpus.sources import CorpusSource, Source, expand
from extvec.corpus.strings import Strings
from extvec.errors import ExtvecError, warn
from extvec.files import StrPath, check_replaceable, is_manifest
from extvec.parallel import ordered_map, read_ahead, thread_count
from extvec.progress import progress_bar

# Pieces (of 2 MiB) that files still waiting their turn may decompress in advance.
_READ_AHEAD_PIECES = 64
# One thread merges the pieces' strings, and cannot keep up with more readers than this.
_MAX_READERS = 8


def encode(
    source: CorpusSource,
    *,
    fields: Iterable[str] = ("form",),
    skip_invalid: bool = False,
    encoding: str = "utf-8",
    threads: int | None = None,
    progress: bool = False,
    layout: str | None = None,
    parse_needed_by: str | None = None,
    work_dir: StrPath | None = None,
    choose: Callable[[list[Source]], list[Source]] = list,
) -> Corpus:
    """Read a corpus, or open a kept one.

    `layout` is "conll", "text", "pairs" or None to guess. `choose` picks the part to read.
    """
    if kept := kept_corpus(source):
        corpus = Corpus.load(kept)
        if layout == "pairs":
            raise ExtvecError(f"{kept} is an encoded corpus, not a file of pairs")
        if parse_needed_by:
            corpus.require_parse(parse_needed_by)
        return corpus
    reader = Reader(("form", *fields), skip_invalid, layout, parse_needed_by, work_dir)
    return reader.read(choose(expand(source, encoding)), thread_count(threads), progress)


def keep_encoded(
    source: CorpusSource, folder: StrPath, work_dir: StrPath | None = None, **options: Any
) -> None:
    """Write a folder that later commands open in place of the source. It has every field."""
    check_replaceable(folder, CORPUS_FORMAT.manifest)
    corpus = encode(source, fields=FIELDS, work_dir=work_dir or Path(folder).parent, **options)
    if not corpus.tokens:
        raise ExtvecError("the corpus is empty")
    corpus.save(folder)


def kept_corpus(source: CorpusSource) -> Path | None:
    """The folder, if the source is an encoded corpus."""
    items = list(source) if isinstance(source, list | tuple) else [source]
    paths = [Path(item) for item in items if isinstance(item, str | os.PathLike)]
    kept = [path for path in paths if _is_encoded(path)]
    if kept and len(items) > 1:
        raise ExtvecError(f"{kept[0]} is an encoded corpus, which must be given on its own")
    return kept[0] if kept else None


def _is_encoded(folder: Path) -> bool:
    # One that has lost its manifest is still no folder of text.
    return is_manifest(folder / CORPUS_FORMAT.manifest) or os.path.isfile(folder / "form.npy")


@dataclass(frozen=True)
class _Parsed:
    piece: Piece
    block: Block
    not_utf8: tuple[int, str] | None


class Reader:
    """Reads pieces in parallel, and joins them in order so that ids do not depend on timing."""

    def __init__(
        self,
        fields: Iterable[str],
        skip_invalid: bool,
        layout: str | None,
        parse_needed_by: str | None,
        work_dir: StrPath | None,
    ) -> None:
        self._fields = list(dict.fromkeys(fields))
        self._skip_invalid = skip_invalid
        self._layout = layout
        self._parse_needed_by = parse_needed_by
        self._interners = {name: Interner() for name in (*self._fields, "label")}
        self._columns = {
            name: ColumnWriter(column_type(name), work_dir) for name in (*self._interners, "head")
        }
        self._offsets = ColumnWriter(np.int64, work_dir)
        self._offsets.append(np.zeros(1))
        self._last_offset = 0
        self._lines = self._sentences = 0  # of the current source
        self._skipped = 0
        self._first_skipped = ""

    def read(self, sources: list[Source], threads: int, progress: bool) -> Corpus:
        threads = min(threads, _MAX_READERS)
        with (
            closing(self._pieces(sources, threads)) as cut,
            closing(ordered_map(self._parse, cut, threads)) as results,
            progress_bar("reading", not progress) as bar,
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
            self._skipped,
        )

    def _pieces(self, sources: list[Source], threads: int) -> Generator[Piece | None, None, None]:
        streams = (pieces(source, self._layout) for source in sources)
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
        block = Block(piece.data, piece.layout, self._fields, self._skip_invalid)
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
