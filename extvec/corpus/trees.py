"""The corpus as every model sees it: normalised words on trees with prepositions collapsed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extvec._native import tree
from extvec._native.reader import Interner
from extvec.communicator import COMM_SELF, Communicator
from extvec.corpus.columns import Corpus, write_columns
from extvec.corpus.options import TreeOptions, normalise
from extvec.corpus.strings import NO_ID, Strings, union

_ROLES = {
    **dict.fromkeys(["nmod", "obl"], tree.NOMINAL),
    "case": tree.CASE,
    **dict.fromkeys(["prep", "agent", "dative", "adpmod"], tree.PREPOSITION),
    **dict.fromkeys(["pobj", "adpobj"], tree.OBJECT),
}


def normalised(
    strings: Strings, keep_case: bool = False, comm: Communicator = COMM_SELF
) -> tuple[Strings, NDArray[np.uint32]]:
    """The distinct normalised strings, and each given string's id among them."""
    return union([normalise(b.decode(), keep_case).encode() for b in strings.batches()], comm)


class Words:
    """Each token's word. Under MPI the corpus is a rank's share, and ids are common to all."""

    def __init__(
        self, corpus: Corpus, options: TreeOptions, comm: Communicator = COMM_SELF
    ) -> None:
        self.corpus, self.options, self.comm = corpus, options, comm
        strings = corpus.strings[options.column]
        self.words, self._word_ids = normalised(strings, options.keep_case, comm)

    def word_ids(self, first: int, last: int) -> NDArray[np.uint32]:
        """The words of sentences first to last, exclusive."""
        column = self.corpus.columns[self.options.column]
        return self._word_ids.take(column[self.corpus.tokens_of(first, last)])


@dataclass(frozen=True)
class TreeChunk:
    offsets: NDArray[np.int64]  # from 0
    words: NDArray[np.uint32]
    heads: NDArray[np.uint16]  # 1-based in the sentence; 0 for a root
    labels: NDArray[np.uint32]


class Trees(Words):
    """The words with their arcs. The whole corpus is collapsed once, when this is made."""

    def __init__(
        self, corpus: Corpus, options: TreeOptions, comm: Communicator = COMM_SELF
    ) -> None:
        corpus.require_parse("this")
        super().__init__(corpus, options, comm)
        labels = Interner()
        labels.add(corpus.strings["label"].lines)
        self._arcs = corpus.columns
        if options.collapse:
            self._arcs = write_columns(_collapsed(corpus, labels), corpus.work_dir)
        self.heads = self._arcs["head"]
        self.labels, self._label_ids = union([labels.lines()], comm)

    def chunk(self, first: int, last: int) -> TreeChunk:
        """The trees of sentences first to last, exclusive."""
        tokens = self.corpus.tokens_of(first, last)
        offsets = self.corpus.offsets[first : last + 1] - tokens.start
        labels = self._label_ids.take(self._arcs["label"][tokens])
        return TreeChunk(offsets, self.word_ids(first, last), self.heads[tokens], labels)


def _collapsed(corpus: Corpus, names: Interner) -> Iterator[dict[str, NDArray[Any]]]:
    """The new heads and labels, span by span. Labels such as nmod:of are added to `names`."""
    case, nmod = names.add(b"case\nnmod\n").tolist()
    plain = Strings(names.lines()).tolist()
    roles = np.array([_ROLES.get(name, 0) for name in plain], np.uint8)

    def collapse(first: int, last: int) -> tuple[NDArray[Any], ...]:
        tokens = corpus.tokens_of(first, last)
        offsets = corpus.offsets[first : last + 1] - tokens.start
        heads, labels, forms = (corpus.columns[name][tokens] for name in ("head", "label", "form"))
        heads, labels, markers = tree.collapse(offsets, heads, labels, forms, roles, case, nmod)
        marked = np.flatnonzero(markers != NO_ID)
        keys = labels[marked].astype(np.int64) << 32 | markers[marked]
        return heads, labels, marked, *np.unique(keys, return_inverse=True)

    for heads, labels, marked, keys, inverse in corpus.map_spans(collapse):
        words = corpus.strings["form"].take(keys & 0xFFFFFFFF)
        both = zip((keys >> 32).tolist(), words, strict=True)
        spelled = "".join(f"{plain[label]}:{normalise(word)}\n" for label, word in both)
        labels[marked] = names.add(spelled.encode())[inverse]
        yield {"head": heads, "label": labels}
