"""Reads the pieces of a corpus on all threads, and joins them into columns."""

import re
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import accumulate, groupby
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extvec._native.reader import Block, Interner, take
from extvec.corpus import blocks
from extvec.corpus.blocks import Piece
from extvec.corpus.columns import COLUMN_TYPES, Columns, ColumnWriter, Corpus, needs_parse_error
from extvec.corpus.documents import DocumentStarts, file_fields
from extvec.corpus.options import ReadOptions, TreeOptions
from extvec.corpus.sources import Source
from extvec.corpus.strings import Strings
from extvec.corpus.tokenizer import Tokenizer
from extvec.errors import ExtvecError, warn
from extvec.parallel import ordered_map, read_ahead
from extvec.progress import note, progress_bar

# Pieces (of 2 MiB) that files still waiting their turn may decompress in advance.
_READ_AHEAD_PIECES = 64
_LINE = re.compile(rb"[^\r\n]*")


class Reader:
    """Pieces are joined in order, so that ids do not depend on timing."""

    def __init__(
        self,
        options: ReadOptions,
        words: TreeOptions,
        names: tuple[str, ...],
        parse_needed_by: str | None,
        with_fields: bool,
    ) -> None:
        self._options, self._names = options, names
        self._words, self._parse_needed_by, self._with_fields = words, parse_needed_by, with_fields
        self._interners = {name: Interner() for name in names if COLUMN_TYPES[name] is np.uint32}
        self._tokenizer = Tokenizer(self._interners["form"], words)
        self._text_tokens = {False: 0, True: 0}  # by whether they were tokenised
        self._documents = DocumentStarts()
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
                bar.update(self._columns["form"].length - bar.n)
        if self._skipped and is_whole and not self._last_offset:
            raise ExtvecError(f"every sentence is invalid; the first: {self._first_skipped}")
        if self._skipped:
            warn(f"skipped {self._skipped:,} invalid sentence(s); the first: {self._first_skipped}")
        ways = {True: "tokenised", False: "parted at white space only"}
        if done := [f"{n:,} tokens {ways[way]}" for way, n in self._text_tokens.items() if n]:
            note(f"plain text: {' and '.join(done)}", self._options.quiet)
        offsets = self._offsets.finish()
        return Corpus(
            offsets,
            {name: column.finish() for name, column in self._columns.items()},
            {name: Strings(interner.lines()) for name, interner in self._interners.items()},
            self._documents.finish(offsets),
            bool(self._text_tokens[True]),
        )

    def _pieces(self, sources: list[Source]) -> Generator[Piece | None, None, None]:
        streams: list[Iterator[Piece]] = []
        for is_small, group in groupby(sources, lambda source: source.is_small):
            if is_small:
                streams.append(
                    blocks.small_file_pieces(list(group), self._options, self._with_fields)
                )
            else:
                streams += (
                    blocks.pieces(source, self._options, self._with_fields) for source in group
                )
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
        block = self._block(piece, self._names)
        # TIGER's prepositions are told by their tags, which other schemes are spared reading.
        if "pos" not in self._names and b"\nnk\n" in b"\n" + block.strings.get("label", b""):
            block = self._block(piece, (*self._names, "pos"))
        return piece, block

    def _block(self, piece: Piece, names: tuple[str, ...]) -> Block:
        return Block(
            piece.data,
            piece.layout,
            names,
            skip_invalid=self._options.skip_invalid,
            parse_optional=not self._keeps_arcs(piece),
            check_deps=self._words.enhanced,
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
        before = self._columns["form"].length
        found, ends = self._ids(piece, block)
        self._find_documents(piece, block, before + np.append(0, ends.astype(np.int64)))
        offsets = ends.astype(np.int64) + before
        offsets = offsets[np.diff(offsets, prepend=self._last_offset) > 0]
        if len(offsets):
            self._offsets.append(offsets)
            self._last_offset = int(offsets[-1])
        if not (tokens := len(found["form"])):
            return
        if piece.layout.kind != "conll" or not self._keeps_arcs(piece):
            for name in ("head", "label"):
                self._columns.pop(name, None)
                self._interners.pop(name, None)
        for name, column in self._columns.items():
            if name in found:
                column.append(found[name])
            elif name == "space":
                column.append(np.ones(tokens))
            elif name == "lemma":  # plain text has only forms, which stand for lemmas too
                distinct, places = np.unique(found["form"], return_inverse=True)
                column.append(
                    self._interners[name].add(self._interners["form"].take(distinct))[places]
                )
            else:
                column.append(self._interners[name].add(b"_\n").repeat(tokens))

    def _ids(self, piece: Piece, block: Block) -> tuple[Columns, NDArray[np.uint32]]:
        """The block's columns with the whole corpus's ids, and where its sentences end."""
        words, is_text = self._words, piece.layout.kind == "text"
        if is_text and (words.tokenize or piece.layout.is_prose) and not words.no_tokenize:
            chunks = block.strings["form"], block.columns["form"], block.ends
            forms, spaces, ends = self._tokenizer.tokens(*chunks)
            self._text_tokens[True] += len(forms)
            return {"form": forms, "space": spaces}, ends
        self._text_tokens[False] += block.tokens * (is_text and piece.source.path is not None)
        if "pos" in block.columns and "pos" not in self._columns:
            self._interners["pos"] = Interner()
            self._columns["pos"] = ColumnWriter(np.uint32, self._options.work_dir)
            blank = self._interners["pos"].add(b"_\n")
            self._columns["pos"].append(blank.repeat(self._columns["form"].length))
        found = dict(block.columns)
        for name in block.strings.keys() & self._interners.keys():
            found[name] = take(self._interners[name].add(block.strings[name]), found[name])
        return found, block.ends

    def _find_documents(self, piece: Piece, block: Block, starts: NDArray[np.int64]) -> None:
        """`starts` are the tokens read before each of the block's sentences, and in the end."""
        documents, files = self._documents, piece.small_files
        events: list[tuple[int, Callable[[int, Any], None], Any]] = []
        if piece.is_first:
            offsets = accumulate((len(data) for _, data in files), initial=0)
            sources = [source for source, _ in files] or [piece.source]
            events += [
                (at, documents.start_file, file_fields(s.name))
                for at, s in zip(offsets, sources, strict=False)
            ]
        events += [(at, documents.start, fields) for at, fields in piece.documents]
        for at in block.marks if self._with_fields else ():
            line = _LINE.match(piece.data, at)[0]  # type: ignore[index]
            events.append((at, documents.read_mark, line.decode(errors="replace").strip()))
        events.sort(key=itemgetter(0))
        places = starts[block.places.searchsorted([at for at, _, _ in events])].tolist()
        for place, (_, handle, value) in zip(places, events, strict=True):
            handle(place, value)
