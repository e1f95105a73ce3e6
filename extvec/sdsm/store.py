"""The PropStore: queryMatrix, ComposePair and ComposePhrase on a mapped folder."""

import zlib
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extvec._native.answers import Composer
from extvec._native.postings import intersect
from extvec._native.propstore import FIELDS, Index
from extvec.corpus.options import normalise
from extvec.errors import ExtvecError
from extvec.files import StrPath
from extvec.sdsm.expectations import Expectations
from extvec.sdsm.layout import SIDES, STORE_FORMAT, TABLES, TOKEN_COLUMNS
from extvec.sdsm.wordnet import HOW_TO_INSTALL
from extvec.stored import damaged, map_array

TermId = tuple[int, int]  # a position in FIELDS, and a value's id
Relations = str | Iterable[str]
Edge = tuple[str, Relations, str]

_ABSENT = 2**32 - 2  # the id of a value that no token has
_FIELD_IDS = {name: index for index, name in enumerate(FIELDS)}
_LEMMA, _SUPERSENSE = _FIELD_IDS["lemma"], _FIELD_IDS["sst"]
_LISTED_SUBTYPES = 12
# One relation in Universal Dependencies 2 and in spaCy's scheme, where spelling would mislead.
_TWINS = (
    ("obj", "dobj"),
    ("iobj", "dative"),
    ("nsubj:pass", "nsubjpass"),
    ("aux:pass", "auxpass"),
    ("acl:relcl", "relcl"),
    ("nmod:poss", "poss"),
    ("compound:prt", "prt"),
    ("obl:agent", "nmod:by"),
)


def load_propstore(folder: StrPath) -> "PropStore":
    """Open a store that `build_propstore` or `extvec propstore build` wrote."""
    return PropStore(folder)


class PropStore(Composer[Expectations]):
    """The arcs of a parsed corpus, with their sentences.

    A term is a lemma, or `form=…`, `lemma=…`, `pos=…` or `sst=…`. Each query takes `columns`, the
    neighbours' field ("lemma", "sst", "form" or "pos"), and `weight` ("count" or "ppmi").
    """

    def __init__(self, folder: StrPath) -> None:
        self._folder = Path(folder)
        manifest = STORE_FORMAT.read_manifest(self._folder, tokens=int, sentences=int, crc32=dict)
        self.tokens: int = manifest["tokens"]
        self.sentences: int = manifest["sentences"]
        self._lines = {name: self._read_table(name, manifest["crc32"]) for name in TABLES}
        self._arrays = self._map_arrays(manifest["version"])
        self._damaged = partial(damaged, self._folder, "an id is out of range")
        self._name_lists: dict[str, tuple[str, ...]] = {}
        self._id_maps: dict[str, dict[str, int]] = {}
        super().__init__(
            Index(self._arrays, self._lines["lemma"], self._damaged),
            {name: row for row, name in enumerate(self.relations)},
            {n: i for n, i in _FIELD_IDS.items() if i != _SUPERSENSE or self.has_supersenses},
            Expectations,
        )

    def __repr__(self) -> str:
        return f"<PropStore {self._folder}: {self.tokens} tokens, {self.sentences} sentences>"

    def _read_table(self, name: str, checksums: dict[str, int]) -> bytes:
        path = self._folder / f"{name}.txt"
        try:
            lines = path.read_bytes()
        except OSError as error:
            raise damaged(path, str(error.strerror)) from error
        if zlib.crc32(lines) != checksums.get(name):
            raise damaged(path, "its checksum is wrong")
        return lines

    def _map_arrays(self, version: int) -> dict[str, NDArray[Any]]:
        sizes = {name: lines.count(b"\n") for name, lines in self._lines.items()}
        lengths: dict[str, int | None] = {
            **dict.fromkeys([*TOKEN_COLUMNS, "arc_sentence"], self.tokens),
            "offsets": self.sentences + 1,
            "spelling_form": sizes["spelling"],
            "label_starts": sizes["label"] + 1,
            **{f"{side}_{field}_starts": sizes[field] + 1 for side in SIDES for field in FIELDS},
            **{f"{side}_{field}_arcs": None for side in SIDES for field in FIELDS},
        }
        if version > 1:
            lengths |= {f"{side}_{field}_runs": None for side in SIDES for field in FIELDS}
        arrays = {
            name: map_array(self._folder / f"{name}.npy", TOKEN_COLUMNS.get(name, np.uint32), (n,))
            for name, n in lengths.items()
        }
        for side in SIDES if version > 1 else ():
            name, shape = f"{side}_lemma_partners", arrays[f"{side}_lemma_arcs"].shape
            arrays[name] = map_array(self._folder / f"{name}.npy", np.uint8, shape)
        return arrays

    @cached_property
    def relations(self) -> tuple[str, ...]:
        """Each label, towards dependents, followed by `<label>_inv`, towards the head."""
        return tuple(label + ending for label in self._names("label") for ending in ("", "_inv"))

    @property
    def has_supersenses(self) -> bool:
        return bool(self._lines["sst"])

    def __contains__(self, term: str) -> bool:
        """Whether the term selects any token."""
        return self.frequency(term) > 0

    def frequency(self, term: str) -> int:
        """How many tokens the term selects."""
        field, value = self._term(term)
        starts = self._arrays[f"dependent_{FIELDS[field]}_starts"]
        return 0 if value == _ABSENT else max(int(starts[value + 1]) - int(starts[value]), 0)

    def sentence(self, sentence_id: int) -> str:
        """A sentence's tokens as the corpus spells them, with spaces between."""
        if not 0 <= sentence_id < self.sentences:
            raise ExtvecError(f"no sentence {sentence_id}: the ids are 0 to {self.sentences - 1}")
        first, last = self._arrays["offsets"][sentence_id : sentence_id + 2]
        spellings = self._names("spelling")
        try:
            return " ".join(spellings[i] for i in self._arrays["spelling"][first:last].tolist())
        except IndexError:
            raise self._damaged() from None

    def query_matrix(
        self, term: str, *, columns: str = "lemma", weight: str = "count"
    ) -> Expectations:
        """In how many sentences each relation joins the term to each neighbour."""
        term_id = self._term(term)
        return self._expectations((term_id,), self._term_sentences(term_id), columns, weight)

    def _compose_terms(
        self, head: str, relation: Relations, dependent: str, columns: str, weight: str
    ) -> Expectations:
        """`compose_pair`, which comes here unless both terms are bare lemmas."""
        terms = self._term(head), self._term(dependent)
        sentences = self._edge_sentences(terms[0], relation, terms[1])
        return self._expectations(terms, sentences, columns, weight)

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
        ends = [(self._term(head), self._term(dependent)) for head, _, dependent in edges]
        sets = [self._edge_sentences(h, e[1], d) for (h, d), e in zip(ends, edges, strict=True)]
        sentences, *others = (np.frombuffer(ids, np.uint32) for ids in sorted(sets, key=len))
        for other in others:
            sentences = intersect(sentences, other)
        terms = {term for pair in ends for term in pair} if around is None else {self._term(around)}
        return self._expectations(tuple(terms), sentences.tobytes(), columns, weight)

    def _window_matrix(self, term: str, window: int, columns: str) -> Expectations:
        """The bag-of-words baseline: neighbours by distance, all in the first row."""
        term_id = self._term(term)
        sentences = self._term_sentences(term_id)
        return self._expectations((term_id,), sentences, columns, "count", window)

    def _expectations(
        self,
        terms: tuple[TermId, ...],
        sentences: bytes,
        columns: str,
        weight: str,
        window: int = 0,
    ) -> Expectations:
        field = _FIELD_IDS.get(columns)
        if field is None:
            raise ExtvecError(f"unknown columns {columns!r}; choose from {', '.join(FIELDS)}")
        if weight not in ("count", "ppmi"):
            raise ExtvecError(f"unknown weight {weight!r}; choose from count, ppmi")
        if field == _SUPERSENSE:
            self._require_supersenses()
        cells = self._index.count(sentences, terms, field, window)
        return Expectations(self, terms, sentences, cells, field, weight == "ppmi")

    def _term_sentences(self, term: TermId) -> bytes:
        arcs = np.frombuffer(self._index.arcs(term, False), np.uint32)
        try:
            return _distinct(self._arrays["arc_sentence"].take(arcs))
        except IndexError:
            raise self._damaged() from None

    def _edge_sentences(self, head: TermId, relations: Relations, dependent: TermId) -> bytes:
        if not isinstance(relations, str):
            sets = [self._edge_sentences(head, name, dependent) for name in relations]
            return _distinct(np.frombuffer(b"".join(sets), np.uint32))
        row = self._rows.get(relations)
        if row is None:
            raise self._unknown_relation(relations)
        if row & 1:
            head, dependent = dependent, head
        return self._index.join(head, row >> 1, dependent)

    def _cell_shares(
        self, rows: NDArray[np.uint32], columns: NDArray[np.uint32], field: int
    ) -> NDArray[np.float64]:
        """Of all the arcs' ends in the corpus, the share that has this relation and neighbour."""
        totals = self._index.totals(rows, columns, field)
        if not totals.all():
            raise self._damaged()
        ends = sum(len(self._arrays[f"{side}_{FIELDS[field]}_arcs"]) for side in SIDES)
        return totals / (ends - self._roots[field])

    @cached_property
    def _roots(self) -> list[int]:
        """For each field, how many roots have a value: they are indexed, but no one's neighbour."""
        is_root = self._arrays["head"] == 0
        counts = [int(is_root.sum())] * len(FIELDS)
        counts[_SUPERSENSE] = int((self._arrays["sst"][is_root] < len(self._names("sst"))).sum())
        return counts

    def _names(self, table: str) -> tuple[str, ...]:
        if table not in self._name_lists:
            self._name_lists[table] = tuple(self._lines[table].decode().split("\n")[:-1])
        return self._name_lists[table]

    def _ids(self, table: str) -> dict[str, int]:
        if table not in self._id_maps:
            self._id_maps[table] = {name: i for i, name in enumerate(self._names(table))}
        return self._id_maps[table]

    def _term(self, term: str) -> TermId:
        if "=" not in term and (lemma := self._index.lemma(term)) is not None:
            return _LEMMA, lemma
        field, equals, value = term.partition("=")
        if not equals or field.lower() not in FIELDS:
            field, value = "lemma", term
        field = field.lower()
        if field == "lemma":
            lemma = self._index.lemma(normalise(value))
            return _LEMMA, _ABSENT if lemma is None else lemma
        ids = self._ids(field)
        if field == "form":
            return _FIELD_IDS[field], ids.get(normalise(value), _ABSENT)
        if value not in ids:
            value = next((name for name in ids if name.lower() == value.lower()), value)
        if field == "sst" and value not in ids:
            self._require_supersenses()
            raise ExtvecError(f"unknown supersense {value!r}; known: {', '.join(sorted(ids))}")
        return _FIELD_IDS[field], ids.get(value, _ABSENT)

    def _require_supersenses(self) -> None:
        if not self.has_supersenses:
            raise ExtvecError(
                f"{self._folder} has no supersenses: {HOW_TO_INSTALL}, and build it again"
            )

    def _unknown_relation(self, name: str) -> ExtvecError:
        counts = np.diff(self._arrays["label_starts"]).tolist()
        ranked = sorted(zip(counts, self._names("label"), strict=True), reverse=True)
        labels = [label for count, label in ranked if count]
        # A large corpus has thousands of labels such as nmod:of.
        unlisted = set([label for label in labels if ":" in label][_LISTED_SUBTYPES:])
        known = ", ".join(sorted(set(labels) - unlisted))
        more = f" and {len(unlisted):,} rarer ones with a colon" if unlisted else ""
        stem = name.removesuffix("_inv")
        twins = [b for pair in _TWINS for a, b in (pair, pair[::-1]) if a == stem and b in labels]
        guesses = twins or get_close_matches(stem, labels, 1, 0.7)
        close = f" (did you mean {guesses[0]}{name[len(stem) :]}?)" if guesses else ""
        return ExtvecError(f"unknown relation {name!r}{close}; the store has {known}{more}")


def _distinct(ids: NDArray[np.uint32]) -> bytes:
    # np.unique hashes first, which takes several times as long.
    ids = np.sort(ids)
    return np.concatenate([ids[:1], ids[1:][ids[1:] != ids[:-1]]]).tobytes()
