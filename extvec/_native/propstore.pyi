from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

FIELDS: tuple[str, ...]

_Term = tuple[int, int]  # a position in FIELDS, and a value's id

def arc_keys(
    arrays: dict[str, NDArray[Any]], field: int | None, of_head: bool
) -> NDArray[np.uint32]:
    """In the order of the arcs, a field's value at one end; for None, the sentence."""

def group_runs(
    label_starts: NDArray[np.uint32], starts: NDArray[np.uint32], arcs: NDArray[np.uint32]
) -> NDArray[np.uint32]:
    """The buckets of runs, for postings that `postings.group` has just made."""

class Index:
    """Ids come and go as the bytes of ascending uint32."""

    def __init__(
        self, arrays: Mapping[str, NDArray[Any]], lemmas: bytes, damaged: Callable[[], Exception]
    ) -> None: ...
    def lemma(self, name: str) -> int | None:
        """Which line of `lemmas` this is."""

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
