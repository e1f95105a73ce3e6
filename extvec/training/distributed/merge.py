"""Merges the ranks' changes to one layer.

Row r belongs to rank r mod size, which keeps its value as of the last merge. Ranks send the rows
that they changed to their owners, which combine the changes and send the result to everyone.

Summing the changes is what one process would have done, unless every rank has corrected the same
error: then the sum overshoots, and the mean is right. How far they agree tells which is the case,
so the sum is scaled by min(1, q), q = sum |d|^2 / |sum d|^2. Nearly all agreement lies along the
few directions in which the other layer's rows vary most, where one step corrects an error whole.
Those get a q of their own, and do not hold back what was learnt in the other directions.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from extvec._native.merge import Merge
from extvec.training.distributed.mpi import MpiTeam
from extvec.training.layers import zero_matrix
from extvec.vectors.arrays import Matrix

_STIFF_DIRECTIONS = 16
_SAMPLE_ROWS = 512
_CHUNK_VALUES = 1 << 16  # of an owner's rows in one exchange, so that it stays in the cache


def typical_rows(counts: NDArray[np.int64]) -> NDArray[np.intp]:
    """A fixed sample of rows, spread as negatives are."""
    weights = np.cumsum(counts**0.75)
    quantiles = (np.arange(_SAMPLE_ROWS) + 0.5) * weights[-1] / _SAMPLE_ROWS
    return np.asarray(np.searchsorted(weights, quantiles))


def stiff_directions(sample: Matrix) -> Matrix:
    """Orthonormal columns along which the rows vary most, by two steps of the power method."""
    basis = sample[:: _SAMPLE_ROWS // _STIFF_DIRECTIONS].T
    for _ in range(2):
        basis = np.linalg.qr(sample.T @ (sample @ basis))[0]
    return np.ascontiguousarray(basis, np.float32)


def combine(
    merged: Matrix,
    rows: NDArray[np.intp],
    received: Matrix,
    places: NDArray[np.intp],
    stiff: Matrix,
    results: Matrix,
) -> None:
    """Bring merged[rows] up to date, and copy them to `results`.

    received[i] is some rank's value of the row rows[places[i]], and is overwritten.
    """
    totals = np.empty_like(results)
    merge = Merge(merged, rows, totals)
    squares, total_squares = merge.changes(received, places)
    along, total_along = received @ stiff, totals @ stiff
    squares_along = np.bincount(places, np.einsum("ij,ij->i", along, along), len(rows))
    total_squares_along = np.einsum("ij,ij->i", total_along, total_along)

    def q(separately: NDArray[Any], summed: NDArray[Any]) -> Matrix:
        return np.asarray(np.clip(separately / np.maximum(summed, 1e-20), 0, 1), np.float32)

    stiff_scale = q(squares_along, total_squares_along)
    other_scale = q(
        np.bincount(places, squares, len(rows)) - squares_along, total_squares - total_squares_along
    )
    np.matmul(total_along * (stiff_scale - other_scale)[:, None], stiff.T, out=results)
    merge.apply(other_scale, results)


class LayerMerger:
    def __init__(self, matrix: Matrix, team: MpiTeam) -> None:
        self._matrix, self._team = matrix, team
        own = matrix[team.rank :: team.size]
        self._merged = zero_matrix(len(own) + 1, matrix.shape[1])
        self._merged[: len(own)] = own
        self._chunk = max(_CHUNK_VALUES // matrix.shape[1], 1)
        self._sent, self._received = (
            zero_matrix(self._chunk * team.size, matrix.shape[1]) for _ in range(2)
        )

    def merge(self, changed: NDArray[np.bool_], stiff: Matrix) -> None:
        """Merge the rows that any rank says it has changed."""
        team = self._team
        flags = team.everyones_flags(changed)
        by_anyone = np.logical_or.reduce(flags)
        by_owner = [
            np.flatnonzero(by_anyone[o :: team.size]) * team.size + o for o in range(team.size)
        ]
        for start in range(0, max(map(len, by_owner)), self._chunk):
            self._exchange([rows[start : start + self._chunk] for rows in by_owner], flags, stiff)

    def _exchange(
        self, by_owner: list[NDArray[np.intp]], flags: NDArray[np.bool_], stiff: Matrix
    ) -> None:
        team, own = self._team, by_owner[self._team.rank]
        outgoing = [rows[flags[team.rank, rows]] for rows in by_owner]
        incoming = [np.flatnonzero(sender[own]) for sender in flags]
        sent = self._sent[: sum(map(len, outgoing))]
        self._matrix.take(np.concatenate(outgoing), 0, sent, "clip")
        received = self._received[: sum(map(len, incoming))]
        team.deal_rows(sent, list(map(len, outgoing)), received, list(map(len, incoming)))

        counts = list(map(len, by_owner))
        results = self._sent[: sum(counts)]
        mine = results[sum(counts[: team.rank]) :][: len(own)]
        combine(self._merged, own // team.size, received, np.concatenate(incoming), stiff, mine)
        team.share_rows(results, counts)
        self._matrix[np.concatenate(by_owner)] = results
