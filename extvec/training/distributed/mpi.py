"""A Communicator on MPI. No single message comes near MPI's 32-bit counts."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

from extvec.communicator import Communicator, T
from extvec.system.processes import yield_cpu

MESSAGE_VALUES = 1 << 24


class MpiCommunicator(Communicator):
    def __init__(self) -> None:
        self._world = MPI.COMM_WORLD
        self.rank, self.size = self._world.rank, self._world.size

    def allgather(self, value: T) -> list[T]:
        _wait(self._world.Ibarrier())
        return self._world.allgather(value)

    def allgather_items(self, items: list[T]) -> Iterator[tuple[int, T]]:
        for rank, count in enumerate(self.allgather(len(items))):
            for index in range(count):
                yield rank, self._world.bcast(items[index] if rank == self.rank else None, rank)

    def alltoall(self, parts: list[T]) -> list[T]:
        return self._world.alltoall(parts)

    def allreduce(self, array: NDArray[Any]) -> None:
        for part in _messages(array):
            self._world.Allreduce(MPI.IN_PLACE, part)

    def broadcast(self, array: NDArray[Any]) -> None:
        for part in _messages(array):
            self._world.Bcast(part)

    def allgather_flags(self, flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """A row of flags for each rank."""
        mine = np.packbits(flags)
        packed = np.empty((self.size, len(mine)), np.uint8)
        _wait(self._world.Iallgather(mine, packed))
        self.bytes_sent += (self.size - 1) * len(mine)
        return np.unpackbits(packed, axis=1, count=len(flags)).view(bool)

    def alltoall_rows(
        self, rows: NDArray[Any], counts: Sequence[int], into: NDArray[Any], incoming: Sequence[int]
    ) -> None:
        """Send the next counts[r] rows to each rank r, and take incoming[r] from it."""
        width = rows.shape[1]
        sizes, incoming_sizes = ([n * width for n in side] for side in (counts, incoming))
        _wait(self._world.Ialltoallv((rows, sizes), (into, incoming_sizes)))
        self.bytes_sent += (sum(counts) - counts[self.rank]) * width * rows.itemsize

    def allgather_rows(self, rows: NDArray[Any], counts: Sequence[int]) -> None:
        """Rank r has filled in its counts[r] rows; fill in everyone else's."""
        width = rows.shape[1]
        _wait(self._world.Iallgatherv(MPI.IN_PLACE, (rows, [n * width for n in counts])))
        self.bytes_sent += (self.size - 1) * counts[self.rank] * width * rows.itemsize

    def abort(self) -> NoReturn:
        self._world.Abort(1)
        os._exit(1)  # MPICH returns before the launcher has acted


def _wait(request: MPI.Request) -> None:
    """MPI's own wait spins, and would keep a rank that shares this core from catching up."""
    while not request.Test():
        yield_cpu()


def _messages(array: NDArray[Any]) -> Iterator[NDArray[Any]]:
    flat = array.reshape(-1)
    return (flat[start : start + MESSAGE_VALUES] for start in range(0, len(flat), MESSAGE_VALUES))
