from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_SENTENCE: int
MAX_ARCS: int
MAX_LINE: int
CLASSED_CHARS: int

def take(table: NDArray[np.uint32], ids: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """table[ids]. NumPy would first widen the ids to 64 bits, which takes as long again."""

class Interner:
    """Strings to ids, in order of first appearance. One thread at a time."""

    def __len__(self) -> int: ...
    def add(self, lines: bytes) -> NDArray[np.uint32]:
        """The id of each newline-terminated string."""

    def get(self, name: str, default: int) -> int:
        """The id of a string that has been added."""

    def lines(self) -> bytes:
        """Every string so far, newline-terminated, in order of id."""

class Block:
    """One block, read by a corpus.layouts.Layout into the named columns. See csrc/reader.h."""

    columns: dict[str, NDArray[Any]]
    strings: dict[str, bytes]
    ends: NDArray[np.uint32]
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
        classes: bytes | None = None,
    ) -> None: ...
