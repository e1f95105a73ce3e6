"""Which part of the corpus a rank reads, and how the ranks train together."""

import os
from dataclasses import replace

import numpy as np

from extvec.corpus.columns import Corpus
from extvec.corpus.sources import Source
from extvec.errors import ExtvecError
from extvec.training.dataset import Vocabulary
from extvec.training.distributed.mpi import MpiCommunicator
from extvec.training.distributed.rounds import Rounds
from extvec.training.epochs import Epochs
from extvec.training.layers import Layers
from extvec.training.ranks import Ranks

_USUAL_COMPRESSION = 8


class MpiRanks(Ranks):
    def __init__(self, comm: MpiCommunicator) -> None:
        self.comm: MpiCommunicator = comm

    def own_sources(self, sources: list[Source]) -> list[Source]:
        """Lay the files end to end, and take this rank's equal stretch."""
        paths = [each.path for each in sources if each.path and os.path.isfile(each.path)]
        if len(paths) < len(sources):
            raise ExtvecError("--distributed needs files that every rank can open, not a stream")
        sizes = [os.path.getsize(path) for path in paths]
        if len(set(self.comm.allgather(hash(tuple(sizes))))) > 1:
            raise ExtvecError("the ranks see different corpus files; each needs the same ones")
        plain = [source.is_uncompressed() for source in sources]
        weights = [
            size * (1 if p else _USUAL_COMPRESSION) for size, p in zip(sizes, plain, strict=True)
        ]
        low, high = (
            sum(weights) * rank // self.comm.size for rank in (self.comm.rank, self.comm.rank + 1)
        )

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

    def own_sentences(self, encoded: Corpus) -> Corpus:
        """This rank's stretch of a corpus that every rank has whole."""
        tokens = [
            encoded.tokens * rank // self.comm.size for rank in (self.comm.rank, self.comm.rank + 1)
        ]
        first, last = np.searchsorted(encoded.offsets, tokens)
        offsets = encoded.offsets[first : last + 1]
        columns = {
            name: column[offsets[0] : offsets[-1]] for name, column in encoded.columns.items()
        }
        own = encoded.documents.offsets.clip(first, last) - first
        documents = replace(encoded.documents, offsets=own)
        return replace(encoded, offsets=offsets - offsets[0], columns=columns, documents=documents)

    def run_epochs(self, epochs: Epochs, layers: Layers, vocabulary: Vocabulary) -> None:
        Rounds(self.comm, epochs, layers, vocabulary).run()
