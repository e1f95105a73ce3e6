"""The processes that share a job. Alone, a process is a team of one, and runs the same code."""

from collections.abc import Iterator
from typing import Any, TypeVar

from numpy.typing import NDArray

T = TypeVar("T")


class Team:
    """Every rank makes the same calls in the same order."""

    rank = 0
    size = 1
    bytes_sent = 0  # while merging rows
    stopping = False  # all ranks have agreed to leave

    def everyones(self, value: T) -> list[T]:
        """Each rank's value, which should be small."""
        return [value]

    def in_turn(self, items: list[T]) -> Iterator[tuple[int, T]]:
        """Each rank's items with that rank, one message at a time."""
        return ((0, item) for item in items)

    def deal(self, hands: list[T]) -> list[T]:
        """Give hands[r] to rank r, and return what each rank gave this one."""
        return hands

    def add_up(self, array: NDArray[Any]) -> None:
        """Replace the array by its sum over the ranks."""

    def copy_from_first(self, array: NDArray[Any]) -> None:
        """Replace the array by rank 0's."""


ALONE = Team()
