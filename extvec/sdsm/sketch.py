"""Word sketches: a lemma's collocates in each relation, ranked by logDice (Rychlý 2008)."""

from typing import Any

import numpy as np

from extvec.errors import warn
from extvec.sdsm.index import Index, Term
from extvec.sdsm.neighbours import Cells, count_neighbours, find_neighbours, logdice
from extvec.sdsm.relations import heading, is_function, is_main
from extvec.sdsm.terms import intended_lemma, query_term

Collocate = dict[str, Any]

_ENDINGS = ("", "_versus")  # of the keys for the word, and for the contrasted word
_EXAMPLE_LENGTH = 15  # tokens: sentences nearest to this length are the first examples
_CONTEXT = 5  # tokens that an example keeps on each side of each of the two words


class Profile:
    """One word's collocates. Its cells are keyed by relation << 32 | lemma, ascending."""

    def __init__(self, index: Index, word: str, pos: str | None) -> None:
        self.index, self.lemma = index, intended_lemma(index, word, pos)
        tag = None if pos is None else query_term(index, f"pos={pos}").value
        self._term = Term("lemma", index.id_of("lemma", self.lemma), tag)
        sentences = index.sentences_of(index.arcs(self._term))
        if not len(sentences):
            warn(f"no token matches {self.lemma!r}" + (f" as {pos}" if pos else ""))
        # conj_inv is counted as conj, which is the row before it.
        self.merged = np.array([row - (name == "conj_inv") for name, row in index.rows.items()])
        cells = count_neighbours(index, [self._term], sentences, "lemma", each_arc=True)
        keys = self.merged[cells.rows] << 32 | cells.columns
        self._keys, positions = np.unique(keys, return_inverse=True)
        self._counts = np.bincount(positions, cells.counts).astype(np.int64)
        self._words = self._keys & 0xFFFFFFFF
        self._scores = logdice(index, Cells(self._keys >> 32, self._words, self._counts), "lemma")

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
            found["examples"] = self._examples(row, word, examples)
        return found

    def _examples(self, row: int, word: int, count: int) -> list[dict[str, Any]]:
        index, rows = self.index, np.flatnonzero(self.merged == row).tolist()
        sentences = index.edge_sentences(self._term, rows, Term("lemma", word))
        offsets, examples = index.arrays["offsets"], []
        with index.checking_ids():
            lengths = (offsets[sentences + 1] - offsets[sentences]).astype(np.int64)
            chosen = sentences[np.argsort(abs(lengths - _EXAMPLE_LENGTH), kind="stable")[:count]]
            found = find_neighbours(index, [self._term], chosen)
            is_cell = (self.merged[found.rows] == row) & (
                index.values("lemma", found.other) == word
            )
            for place, sentence in enumerate(chosen.tolist()):
                arcs = np.flatnonzero(is_cell & (found.places == place))
                dependents = np.where(found.rows[arcs] % 2, found.own[arcs], found.other[arcs])
                first, start = arcs[dependents.argmin()], offsets[sentence]
                ends = int(found.own[first] - start), int(found.other[first] - start)
                examples.append({"id": sentence, **_concordance(index.spellings(sentence), ends)})
        return examples


def _concordance(tokens: list[str], arc: tuple[int, int]) -> dict[str, Any]:
    """The tokens around the two words, with … for what is left out, and where the two stand."""
    near = {i for end in arc for i in range(end - _CONTEXT, end + _CONTEXT + 1)}
    kept = [i for i in range(len(tokens)) if i in near or i - 1 in near or i == 0]
    shown = [tokens[i] if i in near else "…" for i in kept]
    return {"tokens": shown, "marked": [kept.index(end) for end in arc]}


def word_sketch(
    profiles: list[Profile], rows: list[int], min_count: int, top: int, examples: int
) -> list[Collocate]:
    """Of one word, or of two that are contrasted."""
    index, groups = profiles[0].index, []
    for row in dict.fromkeys(profiles[0].merged[rows].tolist()):
        relation, group = index.relations[row], []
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
    first, *second = (2**score if count else 0 for count, score in scores(entry))
    return first - sum(second)


def _rank(group: list[Collocate]) -> tuple[bool, float]:
    """Relations with frequent and strong collocates come first. The main ones count threefold."""
    relation = group[0]["relation"]
    cells = (cell for entry in group for cell in scores(entry))
    strength = sum(count * max(score, 0) for count, score in cells if count)
    return is_function(relation), -strength * (3 if is_main(relation) else 1)
