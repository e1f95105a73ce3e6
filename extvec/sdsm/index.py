"""A PropStore's folder, opened: names to ids, and terms and edges to their sentences."""

from collections.abc import Iterable
from functools import cache, cached_property, reduce
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from zlib_ng.zlib_ng import crc32

from extvec._native.propstore import FIELDS, Searcher, intersect
from extvec._native.reader import Interner
from extvec.corpus.options import TreeOptions
from extvec.corpus.strings import Strings
from extvec.errors import ExtvecError, warn
from extvec.sdsm.relations import unknown_relation
from extvec.sdsm.wordnet import HOW_TO_INSTALL
from extvec.storage.folders import damaged, map_array, read_manifest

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

LEMMA = FIELDS.index("lemma")
_OUT_OF_RANGE = "an id is out of range"
_ABSENT = 2**32 - 2  # the id of a value that no token has


class Index:
    def __init__(self, folder: Path) -> None:
        self.folder, self._path = folder, folder.absolute()
        manifest = read_manifest(
            folder, "propstore", tokens=int, sentences=int, options=dict, checksums=dict
        )
        self.tokens: int = manifest["tokens"]
        self.sentences: int = manifest["sentences"]
        self.options = TreeOptions.from_stored(manifest["options"])
        self.tables = {name: self._read_table(name, manifest["checksums"]) for name in TABLES}
        self.names = cache(lambda table: tuple(self.tables[table].tolist()))
        self._ids = cache(self._interner)
        self._lemma_ids = self._ids("lemma")
        self.arrays = self._map_arrays()
        self.searcher = Searcher(self.arrays, folder)
        self.relations = tuple(name + end for name in self.names("label") for end in ("", "_inv"))
        self.rows = {name: row for row, name in enumerate(self.relations)}

    def __reduce__(self) -> tuple[Any, ...]:
        return Index, (self._path,)

    def _read_table(self, name: str, checksums: dict[str, int]) -> Strings:
        path = self.folder / f"{name}.txt"
        try:
            lines = path.read_bytes()
        except OSError as error:
            raise damaged(path, str(error.strerror)) from error
        if crc32(lines) != checksums.get(path.name):
            raise damaged(path, "its checksum is wrong")
        return Strings(lines)

    def _map_arrays(self) -> dict[str, NDArray[Any]]:
        lengths: dict[str, int | None] = {
            **dict.fromkeys([*TOKEN_COLUMNS, "arc_sentence"], self.tokens),
            "offsets": self.sentences + 1,
            "spelling_form": len(self.tables["spelling"]),
            "label_starts": len(self.tables["label"]) + 1,
            **{f"{side}_{f}_starts": len(self.tables[f]) + 1 for side in SIDES for f in FIELDS},
            **{f"{side}_{f}_arcs": None for side in SIDES for f in FIELDS},
        }
        return {
            name: map_array(self.folder / f"{name}.npy", TOKEN_COLUMNS.get(name, np.uint32), (n,))
            for name, n in lengths.items()
        }

    def _interner(self, table: str) -> Interner:
        interner = Interner()
        interner.add(self.tables[table].lines)
        return interner

    def field(self, name: str) -> int:
        if name not in FIELDS:
            raise ExtvecError(f"unknown columns {name!r}; choose from {', '.join(FIELDS)}")
        if name == "sst" and not len(self.tables["sst"]):
            raise ExtvecError(
                f"{self.folder} has no supersenses: {HOW_TO_INSTALL}, and build it again"
            )
        return FIELDS.index(name)

    def term(self, typed: str) -> Term:
        if "=" not in typed and (found := self._lemma_ids.get(typed, _ABSENT)) != _ABSENT:
            return LEMMA, found
        name, equals, value = typed.partition("=")
        if not equals or (name := name.lower()) not in FIELDS:
            name, value = "lemma", typed
        field = self.field(name)
        if name in ("form", "lemma"):
            return field, self._ids(name).get(self.options.normalise(value), _ABSENT)
        known = self.names(name)
        if value not in known:
            value = next((each for each in known if each.lower() == value.lower()), value)
        if name == "sst" and value not in known:
            raise ExtvecError(f"unknown supersense {value!r}; known: {', '.join(sorted(known))}")
        return field, self._ids(name).get(value, _ABSENT)

    def row(self, relation: str) -> int:
        if relation not in self.rows:
            counts = np.diff(self.arrays["label_starts"]).tolist()
            ranked = sorted(zip(counts, self.names("label"), strict=True), reverse=True)
            raise unknown_relation(relation, [label for count, label in ranked if count])
        return self.rows[relation]

    def relation_set(self, typed: Relations) -> list[str]:
        """The relations in `nsubj,nmod:by`, or in a list of such, which the store must know."""
        if not isinstance(typed, str):
            return [name for each in typed for name in self.relation_set(each)]
        names = [typed] if typed in self.rows else [name.strip() for name in typed.split(",")]
        return [self.relations[self.row(name)] for name in names]

    def warn_if_absent(self, typed: str) -> None:
        if len(self.arcs(self.term(typed))):
            return
        if typed.lower().startswith("pos="):
            warn(f"no token has {typed}; the tags are {', '.join(sorted(self.names('pos')))}")
        elif len(self.arcs(self.term(f"form={typed}"))):
            warn(f"no token matches {typed!r}; it is no lemma, but form={typed} has some")
        else:
            warn(f"no token matches {typed!r}")

    def arcs(self, term: Term, side: str = "dependent") -> Ids:
        """The term's posting list. Each of its tokens is the dependent of one arc."""
        name, value = f"{side}_{FIELDS[term[0]]}", term[1]
        first, last = (0, 0) if value == _ABSENT else self.arrays[f"{name}_starts"][value:][:2]
        return self.arrays[f"{name}_arcs"][first:last]

    def term_sentences(self, term: Term) -> bytes:
        try:
            return _distinct(self.arrays["arc_sentence"].take(self.arcs(term)))
        except IndexError:
            raise damaged(self.folder, _OUT_OF_RANGE) from None

    def edge_sentences(self, term: Term, relations: Relations, neighbour: Term) -> bytes:
        """Where one arc joins the term to the neighbour, by any of the relations."""
        if isinstance(relations, str):
            return self.searcher.join(term, self.row(relations), neighbour)
        return union(self.edge_sentences(term, name, neighbour) for name in relations)

    def spellings(self, sentence: int) -> list[str]:
        first, last = self.arrays["offsets"][sentence : sentence + 2]
        try:
            return self.tables["spelling"].take(self.arrays["spelling"][first:last])
        except IndexError:
            raise damaged(self.folder, _OUT_OF_RANGE) from None

    def shares(self, cells: Ids, field: int) -> NDArray[np.float64]:
        """Of all the arcs' ends in the corpus, the share that has each relation and neighbour."""
        totals = self.searcher.totals(cells, field)
        if not totals.all():
            raise damaged(self.folder, _OUT_OF_RANGE)
        ends = sum(len(self.arrays[f"{side}_{FIELDS[field]}_arcs"]) for side in SIDES)
        return totals / (ends - self._roots[FIELDS[field]])

    def logdice(self, cells: NDArray[Any], field: int) -> NDArray[np.float64]:
        """14 + log2(2 · count / (the sum of the cell's row + the tokens of its column))."""
        rows, columns, counts = cells.T
        starts = self.arrays[f"dependent_{FIELDS[field]}_starts"]
        totals = np.bincount(rows, counts)[rows] + (starts[columns + 1] - starts[columns])
        return np.asarray(14 + np.log2(2.0 * counts / totals))

    @cached_property
    def _roots(self) -> dict[str, int]:
        """For each field, how many roots have a value: they are indexed, but no one's neighbour."""
        supersenses = self.arrays["sst"][self.arrays["head"] == 0]
        with_supersense = int((supersenses < len(self.tables["sst"])).sum())
        return dict.fromkeys(FIELDS, len(supersenses)) | {"sst": with_supersense}


def cell_table(cells: bytes) -> Ids:
    """What `Searcher.count` gave, as sorted rows of (relation, neighbour, count)."""
    return np.frombuffer(cells, np.uint32).reshape(-1, 4)[:, :3]


def check_counts(**counts: int) -> None:
    for name, count in counts.items():
        if count < 0:
            raise ExtvecError(f"--{name.replace('_', '-')} must be 0 or more, not {count}")


def union(sets: Iterable[bytes]) -> bytes:
    return _distinct(np.frombuffer(b"".join(sets), np.uint32))


def common(sets: Iterable[bytes]) -> Ids:
    return reduce(intersect, (np.frombuffer(ids, np.uint32) for ids in sets))


def _distinct(ids: Ids) -> bytes:
    # np.unique hashes first, which takes several times as long.
    ids = np.sort(ids)
    return np.concatenate([ids[:1], ids[1:][ids[1:] != ids[:-1]]]).tobytes()
