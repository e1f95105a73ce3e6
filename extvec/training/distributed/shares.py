"""Which part of the corpus a rank reads."""

import codecs
import io
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from extvec.communicator import Communicator
from extvec.corpus.blocks import MAX_SENTENCE_BYTES, source_layout
from extvec.corpus.columns import Corpus
from extvec.corpus.layouts import Layout
from extvec.corpus.options import ReadOptions
from extvec.corpus.sources import CHUNK_BYTES, Source
from extvec.errors import ExtvecError
from extvec.files import open_input

_USUAL_COMPRESSION = 8


def own_sources(sources: list[Source], options: ReadOptions, comm: Communicator) -> list[Source]:
    """Lay the files end to end, and take this rank's equal stretch."""
    paths = [Path(each.path) for each in sources if each.path and os.path.isfile(each.path)]
    if len(paths) < len(sources):
        raise ExtvecError("--distributed needs files that every rank can open, not a stream")
    sizes = [path.stat().st_size for path in paths]
    if len(set(comm.allgather(hash(tuple(sizes))))) > 1:
        raise ExtvecError("the ranks see different corpus files; each needs the same ones")
    plain = [_is_uncompressed(path) for path in paths]
    weights = [
        size * (1 if p else _USUAL_COMPRESSION) for size, p in zip(sizes, plain, strict=True)
    ]
    low, high = (sum(weights) * rank // comm.size for rank in (comm.rank, comm.rank + 1))

    own = []
    for source, path, weight, is_plain in zip(sources, paths, weights, plain, strict=True):
        start, end = max(low, 0), min(high, weight)
        low, high = low - weight, high - weight
        if start >= end:
            continue
        if end - start == weight:
            own.append(source)
        elif is_plain and codecs.lookup(options.encoding).name == "utf-8":
            own.append(_byte_range(source, path, options, start, end))
        else:
            own.append(replace(source, is_small=False, share=(start / weight, end / weight)))
    return own


def _is_uncompressed(path: Path) -> bool:
    with open_input(path) as stream:
        return isinstance(getattr(stream, "raw", None), io.FileIO)


def _byte_range(source: Source, path: Path, options: ReadOptions, start: int, end: int) -> Source:
    with open(path, "rb") as file:
        layout = source_layout(source, file.read(CHUNK_BYTES), options)
        start, end = (_next_boundary(file, layout, offset) for offset in (start, end))

    def lines_before() -> int:
        return sum(chunk.count(b"\n") for chunk in _chunks(path, 0, start))

    chunks = partial(_chunks, path, start, end)
    return replace(source, chunks=chunks, is_small=False, layout=layout, lines_before=lines_before)


def _next_boundary(file: io.BufferedReader, layout: Layout, offset: int) -> int:
    """Where a sentence starts. Both ranks beside a cut find the same place."""
    size = os.fstat(file.fileno()).st_size
    for reach in (1 << 16, MAX_SENTENCE_BYTES):
        file.seek(offset)
        ahead = file.read(reach)
        for boundary in layout.boundaries:
            if offset and (at := ahead.find(boundary)) >= 0:
                return offset + at + 1
    return size if offset else 0


def _chunks(path: Path, start: int, end: int) -> Iterator[bytes]:
    with open(path, "rb") as file:
        file.seek(start)
        for offset in range(start, end, CHUNK_BYTES):
            yield file.read(min(CHUNK_BYTES, end - offset))


def own_sentences(corpus: Corpus, comm: Communicator) -> Corpus:
    """This rank's stretch of an encoded corpus."""
    tokens = [corpus.tokens * rank // comm.size for rank in (comm.rank, comm.rank + 1)]
    first, last = np.searchsorted(corpus.offsets, tokens)
    offsets = corpus.offsets[first : last + 1]
    columns = {name: column[offsets[0] : offsets[-1]] for name, column in corpus.columns.items()}
    return replace(corpus, offsets=offsets - offsets[0], columns=columns)
