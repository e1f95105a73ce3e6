"""Keys with their vectors, and the queries on them."""

import copy
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from numbers import Real
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from extvec.corpus.options import TreeOptions, spellings
from extvec.errors import ExtvecError, import_extra, warn
from extvec.files import StrPath
from extvec.vectors.arrays import Matrix, first_rows
from extvec.vectors.search import (
    analogy_scores,
    best_rows,
    check_finite,
    cosine_scores,
    inverse_lengths,
    unit_rows,
)
from extvec.vectors.spelling import UnknownKeyError
from extvec.vectors.write import write_vectors

Query: TypeAlias = str | NDArray[Any]
Terms: TypeAlias = Query | Iterable[Query | tuple[Query, float]] | None
Ranking: TypeAlias = list[tuple[str, float]]
V = TypeVar("V", bound="Vectors")

_LONGEST_LABEL = 100


class Vectors:
    """`keys[i]` has the vector `matrix[i]`. Neither may change once a query has been made.

    A key is looked up as given, then as training would have normalised it. With `keep_case`
    left out, that lower-cases it only if no key's word has a capital. `attributes` maps names,
    such as "count", to a value for each key.
    """

    def __init__(
        self,
        keys: Sequence[str],
        matrix: ArrayLike,
        *,
        keep_case: bool | None = None,
        attributes: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        self.keys = keys if isinstance(keys, list) else list(keys)
        self.matrix: Matrix = np.asarray(matrix, np.float32)
        self._given_keep_case = keep_case
        # How training spelled the keys. A model records that, and a file does not.
        self._options: TreeOptions | None = None
        self._attributes = {name: np.asarray(each) for name, each in (attributes or {}).items()}
        if self.matrix.ndim != 2 or len(self.matrix) != len(self.keys) or not self.dim:
            raise ExtvecError(
                f"{len(self.keys)} keys need a row each, but the matrix is {self.matrix.shape}"
            )
        for name, values in self._attributes.items():
            if values.shape != (len(self),):
                raise ExtvecError(f"{len(self)} keys need a {name} each, not {values.shape}")

    @property
    def dim(self) -> int:
        return int(self.matrix.shape[1])

    vector_size = dim

    @property
    def index_to_key(self) -> list[str]:
        return self.keys

    @cached_property
    def key_to_index(self) -> dict[str, int]:
        """Each key's row, by its exact spelling."""
        return first_rows(self.keys)

    @cached_property
    def keep_case(self) -> bool:
        if self._options:
            return self._options.keep_case
        if self._given_keep_case is not None:
            return self._given_keep_case
        # Neither markers such as <UNK> nor labels such as OBJ_tea make a vocabulary cased.
        capitalised = (key for key in self.keys if key != key.lower() and key[0] not in "<[")
        words = (key.rpartition("_")[2] for key in capitalised)
        return any(word != word.lower() for word in words)

    def __len__(self) -> int:
        return len(self.keys)

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys)

    def __repr__(self) -> str:
        return f"<Vectors: {len(self):,} keys, {self.dim} dimensions>"

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and self.find(key) is not None

    def __getitem__(self, key: str | Iterable[str]) -> Matrix:
        """A copy of the key's vector, or a matrix for several keys."""
        if not isinstance(key, str):
            return np.array([self[each] for each in key], np.float32).reshape(-1, self.dim)
        row = self.find(key)
        vector = self._unseen_vectors([key])[0] if row is None else self.matrix[row]
        if row is None and not vector.any():
            raise UnknownKeyError(key, self.keys)
        return np.array(vector)

    def find(self, key: str) -> int | None:
        """The key's row, or None."""
        rows = self.key_to_index
        if key in rows:
            return rows[key]
        return next((rows[each] for each in self._spellings(key) if each in rows), None)

    def index(self, key: str) -> int:
        """The key's row, or a KeyError that suggests close spellings."""
        row = self.find(key)
        if row is None:
            raise UnknownKeyError(key, self.keys)
        return row

    def get_vecattr(self, key: str, attr: str) -> Any:
        """The key's "count" in the corpus, or its "stability" over a model's replicas."""
        return self._attribute(attr).item(self.index(key))

    def similarity(self, first: Query, second: Query) -> float:
        """The cosine of two keys or vectors."""
        units = unit_rows(self._stack([first, second]))
        return float(units[0] @ units[1])

    def n_similarity(self, ws1: Iterable[Query], ws2: Iterable[Query]) -> float:
        """The cosine of two sets' mean vectors. Unknown keys are left out, with a warning."""
        first, second = (self._stack(self._known(each)).mean(axis=0) for each in (ws1, ws2))
        return self.similarity(first, second)

    def doesnt_match(self, words: Iterable[str]) -> Query:
        """The key furthest from the mean of all. Unknown keys are left out, with a warning."""
        known = self._known(words)
        units = unit_rows(self._stack(known))
        return known[int((units @ units.mean(axis=0)).argmin())]

    def most_similar(
        self,
        positive: Terms = (),
        negative: Terms = (),
        topn: int | None = 10,
        *,
        restrict_vocab: int | None = None,
        min_count: int = 0,
    ) -> Any:
        """The keys nearest by cosine to the sum of the positive terms minus the negative ones.

        As in gensim: a key stands for its unit vector and an array for itself; a (term, weight)
        pair has that weight on either side; only the first `restrict_vocab` keys are searched;
        and `topn=None` gives an array of all their cosines in place of (key, cosine) pairs.
        """
        terms = _weighted(positive, 1) + _weighted(negative, -1)
        if not terms:
            raise ExtvecError("most_similar needs a key or a vector")
        if restrict_vocab is not None and restrict_vocab < 0:
            raise ExtvecError(f"restrict_vocab must be 1 or more, not {restrict_vocab}")
        queries, weights = zip(*terms, strict=True)
        vectors, is_key = self._stack(queries), [isinstance(query, str) for query in queries]
        vectors[is_key] = unit_rows(vectors[is_key])
        target, rows = np.array([weights], np.float32) @ vectors, slice(restrict_vocab or None)
        (cosines,) = cosine_scores(self.matrix[rows], self._inverse_lengths[rows], target)
        return cosines if topn is None else self._rank(cosines, topn, min_count, queries)

    def similar_by_vector(
        self, vector: ArrayLike, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        return self.most_similar([np.asarray(vector)], topn=topn, restrict_vocab=restrict_vocab)

    def neighbors(
        self, queries: Iterable[Query], topn: int = 10, *, min_count: int = 0
    ) -> list[Ranking]:
        """`most_similar` for each of many keys or vectors, in far less time."""
        batch = _as_list(queries)
        cosines = cosine_scores(self.matrix, self._inverse_lengths, self._stack(batch))
        return [
            self._rank(scores, topn, min_count, [query])
            for scores, query in zip(cosines, batch, strict=True)
        ]

    def analogy(
        self, a: str, b: str, c: str, topn: int = 10, method: str = "add", *, min_count: int = 0
    ) -> Ranking:
        """`a` is to `b` as `c` is to what? The method is "add" (3CosAdd) or "mul" (3CosMul)."""
        words, question = self[a, b, c], np.array([[0, 1, 2]])
        (scores,) = analogy_scores(self.matrix, self._inverse_lengths, words, question, method)
        return self._rank(scores, topn, min_count, [a, b, c])

    def save(self, path: StrPath, format: str | None = None) -> None:
        """Write "vec", "bin", "glove", "npy" or "projector"; by default as the name ends."""
        write_vectors(path, self.keys, self.matrix, format)

    def to_gensim(self) -> Any:
        """A copy as gensim's KeyedVectors, with the counts."""
        keyed = import_extra("gensim.models", "gensim").KeyedVectors(self.dim)
        rows = list(self.key_to_index.values())
        keyed.add_vectors(list(self.key_to_index), self.matrix[rows])
        keyed.expandos.update({name: values[rows] for name, values in self._attributes.items()})
        return keyed

    def _spellings(self, key: str) -> Iterator[str]:
        """How training may have stored the key, in order of trial."""
        if self._options:
            yield self._options.normalise(key)
        else:
            yield from spellings(key, self.keep_case)

    def _unseen_vectors(self, keys: Sequence[str]) -> Matrix:
        """Vectors for keys outside the vocabulary; a row of zeros where none can be built."""
        return np.zeros((len(keys), self.dim), np.float32)

    def _first(self: V, limit: int) -> V:
        """The first rows, which share their memory with these."""
        first = copy.copy(self)
        first.keys, first.matrix = self.keys[:limit], self.matrix[:limit]
        first._attributes = {name: values[:limit] for name, values in self._attributes.items()}
        for cached in ("key_to_index", "_inverse_lengths"):
            vars(first).pop(cached, None)
        return first

    def _attribute(self, name: str) -> NDArray[Any]:
        if name not in self._attributes:
            raise ExtvecError(
                f"these vectors have no {name}: a model folder has counts, and stability if it "
                "was trained with --replicas; a vector file has neither"
            )
        return self._attributes[name]

    @cached_property
    def _inverse_lengths(self) -> Matrix:
        return inverse_lengths(self.matrix)

    def _known(self, queries: Iterable[Query]) -> list[Query]:
        known, unknown = [], []
        for query in _as_list(queries):
            unseen = isinstance(query, str) and query not in self
            if unseen and not self._unseen_vectors([query]).any():
                unknown.append(query)
            else:
                known.append(query)
        if not known:
            raise ExtvecError(f"none of the keys {unknown} has a vector")
        if unknown:
            warn(f"left out the keys {unknown}, which have no vector")
        return known

    def _stack(self, queries: Sequence[Query]) -> Matrix:
        matrix = np.empty((len(queries), self.dim), np.float32)
        for row, query in enumerate(queries):
            vector = self[query] if isinstance(query, str) else query
            if np.shape(vector) != (self.dim,):
                raise ExtvecError(f"a query is a key or {self.dim} numbers, not {np.shape(vector)}")
            matrix[row] = vector
        check_finite(matrix)
        return matrix

    def _rank(
        self, scores: Matrix, topn: int, min_count: int, queries: Sequence[Query] = ()
    ) -> Ranking:
        """The keys with the highest scores, but for rare ones and those of the query itself."""
        if min_count:
            scores = np.where(self._attribute("count")[: len(scores)] < min_count, -np.inf, scores)
        rows = (self.find(query) for query in queries if isinstance(query, str))
        own_rows = [row for row in rows if row is not None and row < len(scores)]
        return [(self.keys[row], score) for row, score in best_rows(scores, topn, own_rows)]

    def _rank_by_product(self, vector: Matrix, topn: int, min_count: int = 0) -> Ranking:
        with np.errstate(all="ignore"):
            products = self.matrix @ vector
        check_finite(products)
        return self._rank(products, topn, min_count)


class ContextVectors(Vectors):
    """Dependency contexts, whose labels keep their case while their words are normalised."""

    def _spellings(self, key: str) -> Iterator[str]:
        # The label may end at any underscore.
        for end in (0, *(mark.end() for mark in re.finditer("_", key[:_LONGEST_LABEL]))):
            for word in super()._spellings(key[end:]):
                yield key[:end] + word


def _as_list(queries: Any) -> list[Any]:
    """One key or vector, or several."""
    is_array = isinstance(queries, np.ndarray)
    if isinstance(queries, str) or (is_array and queries.ndim == 1 and queries.dtype.kind in "fiu"):
        return [queries]
    return list(queries)


def _weighted(terms: Terms, sign: int) -> list[tuple[Query, float]]:
    def has_weight(term: Any) -> bool:
        is_pair = isinstance(term, tuple | list) and len(term) == 2
        return is_pair and isinstance(term[0], str | np.ndarray) and isinstance(term[1], Real)

    listed = [] if terms is None else _as_list(terms)
    return [term if has_weight(term) else (term, sign) for term in listed]
