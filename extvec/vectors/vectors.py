"""Keys with their vectors, and the queries on them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from extvec.corpus.options import normalise
from extvec.errors import ExtvecError, import_extra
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
from extvec.vectors.spelling import UnknownKeyError, context_spellings
from extvec.vectors.write import write_vectors

Query: TypeAlias = str | NDArray[Any]
Ranking: TypeAlias = list[tuple[str, float]]


class Vectors:
    """`keys[i]` has the vector `matrix[i]`. Neither may change once a query has been made.

    A key is looked up as given, then as training would have normalised it. With `keep_case`
    left out, that lower-cases it only if no key's word has a capital.
    """

    def __init__(
        self, keys: Sequence[str], matrix: ArrayLike, *, keep_case: bool | None = None
    ) -> None:
        self.keys = keys if isinstance(keys, list) else list(keys)
        self.matrix: Matrix = np.asarray(matrix, np.float32)
        self._given_keep_case = keep_case
        if self.matrix.ndim != 2 or len(self.matrix) != len(self.keys) or not self.dim:
            raise ExtvecError(
                f"{len(self.keys)} keys need a row each, but the matrix is {self.matrix.shape}"
            )

    @property
    def dim(self) -> int:
        return int(self.matrix.shape[1])

    @cached_property
    def keep_case(self) -> bool:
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
        rows = self.index(key) if isinstance(key, str) else [self.index(each) for each in key]
        return np.array(self.matrix[rows])

    def find(self, key: str) -> int | None:
        """The key's row, or None."""
        row = self._rows.get(key)
        return self._rows.get(normalise(key, self.keep_case)) if row is None else row

    def index(self, key: str) -> int:
        """The key's row, or a KeyError that suggests close spellings."""
        row = self.find(key)
        if row is None:
            raise UnknownKeyError(key, self.keys)
        return row

    def similarity(self, first: Query, second: Query) -> float:
        """The cosine of two keys or vectors."""
        units = self._units([first, second])
        return float(units[0] @ units[1])

    def most_similar(
        self,
        positive: Query | Iterable[Query] = (),
        negative: Query | Iterable[Query] = (),
        topn: int = 10,
    ) -> Ranking:
        """The keys nearest by cosine to the positive unit vectors minus the negative ones."""
        added, taken = self._as_list(positive), self._as_list(negative)
        if not added and not taken:
            raise ExtvecError("most_similar needs a key or a vector")
        target = self._units(added).sum(axis=0) - self._units(taken).sum(axis=0)
        (cosines,) = cosine_scores(self.matrix, self._inverse_lengths, target[None])
        return self._rank(cosines, topn, added + taken)

    def neighbors(self, queries: Iterable[Query], topn: int = 10) -> list[Ranking]:
        """`most_similar` for each of many keys or vectors, in far less time."""
        batch = self._as_list(queries)
        cosines = cosine_scores(self.matrix, self._inverse_lengths, self._units(batch))
        return [self._rank(each, topn, [query]) for each, query in zip(cosines, batch, strict=True)]

    def analogy(self, a: str, b: str, c: str, topn: int = 10, method: str = "add") -> Ranking:
        """`a` is to `b` as `c` is to what? The method is "add" (3CosAdd) or "mul" (3CosMul)."""
        words, question = self[a, b, c], np.array([[0, 1, 2]])
        (scores,) = analogy_scores(self.matrix, self._inverse_lengths, words, question, method)
        return self._rank(scores, topn, [a, b, c])

    def save(self, path: StrPath, format: str | None = None) -> None:
        """Write "vec", "bin", "glove" or "npy"; by default as the name ends, or else "vec"."""
        write_vectors(path, self.keys, self.matrix, format)

    def to_gensim(self) -> Any:
        """A copy as gensim's KeyedVectors."""
        keyed = import_extra("gensim.models", "gensim").KeyedVectors(self.dim)
        keyed.add_vectors(list(self._rows), self.matrix[list(self._rows.values())])
        return keyed

    @cached_property
    def _rows(self) -> dict[str, int]:
        return first_rows(self.keys)

    @cached_property
    def _inverse_lengths(self) -> Matrix:
        return inverse_lengths(self.matrix)

    @staticmethod
    def _as_list(queries: Query | Iterable[Query]) -> list[Query]:
        if isinstance(queries, str):
            return [queries]
        if isinstance(queries, np.ndarray) and queries.ndim == 1 and queries.dtype.kind in "fiu":
            return [queries]
        return list(queries)

    def _units(self, queries: list[Query]) -> Matrix:
        matrix = np.empty((len(queries), self.dim), np.float32)
        for row, query in enumerate(queries):
            vector = self[query] if isinstance(query, str) else query
            if np.shape(vector) != (self.dim,):
                raise ExtvecError(f"a query is a key or {self.dim} numbers, not {np.shape(vector)}")
            matrix[row] = vector
        return unit_rows(matrix)

    def _rank(self, scores: Matrix, topn: int, queries: Sequence[Query] = ()) -> Ranking:
        """The keys with the highest scores, but for those of the query itself."""
        own_rows = [self.index(query) for query in queries if isinstance(query, str)]
        return [(self.keys[row], score) for row, score in best_rows(scores, topn, own_rows)]

    def _rank_by_product(self, vector: Matrix, topn: int) -> Ranking:
        with np.errstate(all="ignore"):
            products = self.matrix @ vector
        check_finite(products)
        return self._rank(products, topn)


class ContextVectors(Vectors):
    """Dependency contexts, whose labels keep their case while their words are normalised."""

    def find(self, key: str) -> int | None:
        row = super().find(key)
        if row is not None:
            return row
        rows = map(self._rows.get, context_spellings(key, self.keep_case))
        return next((row for row in rows if row is not None), None)
