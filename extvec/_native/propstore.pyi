from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

FIELDS: tuple[str, ...]

_Term = tuple[int, int]  # a position in FIELDS, and a value's id
_Longs = NDArray[np.int64]
_Kind = TypeVar("_Kind", bound=Answer)

def arc_keys(
    arrays: dict[str, NDArray[Any]], field: int | None, of_head: bool
) -> NDArray[np.uint32]:
    """In the order of the arcs, a field's value at one end; for None, the sentence."""

def compressed_rows(cells: bytes, rows: int) -> tuple[_Longs, _Longs, _Longs]:
    """The cells of `Index.count` as CSR's data, indices and indptr."""

class Index:
    """Ids come and go as the bytes of ascending uint32."""

    def __init__(
        self, arrays: Mapping[str, NDArray[Any]], damaged: Callable[[], Exception]
    ) -> None: ...
    def arcs(self, term: _Term, as_head: bool, label: int = -1) -> bytes:
        """The arcs with this term at one end: those of one label, or all."""

    def join(self, head: _Term, label: int, dependent: _Term) -> bytes:
        """The sentences in which one arc of this label joins the two terms."""

    def count(
        self, sentences: bytes, terms: tuple[_Term, ...], columns: int, window: int = 0
    ) -> bytes:
        """The terms' cells within these sentences: sorted (row, column, count), each uint32."""

    def totals(
        self, rows: NDArray[np.uint32], values: NDArray[np.uint32], columns: int
    ) -> NDArray[np.int64]:
        """How many arcs of the whole corpus give each cell to some token."""

class Answer:
    """The fields of a result, which are quicker to fill here than in a class of Python's."""

    _store: Any
    _terms: tuple[_Term, ...]
    _sentences: bytes
    _cells: bytes
    _field: int
    _ppmi: bool

    def __init__(
        self,
        store: object,
        terms: tuple[_Term, ...],
        sentences: bytes,
        cells: bytes,
        field: int,
        ppmi: bool,
    ) -> None: ...

class LemmaPairs(Generic[_Kind]):
    """ComposePair in one call, from the names to the result: Python would double its time."""

    def __init__(
        self,
        index: Index,
        lemmas: dict[str, int],
        rows: dict[str, int],
        fields: dict[str, int],
        kind: type[_Kind],
    ) -> None: ...
    def compose(
        self, store: object, head: str, relation: object, dependent: str, columns: str, weight: str
    ) -> _Kind | None:
        """None unless the terms are bare lemmas, and every name is known as it is spelled."""
