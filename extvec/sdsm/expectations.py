"""The result of a query: a sparse matrix of relations by neighbours."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from extvec._native.propstore import FIELDS
from extvec.errors import ExtvecError
from extvec.sdsm.index import Ids, Index, Term, cell_table, check_counts, common, union

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Expectations:
    """What the corpus has around some terms. All results of one store have the same axes."""

    def __init__(
        self,
        index: Index,
        terms: tuple[Term, ...],
        sentences: bytes,
        columns: str,
        weight: str,
        window: int = 0,
    ) -> None:
        self._field = index.field(columns)
        if weight not in ("count", "ppmi", "logdice"):
            raise ExtvecError(f"unknown weight {weight!r}; choose from count, ppmi, logdice")
        self._index, self._terms, self._sentences, self._weight = index, terms, sentences, weight
        self._cells = index.searcher.count(
            sentences, terms, self._field, window, weight == "logdice"
        )

    def __repr__(self) -> str:
        return f"<Expectations: {len(self._table)} cells from {len(self.sentence_ids)} sentences>"

    @property
    def relations(self) -> tuple[str, ...]:
        """The names of the rows."""
        return self._index.relations

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns."""
        return self._index.names(FIELDS[self._field])

    @property
    def sentence_ids(self) -> NDArray[np.uint32]:
        """The sentences that the query selected, ascending from 0."""
        return np.frombuffer(self._sentences, np.uint32)

    @property
    def _table(self) -> Ids:
        return cell_table(self._cells)

    @cached_property
    def matrix(self) -> "csr_array":
        """A SciPy sparse array of `relations` by `columns`."""
        from scipy.sparse import csr_array

        shape = len(self.relations), len(self._index.tables[FIELDS[self._field]])
        rows, columns, _ = self._table.T.astype(np.int64, order="C")
        starts = rows.searchsorted(np.arange(shape[0] + 1))
        matrix = csr_array((self._values(), columns, starts), shape)
        if self._weight == "ppmi":
            matrix.eliminate_zeros()
        return matrix

    def _values(self) -> NDArray[Any]:
        """Of each cell in `_table`."""
        counts = self._table[:, 2].astype(np.int64)
        if self._weight == "count":
            return counts
        if self._weight == "logdice":
            return self._index.logdice(self._table, self._field)
        expected = self._index.shares(self._table, self._field) * counts.sum()
        return np.asarray(np.log(np.maximum(counts / expected, 1)))

    def to_dict(self, top: int = 0, *, min_count: int = 1) -> dict[str, dict[str, float]]:
        """{relation: {word: value}}, heaviest first, with `top` words of each (0: all) among those
        that are counted at least `min_count` times."""
        check_counts(top=top, min_count=min_count)
        relations, words = self.relations, self.columns
        found: dict[str, list[tuple[float, str]]] = {}
        cells = zip(self._table.tolist(), self._values().tolist(), strict=True)
        for (row, column, count), value in cells:
            if count >= min_count and (value or self._weight != "ppmi"):
                found.setdefault(relations[row], []).append((-value, words[column]))
        heaviest = sorted(found, key=lambda name: (sum(min(v, 0) for v, _ in found[name]), name))
        return {
            name: {word: -value for value, word in sorted(found[name])[: top or None]}
            for name in heaviest
        }

    def evidence(self, relation: str, word: str) -> NDArray[np.uint32]:
        """The ids of the sentences that one cell counts. See `PropStore.sentence`."""
        neighbour = self._index.term(f"{FIELDS[self._field]}={word}")
        anywhere = union(self._index.edge_sentences(t, relation, neighbour) for t in self._terms)
        return common([anywhere, self._sentences])
