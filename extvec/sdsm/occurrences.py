"""Where a word or a phrase occurs, and the arcs that join it to the rest of its sentences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from extvec.sdsm.index import Ids, Index, Term, distinct

MAX_PHRASE_WORDS = 8


class Arcs(NamedTuple):
    rows: Ids
    own: Ids  # the two tokens, by their numbers in the corpus
    other: Ids
    sentences: Ids

    def take(self, chosen: Ids) -> "Arcs":
        return Arcs(*(column[chosen] for column in self))


class Occurrences:
    """Each of `words` is the terms that select it. Use within `index.checking_ids()`.

    In a phrase, each word directly follows the one before, or else comes later in the sentence
    and has an arc to an earlier word. So "give up" is found in "gave it up".
    """

    def __init__(self, index: Index, words: Sequence[Sequence[Term]]) -> None:
        self._index, self._terms = index, list(dict.fromkeys(t for word in words for t in word))
        self._is_phrase = len(words) > 1
        tokens, self.sentences = self._tokens(words[0])
        self.tokens = tokens[:, None]  # a row for each occurrence, and a column for each word
        for word in words[1:]:
            self._extend(*self._tokens(word))

    def keep(self, is_kept: NDArray[np.bool_]) -> None:
        self.tokens, self.sentences = self.tokens[is_kept], self.sentences[is_kept]

    def tags(self) -> Ids:
        """A phrase has the part of speech of its first word whose head is outside it."""
        chosen = self.tokens[:, 0]
        for column in self.tokens.T[::-1] if self._is_phrase else ():
            heads = self._heads(column, self.sentences)
            chosen = np.where((heads[:, None] == self.tokens).any(axis=1), chosen, column)
        return self._index.values("pos", chosen)

    def arcs(self, is_wanted: NDArray[np.bool_]) -> Arcs:
        """Those of the wanted rows, without the ones that lie within an occurrence."""
        index, is_own = self._index, np.zeros(self._index.tokens, bool)
        is_own[self.tokens] = True
        parts = []
        for is_inverse, side in enumerate(("head", "dependent")):
            arcs = self._arcs_at(side, is_wanted[is_inverse::2])
            dependents = index.arc_tokens().take(arcs)
            sentences = index.arrays["arc_sentence"].take(arcs)
            heads = self._heads(dependents, sentences)
            rows = 2 * index.values("label", dependents) + is_inverse
            own, other = (dependents, heads) if is_inverse else (heads, dependents)
            is_kept = is_own.take(own) & (heads >= 0) & is_wanted.take(rows)
            parts.append(Arcs(rows, own, other, sentences).take(is_kept))
        found = Arcs(*map(np.concatenate, zip(*parts, strict=True)))
        if not self._is_phrase:
            return found
        inner = self.tokens[:, :, None].astype(np.uint64) << 32 | self.tokens[:, None].astype("u8")
        pairs = found.own.astype(np.uint64) << 32 | found.other.astype(np.uint64)
        return found.take(~np.isin(pairs, inner))

    def words_with(self, token: int) -> list[int]:
        """The tokens of the occurrence that has this one."""
        if not self._is_phrase:
            return [token]
        return list(self.tokens[(self.tokens == token).any(axis=1).argmax()].tolist())

    def _arcs_at(self, side: str, is_wanted: NDArray[np.bool_]) -> Ids:
        """The arcs of the wanted labels that have one of the terms at this end."""
        index, lists = self._index, []
        for term in self._terms:
            arcs = index.arcs(term, side)  # in the order of their labels
            lengths = np.diff(arcs.searchsorted(index.arrays["label_starts"]))
            lists.append(arcs[is_wanted.repeat(lengths)])
        return lists[0] if len(lists) == 1 else distinct(np.concatenate(lists))

    def _tokens(self, terms: Sequence[Term]) -> tuple[Ids, Ids]:
        """The tokens that any of the terms selects, and their sentences."""
        index = self._index
        lists = [index.arcs(term) for term in terms]
        arcs = lists[0] if len(lists) == 1 else distinct(np.concatenate(lists))
        tokens = index.arc_tokens().take(arcs).astype(np.int64)
        return tokens, index.arrays["arc_sentence"].take(arcs)

    def _heads(self, tokens: Ids, sentences: Ids) -> Ids:
        """A root has -1."""
        offsets, numbers = self._index.arrays["offsets"], self._index.values("head", tokens)
        heads = offsets.take(sentences).astype(np.int64) + numbers - 1
        if (heads >= offsets[1:].take(sentences)).any():
            raise IndexError
        return np.where(numbers, heads, -1)

    def _extend(self, tokens: Ids, sentences: Ids) -> None:
        """Give each occurrence the nearest of `tokens` that can be its next word, or drop it."""
        last, none = self.tokens[:, -1], self._index.tokens
        is_word = np.zeros(none + 1, bool)
        is_word[tokens] = True
        is_inside = last + 1 < self._index.arrays["offsets"][1:].take(self.sentences)
        candidates = [np.where(is_inside, last + 1, none)]
        # Sorted by head and then by place, so that one search finds a head's next dependent.
        heads = self._heads(tokens, sentences)
        by_head = heads[heads >= 0].astype(np.uint64) << 32 | tokens[heads >= 0].astype(np.uint64)
        by_head = np.append(np.sort(by_head), np.uint64(2**64 - 1))
        for column in self.tokens.T.astype(np.uint64):
            found = by_head[by_head.searchsorted(column << 32 | last.astype(np.uint64), "right")]
            dependent = (found & 0xFFFFFFFF).astype(np.int64)
            candidates.append(np.where(found >> 32 == column, dependent, none))
            candidates.append(self._heads(column.astype(np.int64), self.sentences))
        nearest = np.min([np.where(is_word[c] & (c > last), c, none) for c in candidates], axis=0)
        self.tokens = np.c_[self.tokens, nearest]
        self.keep(nearest < none)
