from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_SENTENCE: int
MAX_ARCS: int
MAX_LINE: int

def take(table: NDArray[np.uint32], ids: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """table[ids]. NumPy would first widen the ids to 64 bits, which takes as long again."""

def expand(
    table: NDArray[np.uint32],
    ids: NDArray[np.uint32],
    ends: NDArray[np.uint32],
    starts: NDArray[np.uint32],
    tokens: NDArray[np.uint32],
    spaces: NDArray[np.uint8],
) -> tuple[NDArray[np.uint32], NDArray[np.uint8], NDArray[np.uint32]]:
    """For each c of table[ids], the tokens and spaces from starts[c] to starts[c + 1], which must
    be in range; and `ends`, moved from places in `ids` to places in those."""

class Interner:
    """Strings to ids, in order of first appearance. One thread at a time."""

    size: int  # of `lines()`
    def __len__(self) -> int: ...
    def add(self, lines: bytes) -> NDArray[np.uint32]:
        """The id of each newline-terminated string."""

    def get(self, name: str, default: int) -> int:
        """The id of a string that has been added."""

    def take(self, ids: NDArray[np.uint32]) -> bytes:
        """Those strings, newline-terminated."""

    def lines(self, start: int = 0) -> bytes:
        """Every string so far, newline-terminated, in order of id, from this byte on."""

class Block:
    """One block, read by a corpus.layouts.Layout into the named columns. See csrc/reader.h."""

    columns: dict[str, NDArray[Any]]
    strings: dict[str, bytes]
    ends: NDArray[np.uint32]
    places: NDArray[np.uint32]
    marks: list[int]
    tokens: int
    lines: int
    skipped: int
    complete: bool
    declares_columns: bool
    fault: str | None
    fault_line: int
    fault_detail: int
    def __init__(
        self,
        data: bytes,
        layout: Any,
        names: Iterable[str],
        *,
        skip_invalid: bool = False,
        parse_optional: bool = False,
        check_deps: bool = False,
    ) -> None: ...
