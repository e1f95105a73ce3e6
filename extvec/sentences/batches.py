"""The nodes of a few sentences at a time, and their products with a layer's weights."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from extvec.sentences.features import Encoded

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Batch:
    """Sentences end to end, and then one node of zeros, at index -1, to pad them with.

    A node's vector is its `parts` side by side. Of a part `(vectors, rows)`, node n has
    `vectors[rows[n]]`, so a word that recurs is multiplied by the weights only once.
    """

    parts: list[tuple[Tensor, Indices]]
    lengths: Indices

    def tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self.parts[0][0].device)

    def nodes_at(self, positions: Indices) -> Indices:
        """For positions of shape (sentences, ...), the nodes there, or -1 outside the sentence."""
        lengths = self.lengths.reshape(-1, *[1] * (positions.ndim - 1))
        starts = lengths.cumsum(0) - lengths
        return np.where((positions >= 0) & (positions < lengths), starts + positions, -1)

    def products(self, weight: Tensor) -> list[tuple[Tensor, Indices]]:
        """Parts that add up to the nodes' vectors times `weight.T`."""
        shares = zip(self.parts, weight.chunk(len(self.parts), 1), strict=True)
        return [(multiply(vectors, share.T), rows) for (vectors, rows), share in shares]


class Batches:
    """Makes the nodes' vectors a batch at a time, from the table, on the device."""

    def __init__(self, encoded: Encoded, device: torch.device) -> None:
        self._offsets = encoded.offsets
        self._parts = [(weights, _first_equal_rows(weights)) for weights in encoded.node_weights()]
        # One row more, since the table is empty when no word is known.
        self._table = torch.from_numpy(np.pad(encoded.table, ((0, 1), (0, 0)))).to(device)

    def take(self, sentences: Indices) -> Batch:
        nodes, lengths = _ranges(self._offsets, sentences)
        parts = []
        for weights, first_equal in self._parts:
            distinct, rows = np.unique(first_equal[nodes], return_inverse=True)
            parts.append((self._vectors(weights, distinct), np.append(rows, len(distinct))))
        return Batch(parts, lengths)

    def _vectors(self, weights: sparse.csr_array, nodes: Indices) -> Tensor:
        """With a row of zeros after them."""
        terms, counts = _ranges(weights.indptr, nodes)
        arrays = weights.indices[terms].astype(np.int64), np.append(0, counts.cumsum())
        rows, starts = (torch.from_numpy(array).to(self._table.device) for array in arrays)
        shares = torch.from_numpy(weights.data[terms]).to(self._table.device)
        return weighted_sums(self._table, rows, starts, shares)


def weighted_sums(table: Tensor, rows: Tensor, starts: Tensor, weights: Tensor) -> Tensor:
    """Sum i is of the table's `rows[starts[i] : starts[i + 1]]`, each times its weight."""
    return functional.embedding_bag(rows, table, starts, mode="sum", per_sample_weights=weights)


def multiply(left: Tensor, right: Tensor) -> Tensor:
    """A matrix product, outside autograd."""
    # On AMD, NumPy's BLAS is a third faster than torch's. But their threads would fight.
    if left.is_cpu and torch.get_num_threads() == 1:
        return torch.from_numpy(left.detach().numpy() @ right.detach().numpy())
    return left.detach() @ right.detach()


def _ranges(offsets: Indices, chosen: Indices) -> tuple[Indices, Indices]:
    """`offsets[i] : offsets[i + 1]` for each chosen i, end to end, and their lengths."""
    starts = offsets[chosen].astype(np.int64)
    lengths = offsets[chosen + 1] - starts
    shifts = np.repeat(starts + lengths - lengths.cumsum(), lengths)
    return shifts + np.arange(lengths.sum()), lengths


def _first_equal_rows(matrix: sparse.csr_array) -> Indices:
    first: dict[bytes, int] = {}
    columns, values = matrix.indices, matrix.data
    rows = (
        columns[start:end].tobytes() + values[start:end].tobytes()
        for start, end in pairwise(matrix.indptr.tolist())
    )
    return np.array([first.setdefault(row, index) for index, row in enumerate(rows)], np.int64)
