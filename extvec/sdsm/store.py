"""The PropStore: queryMatrix, ComposePair and ComposePhrase."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from extvec._native.propstore import intersect
from extvec.errors import ExtvecError, warn
from extvec.sdsm.expectations import Expectations
from extvec.sdsm.index import Index, Relations, check_counts, common
from extvec.sdsm.relations import is_function
from extvec.sdsm.sketch import Collocate, Profile, word_sketch
from extvec.storage.reading import StrPath
from extvec.vectors.spelling import Spelling

Edge = tuple[str, Relations, str]

_ARC_OPTIONS = (
    "keep_case",
    "turkic",
    "with_pos",
    "collapse",
    "enhanced",
    "dotted_i",
    "bare_collapse",
)


def load_propstore(folder: StrPath) -> "PropStore":
    """Open a store that `build_propstore` or `extvec propstore build` wrote."""
    return PropStore(folder)


class PropStore:
    """The arcs of a parsed corpus, with their sentences.

    A term is a lemma, or `form=…`, `lemma=…`, `pos=…` or `sst=…`. Each query takes `columns`, the
    neighbours' field (lemma, sst, form, pos), and `weight` (count, ppmi, logdice).
    """

    def __init__(self, folder: StrPath) -> None:
        self._index = Index(Path(folder))
        self.tokens = self._index.tokens
        self.sentences = self._index.sentences

    def __repr__(self) -> str:
        return f"<PropStore {self._index.folder}: {self.tokens} tokens, {self.sentences} sentences>"

    @property
    def relations(self) -> tuple[str, ...]:
        """Each label, towards dependents, followed by `<label>_inv`, towards the head."""
        return self._index.relations

    @property
    def has_supersenses(self) -> bool:
        return len(self._index.tables["sst"]) > 0

    def __contains__(self, term: str) -> bool:
        """Whether the term selects any token."""
        return self.frequency(term) > 0

    def frequency(self, term: str) -> int:
        """How many tokens the term selects."""
        return len(self._index.arcs(self._index.term(term)))

    def sentence(self, sentence_id: int) -> str:
        """A sentence's tokens as the corpus spells them, with spaces between."""
        if not 0 <= sentence_id < self.sentences:
            raise ExtvecError(f"no sentence {sentence_id}: the ids are 0 to {self.sentences - 1}")
        return " ".join(self._index.spellings(sentence_id))

    def query_matrix(
        self, term: str, *, columns: str = "lemma", weight: str = "count"
    ) -> Expectations:
        """In how many sentences each relation joins the term to each neighbour."""
        index, found = self._index, self._index.term(term)
        return Expectations(index, (found,), index.term_sentences(found), columns, weight)

    def compose_pair(
        self,
        head: str,
        relation: Relations,
        dependent: str,
        *,
        columns: str = "lemma",
        weight: str = "count",
    ) -> Expectations:
        """The union of both terms' matrices, within the sentences where one arc joins them."""
        index = self._index
        terms = index.term(head), index.term(dependent)
        sentences = index.edge_sentences(terms[0], relation, terms[1])
        return Expectations(index, terms, sentences, columns, weight)

    def compose_phrase(
        self,
        edges: Sequence[Edge],
        *,
        around: str | None = None,
        columns: str = "lemma",
        weight: str = "count",
    ) -> Expectations:
        """The union of all terms' matrices, or the matrix of the one term `around`, within the
        sentences that hold every (head, relation, dependent) edge."""
        if not edges or any(isinstance(edge, str) or len(edge) != 3 for edge in edges):
            raise ExtvecError("a phrase is a list of one or more (head, relation, dependent) edges")
        index = self._index
        found = [(index.term(head), r, index.term(dependent)) for head, r, dependent in edges]
        sets = [index.edge_sentences(head, r, dependent) for head, r, dependent in found]
        sentences = common(sets).tobytes()
        ends = {end for head, _, dependent in found for end in (head, dependent)}
        terms = tuple(ends) if around is None else (index.term(around),)
        return Expectations(index, terms, sentences, columns, weight)

    def sketch(
        self,
        lemma: str,
        *,
        pos: str | None = None,
        relation: Relations | None = None,
        versus: str | None = None,
        min_count: int = 3,
        top: int = 10,
        examples: int = 0,
        all_relations: bool = False,
    ) -> list[Collocate]:
        """The lemma's word sketch: a dict of `relation`, `heading`, `word`, `count` and `logdice`
        for each of the `top` collocates (0: all) of each relation, the best first."""
        check_counts(min_count=min_count, top=top, examples=examples)
        index = self._index
        if pos is not None:
            index.warn_if_absent(f"pos={pos}")
        if relation is None:
            names = [name for name in index.relations if all_relations or not is_function(name)]
        else:
            names = ["conj" if r == "conj_inv" else r for r in index.relation_set(relation)]
        profiles = [Profile(index, word, pos) for word in (lemma, versus) if word is not None]
        return word_sketch(profiles, list(dict.fromkeys(names)), min_count, top, examples)

    def count_arcs(self, word: str, context: str, spelling: Spelling | None = None) -> int:
        """How many arcs give the word this context. `spelling` is that of a model's keys."""
        stored = self._index.options
        # A file records no options; the store's own are then the best guess.
        is_recorded = spelling and spelling.is_recorded
        options = spelling.options if spelling and is_recorded else replace(stored, column="form")
        if different := [
            name for name in _ARC_OPTIONS if getattr(options, name) != getattr(stored, name)
        ]:
            warn(
                f"the model and the store differ in {', '.join(different)}; the counts are of the "
                "store's arcs, which are collapsed and join lower-cased words of any part of speech"
            )
        if options.with_pos:
            word, context = word.rpartition("_")[0], context.rpartition("_")[0]
        term = f"{options.column}={word}"
        if term not in self:
            warn("the store lacks some of the model's words; was it built from the same corpus?")
        # Both a relation and a word may hold underscores, so each is tried as the border.
        borders = [at for at, letter in enumerate(context) if letter == "_"]
        return sum(
            self._arc_count(term, context[:at], f"{options.column}={context[at + 1 :]}")
            for at in borders
        )

    def _arc_count(self, head: str, relation: str, dependent: str) -> int:
        """How many arcs join the terms. An unknown word or relation has none."""
        index = self._index
        if relation not in index.rows:
            return 0
        label, inverse = divmod(index.rows[relation], 2)
        head, dependent = (dependent, head) if inverse else (head, dependent)
        arcs = intersect(index.arcs(index.term(head), "head"), index.arcs(index.term(dependent)))
        first, last = arcs.searchsorted(index.arrays["label_starts"][label : label + 2])
        return int(last - first)

    def window_matrix(self, term: str, window: int, columns: str) -> Expectations:
        """The bag-of-words baseline: neighbours by distance, all in the first row."""
        index, found = self._index, self._index.term(term)
        return Expectations(index, (found,), index.term_sentences(found), columns, "count", window)
