"""A PropStore's folder, opened: names to ids, and terms and edges to their sentences."""

import zlib
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from extvec._native.propstore import FIELDS, Searcher
from extvec.corpus.options import normalise
from extvec.errors import ExtvecError
from extvec.sdsm.wordnet import HOW_TO_INSTALL
from extvec.stored import Format, damaged, map_array

# Version 2 has further files, *_runs.npy and *_partners.npy, which are not needed.
STORE_FORMAT = Format("propstore", 3)
# NAME.txt has a string a line. A spelling is a form as the corpus has it.
TABLES = ("spelling", "label", *FIELDS)
# NAME.npy. csrc/propstore.h says what the arrays mean.
TOKEN_COLUMNS: dict[str, DTypeLike] = {
    **dict.fromkeys(["spelling", "lemma", "label"], np.uint32),
    **dict.fromkeys(["head", "pos"], np.uint16),
    "sst": np.uint8,
}
SIDES = ("head", "dependent")

Ids = NDArray[np.uint32]
Term = tuple[int, int]  # a position in FIELDS, and a value's id
Relations = str | Iterable[str]

_LEMMA = FIELDS.index("lemma")
_ABSENT = 2**32 - 2  # the id of a value that no token has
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


class Index:
    def __init__(self, folder: Path) -> None:
        self.folder, self._path = folder, folder.absolute()
        manifest = STORE_FORMAT.read_manifest(folder, tokens=int, sentences=int, crc32=dict)
        self.tokens: int = manifest["tokens"]
        self.sentences: int = manifest["sentences"]
        self._lines = {name: self._read_table(name, manifest["crc32"]) for name in TABLES}
        self._names: dict[str, tuple[str, ...]] = {}
        self._ids: dict[str, dict[str, int]] = {}
        self.sizes = {name: lines.count(b"\n") for name, lines in self._lines.items()}
        self.arrays = self._map_arrays()
        self.searcher = Searcher(self.arrays, folder)
        self.relations = tuple(name + end for name in self.names("label") for end in ("", "_inv"))
        self.rows = {name: row for row, name in enumerate(self.relations)}

    def __reduce__(self) -> tuple[Any, ...]:
        return Index, (self._path,)

    def _read_table(self, name: str, checksums: dict[str, int]) -> bytes:
        path = self.folder / f"{name}.txt"
        try:
            lines = path.read_bytes()
        except OSError as error:
            raise damaged(path, str(error.strerror)) from error
        if zlib.crc32(lines) != checksums.get(name):
            raise damaged(path, "its checksum is wrong")
        return lines

    def _map_arrays(self) -> dict[str, NDArray[Any]]:
        lengths: dict[str, int | None] = {
            **dict.fromkeys([*TOKEN_COLUMNS, "arc_sentence"], self.tokens),
            "offsets": self.sentences + 1,
            "spelling_form": self.sizes["spelling"],
            "label_starts": self.sizes["label"] + 1,
            **{f"{side}_{f}_starts": self.sizes[f] + 1 for side in SIDES for f in FIELDS},
            **{f"{side}_{f}_arcs": None for side in SIDES for f in FIELDS},
        }
        return {
            name: map_array(self.folder / f"{name}.npy", TOKEN_COLUMNS.get(name, np.uint32), (n,))
            for name, n in lengths.items()
        }

    def names(self, table: str) -> tuple[str, ...]:
        if table not in self._names:
            self._names[table] = tuple(self._lines[table].decode().split("\n")[:-1])
        return self._names[table]

    def ids(self, table: str) -> dict[str, int]:
        if table not in self._ids:
            self._ids[table] = {name: i for i, name in enumerate(self.names(table))}
        return self._ids[table]

    def field(self, name: str) -> int:
        if name not in FIELDS:
            raise ExtvecError(f"unknown columns {name!r}; choose from {', '.join(FIELDS)}")
        if name == "sst" and not self.sizes["sst"]:
            raise ExtvecError(
                f"{self.folder} has no supersenses: {HOW_TO_INSTALL}, and build it again"
            )
        return FIELDS.index(name)

    def term(self, typed: str) -> Term:
        if "=" not in typed and (lemma := self.ids("lemma").get(typed)) is not None:
            return _LEMMA, lemma
        name, equals, value = typed.partition("=")
        name, value = (
            (name.lower(), value) if equals and name.lower() in FIELDS else ("lemma", typed)
        )
        field, ids = self.field(name), self.ids(name)
        if value in ids:
            return field, ids[value]
        if name in ("form", "lemma"):
            return field, ids.get(normalise(value), _ABSENT)
        found = next((i for known, i in ids.items() if known.lower() == value.lower()), _ABSENT)
        if name == "sst" and found == _ABSENT:
            raise ExtvecError(f"unknown supersense {value!r}; known: {', '.join(sorted(ids))}")
        return field, found

    def row(self, relation: str) -> int:
        if relation not in self.rows:
            raise self._unknown_relation(relation)
        return self.rows[relation]

    def arcs(self, term: Term, side: str = "dependent") -> Ids:
        """The term's posting list. Each of its tokens is the dependent of one arc."""
        name, value = f"{side}_{FIELDS[term[0]]}", term[1]
        first, last = (0, 0) if value == _ABSENT else self.arrays[f"{name}_starts"][value:][:2]
        return self.arrays[f"{name}_arcs"][first:last]

    def term_sentences(self, term: Term) -> bytes:
        try:
            return _distinct(self.arrays["arc_sentence"].take(self.arcs(term)))
        except IndexError:
            raise self.damaged() from None

    def edge_sentences(self, term: Term, relations: Relations, neighbour: Term) -> bytes:
        """Where one arc joins the term to the neighbour, by any of the relations."""
        if isinstance(relations, str):
            return self.searcher.join(term, self.row(relations), neighbour)
        return union(self.edge_sentences(term, name, neighbour) for name in relations)

    def spellings(self, sentence: int) -> list[str]:
        first, last = self.arrays["offsets"][sentence : sentence + 2]
        spellings = self.names("spelling")
        try:
            return [spellings[i] for i in self.arrays["spelling"][first:last].tolist()]
        except IndexError:
            raise self.damaged() from None

    def shares(self, cells: Ids, field: int) -> NDArray[np.float64]:
        """Of all the arcs' ends in the corpus, the share that has each relation and neighbour."""
        totals = self.searcher.totals(cells, field)
        if not totals.all():
            raise self.damaged()
        ends = sum(len(self.arrays[f"{side}_{FIELDS[field]}_arcs"]) for side in SIDES)
        return totals / (ends - self._roots[FIELDS[field]])

    @cached_property
    def _roots(self) -> dict[str, int]:
        """For each field, how many roots have a value: they are indexed, but no one's neighbour."""
        supersenses = self.arrays["sst"][self.arrays["head"] == 0]
        with_supersense = int((supersenses < self.sizes["sst"]).sum())
        return dict.fromkeys(FIELDS, len(supersenses)) | {"sst": with_supersense}

    def damaged(self) -> ExtvecError:
        return damaged(self.folder, "an id is out of range")

    def _unknown_relation(self, name: str) -> ExtvecError:
        counts = np.diff(self.arrays["label_starts"]).tolist()
        ranked = sorted(zip(counts, self.names("label"), strict=True), reverse=True)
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


def union(sets: Iterable[bytes]) -> bytes:
    return _distinct(np.frombuffer(b"".join(sets), np.uint32))


def _distinct(ids: Ids) -> bytes:
    # np.unique hashes first, which takes several times as long.
    ids = np.sort(ids)
    return np.concatenate([ids[:1], ids[1:][ids[1:] != ids[:-1]]]).tobytes()
