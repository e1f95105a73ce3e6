"""Tables of strings. Millions of them take a tenth of the memory of a Python list."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from extvec._native.reader import Interner
from extvec.communicator import COMM_SELF, Communicator

NO_ID = 2**32 - 1  # EV_NONE in C


class Strings:
    """Newline-terminated UTF-8 strings, addressed by id."""

    def __init__(self, lines: bytes) -> None:
        self.lines = lines
        newlines = np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n"))
        self._starts = np.concatenate([[0], newlines + 1])

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, index: int) -> str:
        return self.lines[self._starts[index] : self._starts[index + 1] - 1].decode()

    def take(self, ids: NDArray[np.integer]) -> list[str]:
        bounds = zip(self._starts[ids].tolist(), self._starts[1:][ids].tolist(), strict=True)
        return [self.lines[start : end - 1].decode() for start, end in bounds]

    def tolist(self) -> list[str]:
        return self.lines.decode().split("\n")[:-1]

    def find(self, strings: Iterable[str]) -> NDArray[np.int64]:
        """Each one's id, or -1. This table's strings must be distinct."""
        interner = Interner()
        interner.add(self.lines)
        lines = "".join(string.replace("\n", " ") + "\n" for string in strings)
        ids = interner.add(lines.encode(errors="surrogatepass")).astype(np.int64)
        return np.where(ids < len(self), ids, -1)

    def batches(self, size: int = 1 << 16) -> Iterator[bytes]:
        for first in range(0, len(self), size):
            yield self.lines[self._starts[first] : self._starts[min(first + size, len(self))]]


def union(
    batches: list[bytes], comm: Communicator = COMM_SELF
) -> tuple[Strings, NDArray[np.uint32]]:
    """The distinct lines of all the ranks, and the ids among them of this rank's lines."""
    interner, own_ids = Interner(), [np.empty(0, np.uint32)]
    for rank, batch in comm.allgather_items(batches):
        ids = interner.add(batch)
        if rank == comm.rank:
            own_ids.append(ids)
    return Strings(interner.lines()), np.concatenate(own_ids)
