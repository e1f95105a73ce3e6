"""The result of a query: a sparse matrix of relations by neighbours."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from extvec.errors import ExtvecError, check_choice
from extvec.sdsm.index import Ids, Index, Relations, Term, intersect
from extvec.sdsm.neighbours import count_neighbours, logdice, ppmi

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Expectations:
    """What the corpus has around some terms. All results of one store have the same axes.

    Attributes
    ----------
    relations
        The names of the rows.
    sentence_ids
        The sentences that the query selected, in ascending order.

    Examples
    --------
    >>> result = store.query_matrix("drink")
    >>> result.matrix.shape == (len(result.relations), len(result.columns))
    True
    """

    def __init__(
        self,
        index: Index,
        terms: Sequence[Term],
        sentences: Ids,
        columns: str,
        weight: str,
        window: int = 0,
    ) -> None:
        index.check_field(columns)
        check_choice("--weight", weight, ("count", "ppmi", "logdice"))
        self.relations, self.sentence_ids = index.relations, sentences
        self._index, self._terms, self._field, self._weight = index, terms, columns, weight
        self._cells = count_neighbours(
            index, terms, sentences, columns, window=window, each_arc=weight == "logdice"
        )

    def __repr__(self) -> str:
        cells, sentences = len(self._cells.rows), len(self.sentence_ids)
        return f"<Expectations: {cells} cells from {sentences} sentences>"

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns."""
        return self._index.names(self._field)

    @cached_property
    def matrix(self) -> "csr_array":
        """A SciPy sparse array of `relations` by `columns`."""
        from scipy.sparse import csr_array

        shape = len(self.relations), len(self._index.tables[self._field])
        starts = self._cells.rows.searchsorted(np.arange(shape[0] + 1))
        matrix = csr_array((self._values(), self._cells.columns, starts), shape, copy=True)
        if self._weight == "ppmi":
            matrix.eliminate_zeros()
        return matrix

    def _values(self) -> NDArray[Any]:
        weigh = {"ppmi": ppmi, "logdice": logdice}.get(self._weight)
        return weigh(self._index, self._cells, self._field) if weigh else self._cells.counts

    def to_dict(
        self, top: int = 0, *, min_count: int = 1, relation: Relations | None = None
    ) -> dict[str, dict[str, float]]:
        """The cells as {relation: {word: value}}, the heaviest first.

        Parameters
        ----------
        top, min_count
            How many words to keep in each relation (0 keeps all), and their least count.
        relation
            Keep only this relation, or these.

        Examples
        --------
        >>> store.compose_pair("drink", "nsubj", "king").to_dict(1, relation="dobj")
        {'dobj': {'coffee': ...}}
        """
        check_counts(top=top, min_count=min_count)
        words = self.columns
        found: dict[str, list[tuple[float, str]]] = {}
        cells = (array.tolist() for array in (*self._cells, self._values()))
        for row, column, count, value in zip(*cells, strict=True):
            if count >= min_count and (value or self._weight != "ppmi"):
                found.setdefault(self.relations[row], []).append((-value, words[column]))
        names = sorted(found, key=lambda name: (sum(min(v, 0) for v, _ in found[name]), name))
        if relation is not None:
            names = [self.relations[row] for row in self._index.rows_of(relation)]
        return {
            name: {word: -value for value, word in sorted(found[name])[: top or None]}
            for name in names
            if name in found
        }

    def evidence(self, relation: str, word: str) -> NDArray[np.uint32]:
        """The ids of the sentences that the cell of `relation` and `word` counts.

        Examples
        --------
        >>> texts = [store.sentence(i) for i in store.query_matrix("eat").evidence("dobj", "meat")]
        """
        index = self._index
        rows, neighbour = index.rows_of(relation), Term(self._field, index.id_of(self._field, word))
        arcs = (index.joining_arcs(term, row, neighbour) for term in self._terms for row in rows)
        return intersect(index.sentences_of(*arcs), self.sentence_ids)


def check_counts(**counts: int) -> None:
    for name, count in counts.items():
        if count < 0:
            raise ExtvecError(f"--{name.replace('_', '-')} must be 0 or more, not {count}")
