"""Dividing pairs of mentions into folds, so that no text is both learnt from and scored."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from extvec.coref.documents import Document
from extvec.coref.events import factorize
from extvec.coref.forest import Labels

SPLITS = ("topics", "documents", "pairs")

Groups = NDArray[np.int32]  # a row for each pair, with the groups of its two mentions


def pair_groups(topics: Sequence[Sequence[Document]]) -> dict[str, Groups]:
    """For each split, the groups that its folds keep whole."""
    counts = [sum(len(document.mentions) for document in topic) for topic in topics]
    starts = np.cumsum(counts) - counts
    within = [np.transpose(np.triu_indices(count, 1)) for count in counts]
    pairs = np.concatenate([each + start for each, start in zip(within, starts, strict=True)])
    documents = [[document] for topic in topics for document in topic]
    sizes = [len(document.mentions) for (document,) in documents]
    return {
        "topics": np.repeat(join_copies(topics), counts)[pairs],
        "documents": np.repeat(join_copies(documents), sizes)[pairs],
        "pairs": np.arange(len(pairs), dtype=np.int32).repeat(2).reshape(-1, 2),
    }


def join_copies(parts: Sequence[Sequence[Document]]) -> NDArray[np.int32]:
    """A group for each part. Parts that have the same document, or mentions in the same sentence,
    get the same group. Case, punctuation and spacing are disregarded."""
    texts = [
        (number, "".join(re.findall(r"\w+", text.casefold())))
        for number, part in enumerate(parts)
        for d in part
        if d.mentions
        for text in (" ".join(d.sentences), *(d.sentences[m.sentence] for m in d.mentions))
    ]
    rows, columns = [number for number, _ in texts], factorize(text for _, text in texts)[1]
    has_text = csr_array((np.ones(len(texts)), (rows, columns)), (len(parts), len(texts)))
    return np.asarray(connected_components(has_text @ has_text.T)[1])


def held_out(
    groups: Groups, among: Labels, folds: int, seed: int
) -> Iterator[tuple[Labels, Labels]]:
    """Training and test pairs from those `among`, each of which is tested once. The mentions of
    a test pair may lie in two folds, and then no training pair has a mention in either."""
    shuffled = np.random.default_rng(seed).permutation(np.unique(groups[among]))
    fold_of = np.zeros(groups.max() + 1, np.int32)
    fold_of[shuffled] = np.arange(len(shuffled)) % folds
    ends = np.sort(fold_of[groups], axis=1)
    for tested in np.unique(ends[among], axis=0):
        yield among & ~np.isin(ends, tested).any(1), among & (ends == tested).all(1)
