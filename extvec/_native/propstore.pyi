from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

FIELDS: tuple[str, ...]

_Term = tuple[int, int]  # a position in FIELDS, and a value's id
_Ids = NDArray[np.uint32]

def intersect(a: _Ids, b: _Ids, portable: bool = False) -> _Ids:
    """The ids that two strictly ascending arrays share."""

def invert(keys: _Ids, lists: int) -> tuple[_Ids, _Ids]:
    """(starts, positions): the positions of each key under `lists`, ascending."""

class Searcher:
    def __init__(self, arrays: Mapping[str, NDArray[Any]], folder: Path) -> None: ...
    def join(self, term: _Term, relation: int, neighbour: _Term) -> bytes:
        """The sentences in which one arc gives the term this neighbour under this relation."""

    def count(
        self,
        sentences: bytes,
        terms: tuple[_Term, ...],
        field: int,
        window: int,
        arcs: bool,
        pos: int = -1,
    ) -> bytes:
        """The terms' cells within these sentences, sorted: four numbers each, as in cells.h."""

    def totals(self, cells: _Ids, field: int) -> NDArray[np.int64]:
        """For each of `count`'s cells, how many arcs of the whole corpus give it to some token."""
