"""Word sketches: a lemma's collocates in each relation, ranked by logDice (Rychlý 2008)."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from extvec.errors import ExtvecError
from extvec.parallel import ordered_map, thread_count
from extvec.sdsm.index import LEMMA, Ids, Index, cell_table, common, union
from extvec.sdsm.relations import heading, is_function, is_main

Collocate = dict[str, Any]

_ENDINGS = ("", "_versus")  # of the keys for the word, and for the contrasted word
_EXAMPLE_LENGTH = 15  # tokens: sentences nearest to this length are the first examples
_CONTEXT = 5  # tokens that an example keeps on each side of each of the two words


class Profile:
    """One word's collocates. Its cells are keyed by relation << 32 | lemma, ascending."""

    def __init__(self, index: Index, lemma: str, pos: str | None) -> None:
        index.warn_if_absent(lemma)
        self.lemma, self.index, self._term = lemma, index, index.term(lemma)
        if self._term[0] != LEMMA:
            raise ExtvecError(f"a sketch is of a lemma; for {lemma}, use `extvec propstore expect`")
        self._pos = None if pos is None else index.term(f"pos={pos}")
        # conj_inv is counted as conj, which is the row before it.
        self._merged = np.array([row - (name == "conj_inv") for name, row in index.rows.items()])
        cells = self._count_arcs()
        keys = self._merged[cells[:, 0]] << 32 | cells[:, 1]
        self._keys, positions = np.unique(keys, return_inverse=True)
        self._counts = np.bincount(positions, cells[:, 2]).astype(np.int64)
        self._words = self._keys & 0xFFFFFFFF
        table = np.stack([self._keys >> 32, self._words, self._counts], 1)
        self._scores = index.logdice(table, LEMMA)

    def _count_arcs(self) -> Ids:
        """The commonest lemmas are in most sentences, so threads share those. A cell may recur."""
        sentences = np.frombuffer(self.index.term_sentences(self._term), np.uint32)
        parts = np.array_split(sentences, min(thread_count(None), len(sentences) // 10_000 + 1))
        count, tag = self.index.searcher.count, self._pos[1] if self._pos else -1
        counter = partial(count, terms=(self._term,), field=LEMMA, window=0, arcs=True, pos=tag)
        return cell_table(b"".join(ordered_map(counter, [p.tobytes() for p in parts], len(parts))))

    def best(self, row: int, min_count: int, top: int) -> list[int]:
        """The ids of a relation's collocates, best first."""
        first, last = self._keys.searchsorted([row << 32, row + 1 << 32])
        cells = first + np.flatnonzero(self._counts[first:last] >= min_count)
        ranked = cells[np.argsort(-self._scores[cells], kind="stable")]
        return list(self._words[ranked[: top or None]].tolist())

    def cell(self, row: int, word: int, examples: int) -> Collocate:
        at = self._keys.searchsorted(row << 32 | word)
        found: Collocate = {"count": 0, "logdice": None}
        if at < len(self._keys) and self._keys[at] == row << 32 | word:
            found = {"count": int(self._counts[at]), "logdice": float(self._scores[at])}
        if examples:
            found["examples"] = list(islice(self._examples(row, word), examples))
        return found

    def _examples(self, row: int, word: int) -> Iterator[dict[str, Any]]:
        index, rows = self.index, np.flatnonzero(self._merged == row).tolist()
        # With a part of speech this is only a first sieve: the two may be different tokens'.
        sentences = common(
            union(index.searcher.join(term, each, (LEMMA, word)) for each in rows)
            for term in filter(None, (self._term, self._pos))
        )
        offsets = index.arrays["offsets"]
        lengths = (offsets[sentences + 1] - offsets[sentences]).astype(np.int64)
        for sentence in sentences[np.argsort(abs(lengths - _EXAMPLE_LENGTH), kind="stable")]:
            if arc := self._arc(slice(*offsets[sentence : sentence + 2]), rows, word):
                yield {"id": int(sentence), **_concordance(index.spellings(sentence), arc)}

    def _arc(self, tokens: slice, rows: list[int], word: int) -> tuple[int, int] | None:
        """Where the lemma and the collocate stand in a sentence, if one of the rows joins them."""
        names = "lemma", "pos", "head", "label"
        lemmas, tags, heads, labels = (self.index.arrays[name][tokens].tolist() for name in names)
        ends = self._term[1], word
        for i in (i for i, lemma in enumerate(lemmas) if lemma in ends and heads[i]):
            for inverse, (own, other) in enumerate([(heads[i] - 1, i), (i, heads[i] - 1)]):
                joined = 2 * labels[i] + inverse in rows and (lemmas[own], lemmas[other]) == ends
                if joined and (not self._pos or tags[own] == self._pos[1]):
                    return own, other
        return None


def _concordance(tokens: list[str], arc: tuple[int, int]) -> dict[str, Any]:
    """The tokens around the two words, with … for what is left out, and where the two stand."""
    near = {i for end in arc for i in range(end - _CONTEXT, end + _CONTEXT + 1)}
    kept = [i for i in range(len(tokens)) if i in near or i - 1 in near or i == 0]
    shown = [tokens[i] if i in near else "…" for i in kept]
    return {"tokens": shown, "marked": [kept.index(end) for end in arc]}


def word_sketch(
    profiles: list[Profile], relations: list[str], min_count: int, top: int, examples: int
) -> list[Collocate]:
    """Of one word, or of two that are contrasted."""
    index, groups = profiles[0].index, []
    for relation in relations:
        row, group = index.rows[relation], []
        title = heading(relation, "/".join(profile.lemma for profile in profiles))
        for word in dict.fromkeys(w for p in profiles for w in p.best(row, min_count, top)):
            entry = {"relation": relation, "heading": title, "word": index.tables["lemma"][word]}
            for profile, ending in zip(profiles, _ENDINGS, strict=False):
                entry |= {key + ending: v for key, v in profile.cell(row, word, examples).items()}
            group.append(entry)
        group.sort(key=contrast, reverse=True)
        groups += [group] if group else []
    return [entry for group in sorted(groups, key=_rank) for entry in group]


def scores(entry: Collocate) -> list[tuple[int, float]]:
    """The count and logDice with the word, and with the contrasted word if there is one."""
    return [(entry[f"count{e}"], entry[f"logdice{e}"]) for e in _ENDINGS if f"count{e}" in entry]


def contrast(entry: Collocate) -> float:
    """The first word's Dice coefficient less the second's, up to a constant factor."""
    first, *second = (2**logdice if count else 0 for count, logdice in scores(entry))
    return first - sum(second)


def _rank(group: list[Collocate]) -> tuple[bool, float]:
    """Relations with frequent and strong collocates come first. The main ones count threefold."""
    relation = group[0]["relation"]
    cells = (cell for entry in group for cell in scores(entry))
    strength = sum(count * max(logdice, 0) for count, logdice in cells if count)
    return is_function(relation), -strength * (3 if is_main(relation) else 1)
