"""The processes that share a job. A lone process runs the same code, as rank 0 of 1."""

from collections.abc import Iterator
from typing import Any, TypeVar

from numpy.typing import NDArray

T = TypeVar("T")


class Communicator:
    """Every rank makes the same calls in the same order."""

    rank = 0
    size = 1
    bytes_sent = 0  # while merging rows
    stopping = False  # all ranks have agreed to leave

    def allgather(self, value: T) -> list[T]:
        """Each rank's value, which should be small."""
        return [value]

    def allgather_items(self, items: list[T]) -> Iterator[tuple[int, T]]:
        """Each rank's items with that rank, one message at a time."""
        return ((0, item) for item in items)

    def alltoall(self, parts: list[T]) -> list[T]:
        """Give parts[r] to rank r, and return what each rank gave this one."""
        return parts

    def allreduce(self, array: NDArray[Any]) -> None:
        """Replace the array by its sum over the ranks."""

    def broadcast(self, array: NDArray[Any]) -> None:
        """Replace the array by rank 0's."""


COMM_SELF = Communicator()
