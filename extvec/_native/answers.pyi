from collections.abc import Iterable
from typing import Any, Generic, TypeVar

from scipy.sparse import csr_array

from extvec._native.propstore import Index, _Term

_Kind = TypeVar("_Kind", bound=Answer)

class Answer:
    """The fields of a result, which are quicker to fill here than in a class of Python's."""

    _store: Any
    _terms: tuple[_Term, ...]
    _sentences: bytes
    _cells: bytes
    _field: int
    _ppmi: bool
    matrix: csr_array

    def __init__(
        self,
        store: Composer[Any],
        terms: tuple[_Term, ...],
        sentences: bytes,
        cells: bytes,
        field: int,
        ppmi: bool,
    ) -> None: ...

class Composer(Generic[_Kind]):
    """ComposePair of two bare lemmas in one call, from the names to the result: Python would
    double its time. Any other pair goes to the subclass's `_compose_terms`."""

    _index: Index
    _rows: dict[str, int]

    def __init__(
        self, index: Index, rows: dict[str, int], fields: dict[str, int], kind: type[_Kind]
    ) -> None: ...
    def compose_pair(
        self,
        head: str,
        relation: str | Iterable[str],
        dependent: str,
        *,
        columns: str = "lemma",
        weight: str = "count",
    ) -> _Kind:
        """The union of both terms' matrices, within the sentences where one arc joins them."""
