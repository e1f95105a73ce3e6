"""What a dependency context is: (label, direction, word), packed into one 64-bit key."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from extvec.corpus.strings import Strings
from extvec.corpus.trees import TreeChunk, Trees

NO_CONTEXT = np.uint64(2**64 - 1)
_INVERSE = np.uint64(1 << 32)


@dataclass(frozen=True)
class Arcs:
    """For each token, the two contexts that the arc from its head gives. A root has none."""

    head_tokens: NDArray[np.int64]
    of_head: NDArray[np.uint64]  # <label>_<the token's word>
    of_dependent: NDArray[np.uint64]  # <label>_inv_<the head's word>


def arcs(chunk: TreeChunk) -> Arcs:
    head_tokens = np.repeat(chunk.offsets[:-1] - 1, np.diff(chunk.offsets)) + chunk.heads
    labels = chunk.labels.astype(np.uint64) << np.uint64(33)
    of_head = labels | chunk.words
    of_dependent = labels | _INVERSE | chunk.words[head_tokens]
    roots = np.flatnonzero(chunk.heads == 0)
    of_head[roots] = of_dependent[roots] = NO_CONTEXT
    return Arcs(head_tokens, of_head, of_dependent)


def unpack(
    keys: NDArray[np.uint64],
) -> tuple[NDArray[np.int64], NDArray[np.bool_], NDArray[np.int64]]:
    """Label ids, whether each is inverse, and word ids."""
    words = keys & (_INVERSE - np.uint64(1))
    return (keys >> np.uint64(33)).astype(np.int64), keys & _INVERSE != 0, words.astype(np.int64)


def spell(keys: NDArray[np.uint64], labels: Strings, words: Strings) -> list[str]:
    label_ids, inverse, word_ids = unpack(keys)
    names = labels.tolist()
    return [
        f"{names[label]}_inv_{word}" if is_inverse else f"{names[label]}_{word}"
        for label, is_inverse, word in zip(
            label_ids.tolist(), inverse.tolist(), words.take(word_ids), strict=True
        )
    ]


@dataclass(frozen=True)
class TokenContexts:
    """Token t has the word words[t] and the contexts ids[offsets[t] : offsets[t + 1]]."""

    words: NDArray[np.uint32]
    offsets: NDArray[np.int64]
    ids: NDArray[np.int64]
    names: list[str]


def token_contexts(trees: Trees) -> TokenContexts:
    """Every token's contexts, for a corpus that fits in memory."""
    chunk = trees.chunk(0, trees.corpus.sentences)
    found = arcs(chunk)
    dependents = np.flatnonzero(chunk.heads)
    owners = np.concatenate([dependents, found.head_tokens[dependents]])
    keys = np.concatenate([found.of_dependent[dependents], found.of_head[dependents]])
    distinct, ids = np.unique(keys[np.argsort(owners, kind="stable")], return_inverse=True)
    offsets = np.concatenate([[0], np.bincount(owners, minlength=len(chunk.words)).cumsum()])
    return TokenContexts(chunk.words, offsets, ids, spell(distinct, trees.labels, trees.words))
