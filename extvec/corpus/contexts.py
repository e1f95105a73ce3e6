"""What a dependency context is: (label, direction, word), packed into one 64-bit key."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from extvec._native import tree
from extvec.corpus.strings import Strings
from extvec.corpus.trees import TreeChunk, Trees

NO_CONTEXT = np.uint64(2**64 - 1)
_INVERSE = np.uint64(1 << 32)


def context_keys(chunk: TreeChunk) -> NDArray[np.uint64]:
    """Two rows, with a key for each arc: <label>_<dependent>, and <label>_inv_<head>."""
    return tree.context_keys(
        chunk.words, chunk.labels, chunk.offsets, chunk.heads, chunk.arc_offsets, chunk.dependents
    )


def unpack(
    keys: NDArray[np.uint64],
) -> tuple[NDArray[np.int64], NDArray[np.bool_], NDArray[np.int64]]:
    """Label ids, whether each is inverse, and word ids."""
    words = keys & (_INVERSE - np.uint64(1))
    return (keys >> np.uint64(33)).astype(np.int64), keys & _INVERSE != 0, words.astype(np.int64)


def spell(keys: NDArray[np.uint64], labels: Strings, words: Strings) -> list[str]:
    label_ids, inverse, word_ids = unpack(keys)
    prefixes = [f"{label}{mark}" for label in labels.tolist() for mark in ("_", "_inv_")]
    distinct, places = np.unique(word_ids, return_inverse=True)
    spelled = np.array(words.take(distinct), object)[places]
    return list(np.array(prefixes, object)[2 * label_ids + inverse] + spelled)


def keys_of(names: Iterable[str], labels: Strings, words: Strings) -> NDArray[np.uint64]:
    """Every key that `spell` would give one of these names. Labels and words may hold `_`."""
    high_bits = defaultdict(list)
    for label_id, label in enumerate(labels.tolist()):
        high_bits[f"{label}_"].append(label_id << 33)
        high_bits[f"{label}_inv_"].append(label_id << 33 | int(_INVERSE))
    found = [
        (bits, name[mark.end() :])
        for name in names
        for mark in re.finditer("_", name)
        for bits in high_bits.get(name[: mark.end()], ())
    ]
    word_ids = words.find(word for _, word in found)
    keys = np.array([bits for bits, _ in found], np.uint64) | word_ids.astype(np.uint64)
    return np.unique(keys[word_ids >= 0])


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
    arcs = np.flatnonzero(chunk.heads)
    before = (chunk.offsets[:-1] - 1).repeat(np.diff(chunk.arc_offsets))
    dependents = arcs if chunk.dependents is None else (before + chunk.dependents)[arcs]
    owners = np.concatenate([dependents, (before + chunk.heads)[arcs]])
    keys = context_keys(chunk)[::-1, arcs].ravel()
    distinct, ids = np.unique(keys[np.argsort(owners, kind="stable")], return_inverse=True)
    offsets = np.concatenate([[0], np.bincount(owners, minlength=len(chunk.words)).cumsum()])
    return TokenContexts(chunk.words, offsets, ids, spell(distinct, trees.labels, trees.words))
