"""Which part of the corpus a rank reads."""

import os
from dataclasses import replace

import numpy as np

from extvec.communicator import Communicator
from extvec.corpus.columns import Corpus
from extvec.corpus.sources import Source
from extvec.errors import ExtvecError

_USUAL_COMPRESSION = 8


def own_sources(sources: list[Source], comm: Communicator) -> list[Source]:
    """Lay the files end to end, and take this rank's equal stretch."""
    paths = [each.path for each in sources if each.path and os.path.isfile(each.path)]
    if len(paths) < len(sources):
        raise ExtvecError("--distributed needs files that every rank can open, not a stream")
    sizes = [os.path.getsize(path) for path in paths]
    if len(set(comm.allgather(hash(tuple(sizes))))) > 1:
        raise ExtvecError("the ranks see different corpus files; each needs the same ones")
    plain = [source.is_uncompressed() for source in sources]
    weights = [
        size * (1 if p else _USUAL_COMPRESSION) for size, p in zip(sizes, plain, strict=True)
    ]
    low, high = (sum(weights) * rank // comm.size for rank in (comm.rank, comm.rank + 1))

    own = []
    for source, weight, is_plain in zip(sources, weights, plain, strict=True):
        start, end = max(low, 0), min(high, weight)
        low, high = low - weight, high - weight
        if start >= end:
            continue
        if end - start == weight:
            own.append(source)
        elif is_plain and source.size:
            own.append(replace(source, byte_range=(start, end)))
        else:
            own.append(replace(source, share=(start / weight, end / weight)))
    return own


def own_sentences(corpus: Corpus, comm: Communicator) -> Corpus:
    """This rank's stretch of an encoded corpus."""
    tokens = [corpus.tokens * rank // comm.size for rank in (comm.rank, comm.rank + 1)]
    first, last = np.searchsorted(corpus.offsets, tokens)
    offsets = corpus.offsets[first : last + 1]
    columns = {name: column[offsets[0] : offsets[-1]] for name, column in corpus.columns.items()}
    return replace(corpus, offsets=offsets - offsets[0], columns=columns)
