"""Merges the ranks' changes to one layer.

Row r belongs to rank r mod size, which keeps its value as of the last merge. Ranks send the rows
that they changed to their owners, which combine the changes and send the result to everyone.

Summing the changes is what one process would have done, unless every rank has corrected the same
error: then the sum overshoots, and the mean is right. How far they agree tells which is the case,
so the sum is scaled by min(1, q), q = sum |d|^2 / |sum d|^2. Nearly all agreement lies along the
first principal components of the other layer, where the loss curves most. Those get a q of their
own, so that they do not scale down what was learnt in the other directions.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from extvec._native import merge as native
from extvec.system.memory import aligned_zeros
from extvec.training.distributed.mpi import MpiCommunicator
from extvec.training.layers import Integers
from extvec.training.sampling import noise_weights

_SAMPLE_ROWS = 256
_CHUNK_VALUES = 1 << 17  # of an owner's rows for each thread, so that they stay in the cache


def typical_rows(counts: NDArray[np.int64]) -> NDArray[np.intp]:
    """A fixed sample of rows from the noise distribution."""
    weights = np.cumsum(noise_weights(counts))
    quantiles = (np.arange(_SAMPLE_ROWS) + 0.5) * weights[-1] / _SAMPLE_ROWS
    return np.asarray(np.searchsorted(weights, quantiles))


class LayerMerger:
    def __init__(self, matrix: Integers, comm: MpiCommunicator, threads: int) -> None:
        """`threads` is the same on every rank."""
        self._matrix, self._comm, self._threads = matrix, comm, threads
        stride, own = matrix.shape[1], matrix[comm.rank :: comm.size]
        self._merged = aligned_zeros(len(own) + 1, stride, np.int16)
        self.restart()
        self._components = aligned_zeros(native.COMPONENTS, stride, np.float32)
        self._components[:] = np.eye(*self._components.shape)
        self._chunk = threads * max(_CHUNK_VALUES // stride, 1)
        shape = 2, self._chunk * comm.size, stride
        self._sent, self._received = np.empty(shape, np.int16)

    def restart(self) -> None:
        """Take the matrix, which must be the same on every rank, as the last merged value."""
        self._merged[:-1] = self._matrix[self._comm.rank :: self._comm.size]

    def follow(self, sample: Integers) -> None:
        """Update the principal components from rows of the other layer, by one power iteration."""
        rows = sample.astype(np.float32)
        self._components[:] = np.linalg.qr(rows.T @ (rows @ self._components.T))[0].T

    def merge(self, changed: NDArray[np.bool_]) -> None:
        """Merge the rows that any rank says it has changed."""
        comm = self._comm
        flags = comm.allgather_flags(changed)
        rows = np.flatnonzero(np.logical_or.reduce(flags))
        owners = rows % comm.size
        by_owner = [rows[owners == owner] for owner in range(comm.size)]
        with ThreadPoolExecutor(self._threads) as self._executor:
            for start in range(0, max(map(len, by_owner)), self._chunk):
                self._exchange([rows[start : start + self._chunk] for rows in by_owner], flags)

    def _in_parts(self, function: Callable[..., None], *arguments: object) -> None:
        """One part on this thread, and the rest on the others."""
        parts = self._threads
        others = [self._executor.submit(function, *arguments, n, parts) for n in range(1, parts)]
        function(*arguments, 0, parts)
        for other in others:
            other.result()

    def _exchange(self, by_owner: list[NDArray[np.intp]], flags: NDArray[np.bool_]) -> None:
        comm, matrix, own = self._comm, self._matrix, by_owner[self._comm.rank]
        outgoing = [rows[flags[comm.rank][rows]] for rows in by_owner]
        outgoing[comm.rank] = own[:0]
        changed = flags.take(own, axis=1).view(np.uint8)
        incoming = changed.sum(axis=1).tolist()
        incoming[comm.rank] = 0
        sent, received = self._sent[: sum(map(len, outgoing))], self._received[: sum(incoming)]
        self._in_parts(native.pack, matrix, np.concatenate(outgoing), sent)
        comm.alltoall_rows(sent, list(map(len, outgoing)), received, incoming)

        counts = list(map(len, by_owner))
        results = self._sent[: sum(counts)]
        parts = np.split(results, np.cumsum(counts[:-1]))
        rank, components = comm.rank, self._components
        self._in_parts(
            native.combine,
            matrix,
            own,
            parts[rank],
            self._merged,
            rank,
            changed,
            received,
            components,
        )
        comm.allgather_rows(results, counts)
        for owner, (rows, buffer) in enumerate(zip(by_owner, parts, strict=True)):
            if owner != comm.rank:
                self._in_parts(native.unpack, matrix, rows, buffer)
