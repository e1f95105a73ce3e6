"""Prints the pairs of an epoch, from the trainer's own generator."""

from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from extvec._native.sgns import MAX_JOB
from extvec.training.dataset import Dataset


def write_pairs(dataset: Dataset, window: int, stream: BinaryIO) -> None:
    """With no subsampling, and the full window."""
    names = dataset.vocabulary.words.names + dataset.vocabulary.contexts.names
    fields = np.array([(f"{name}\t".encode(), f"{name}\n".encode()) for name in names], object)
    generator = dataset.generator(np.ones(len(names)), window, full_window=True)

    def write(pairs: NDArray[np.uint32]) -> None:
        stream.write(b"".join(fields[pairs, [0, 1]].ravel().tolist()))

    for start in range(0, dataset.tokens, MAX_JOB):
        generator.pairs(start, min(start + MAX_JOB, dataset.tokens), 0, write)
