"""The corpus as every model sees it: normalised words on trees with prepositions collapsed."""

import threading
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from extvec._native import tree
from extvec._native.reader import Interner
from extvec.corpus.columns import Corpus
from extvec.corpus.options import TreeOptions, normalise
from extvec.corpus.strings import Strings

_ROLES = {
    **dict.fromkeys(["nmod", "obl"], tree.NOMINAL),
    "case": tree.CASE,
    **dict.fromkeys(["prep", "agent", "dative", "adpmod"], tree.PREPOSITION),
    **dict.fromkeys(["pobj", "adpobj"], tree.OBJECT),
}


def normalised(strings: Strings, keep_case: bool = False) -> tuple[Strings, NDArray[np.uint32]]:
    """The distinct normalised strings, and each given string's id among them."""
    interner = Interner()
    ids = [interner.add(normalise(b.decode(), keep_case).encode()) for b in strings.batches()]
    return Strings(interner.lines()), np.concatenate([np.empty(0, np.uint32), *ids])


@dataclass(frozen=True)
class TreeChunk:
    offsets: NDArray[np.int64]  # from 0
    words: NDArray[np.uint32]
    heads: NDArray[np.uint16]  # 1-based in the sentence; 0 for a root
    labels: NDArray[np.uint32]


class Trees:
    """Makes chunks on demand, from any thread, so that options cost no second copy on disk."""

    def __init__(self, corpus: Corpus, options: TreeOptions) -> None:
        self.corpus = corpus
        self.options = options
        self.words, self._word_ids = normalised(corpus.strings[options.column], options.keep_case)
        self._lock = threading.Lock()
        self._labels = Interner()
        if corpus.parsed:
            self._labels.add(corpus.strings["label"].lines)
            self._case, self._nmod = self._labels.add(b"case\nnmod\n").tolist()
            self._plain_labels = Strings(self._labels.lines()).tolist()
            self._roles = np.array([_ROLES.get(n, 0) for n in self._plain_labels], np.uint8)

    @property
    def labels(self) -> Strings:
        """The labels of the chunks made so far. Collapsing adds to them."""
        with self._lock:
            return Strings(self._labels.lines())

    def word_ids(self, start: int, end: int) -> NDArray[np.uint32]:
        """The words of a range of tokens. Plain text has these too."""
        return self._word_ids.take(self.corpus.columns[self.options.column][start:end])

    def chunk(self, first: int, last: int) -> TreeChunk:
        """The trees of sentences first to last, exclusive."""
        self.corpus.require_parse("this")
        start, end = int(self.corpus.offsets[first]), int(self.corpus.offsets[last])
        offsets = self.corpus.offsets[first : last + 1] - start
        heads = self.corpus.columns["head"][start:end]
        labels = self.corpus.columns["label"][start:end]
        if self.options.collapse:
            heads, labels, markers = tree.collapse(
                offsets, heads, labels, self._roles, self._case, self._nmod
            )
            marked = np.flatnonzero(markers)
            sentence_starts = offsets[np.searchsorted(offsets, marked, "right") - 1]
            forms = self.corpus.columns["form"][start + sentence_starts + markers[marked] - 1]
            labels[marked] = self._marked_labels(labels[marked], forms)
        return TreeChunk(offsets, self.word_ids(start, end), heads, labels)

    def _marked_labels(
        self, labels: NDArray[np.uint32], forms: NDArray[np.uint32]
    ) -> NDArray[np.uint32]:
        """The ids of labels such as nmod:of. The word is always the lower-cased form."""
        keys = labels.astype(np.int64) << 32 | forms
        distinct = np.unique(keys)
        words = self.corpus.strings["form"].take(distinct & 0xFFFFFFFF)
        spelled = "".join(
            f"{self._plain_labels[label]}:{normalise(word)}\n"
            for label, word in zip((distinct >> 32).tolist(), words, strict=True)
        )
        with self._lock:
            ids = self._labels.add(spelled.encode())
        return ids[np.searchsorted(distinct, keys)]
