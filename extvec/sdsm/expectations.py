"""The result of a query: a sparse matrix of relations by neighbours."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from extvec._native.answers import Answer
from extvec._native.postings import intersect
from extvec._native.propstore import FIELDS
from extvec.errors import ExtvecError

if TYPE_CHECKING:
    from extvec.sdsm.store import PropStore


class Expectations(Answer):
    """What the corpus has around some terms. All results of one store have the same axes."""

    _store: "PropStore"

    def __repr__(self) -> str:
        return f"<Expectations: {len(self._table)} cells from {len(self.sentence_ids)} sentences>"

    @property
    def relations(self) -> tuple[str, ...]:
        """The names of the rows."""
        return self._store.relations

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns."""
        return self._store._names(FIELDS[self._field])

    @property
    def sentence_ids(self) -> NDArray[np.uint32]:
        """The sentences that the query selected, ascending from 0."""
        return np.frombuffer(self._sentences, np.uint32)

    @property
    def _table(self) -> NDArray[np.uint32]:
        return np.frombuffer(self._cells, np.uint32).reshape(-1, 3)

    def _values(self) -> NDArray[Any]:
        """Of each cell in `_table`."""
        rows, columns, counts = self._table.T
        if not self._ppmi:
            return np.asarray(counts)
        expected = self._store._cell_shares(rows, columns, self._field) * counts.sum()
        return np.asarray(np.log(np.maximum(counts / expected, 1)))

    def to_dict(self, top: int = 0) -> dict[str, dict[str, float]]:
        """{relation: {word: value}}, heaviest first, with `top` words of each (0: all)."""
        if top < 0:
            raise ExtvecError(f"--top must be 0 (all) or more, not {top}")
        relations, words = self.relations, self.columns
        found: dict[str, list[tuple[float, str]]] = {}
        for (row, column, _), value in zip(
            self._table.tolist(), self._values().tolist(), strict=True
        ):
            if value:
                found.setdefault(relations[row], []).append((-value, words[column]))
        heaviest = sorted(found, key=lambda name: (sum(value for value, _ in found[name]), name))
        return {
            name: {word: -value for value, word in sorted(found[name])[: top or None]}
            for name in heaviest
        }

    def evidence(self, relation: str, word: str) -> NDArray[np.uint32]:
        """The ids of the sentences that one cell counts. See `PropStore.sentence`."""
        store = self._store
        neighbour = store._term(f"{FIELDS[self._field]}={word}")
        sets = [store._edge_sentences(term, relation, neighbour) for term in self._terms]
        return intersect(np.unique(np.frombuffer(b"".join(sets), np.uint32)), self.sentence_ids)
