"""The arithmetic of merging ranks' changes, with no MPI."""

import numpy as np
import pytest

from extvec._native import merge
from extvec.system.memory import aligned_zeros


def aligned(values, dtype=np.int16):
    matrix = aligned_zeros(*values.shape, dtype)
    matrix[:] = values
    return matrix


def packed(matrix, rows):
    buffer = np.empty_like(matrix[rows])
    merge.pack(matrix, rows, buffer)
    return buffer


def combined(base, changes, components, rank):
    """`changes` is ranks by rows by values; the owner's row i is row i * ranks + rank."""
    ranks, count, stride = changes.shape
    rows, changed = np.arange(count) * ranks + rank, changes.any(axis=2)
    matrix, merged = aligned_zeros(count * ranks, stride, np.int16), aligned(base)
    matrix[rows] = base + changes[rank]
    received = np.concatenate(
        [
            packed(aligned(base + changes[r]), np.flatnonzero(changed[r]))
            for r in range(ranks)
            if r != rank
        ]
    )
    buffer, elsewhere = packed(matrix, rows), aligned(0 * matrix)
    flags, components = changed.view(np.uint8), aligned(components, np.float32)
    for part in (2, 0, 1):
        merge.combine(matrix, rows, buffer, merged, rank, flags, received, components, part, 3)
        merge.unpack(elsewhere, rows, buffer, part, 3)
    assert (matrix == elsewhere).all() and (matrix[rows] == merged).all()
    return merged


def test_changes_are_summed_unless_the_ranks_agree():
    components, (a, b, c, d) = np.split(np.eye(32)[: merge.COMPONENTS + 4], [-4])
    # Row 0: both ranks corrected one error along a principal component, and each learnt something
    # else. Row 1: one rank changed it. Row 2: both made the same change.
    changes = 100 * np.array([[components[9] + a, 3 * b, c], [components[9] + d, 0 * b, c]])
    expected = 1 + 100 * np.array([components[9] + a + d, 3 * b, c])
    assert (combined(np.ones((3, 32)), changes, components, 1) == expected).all()


@pytest.mark.parametrize("stride", [32, 96, 320])
@pytest.mark.parametrize(("ranks", "rank"), [(2, 0), (5, 3)])
def test_combining_matches_numpy(stride, ranks, rank):
    rng = np.random.default_rng(stride)
    base, common = rng.normal(0, 800, (2, 40, stride)).round()
    changes = (rng.normal(0, 400, (ranks, 40, stride)) + common * rng.random((40, 1))).round()
    changes *= rng.random((ranks, 40, 1)) < 0.7
    components = np.linalg.qr(rng.normal(size=(stride, merge.COMPONENTS)))[0].T
    along, expected = changes @ components.T @ components, base.copy()
    for part in (along, changes - along):
        separately, summed = (part**2).sum(axis=(0, 2)), (part.sum(axis=0) ** 2).sum(axis=1)
        expected += part.sum(axis=0) * np.minimum(separately / (summed + 1e-30), 1)[:, None]
    np.testing.assert_allclose(combined(base, changes, components, rank), expected, atol=0.51)


def test_a_sum_stops_at_the_end_of_the_range():
    base, changes = np.zeros((1, 32)), np.zeros((2, 1, 32))
    base[0, :2], changes[:, 0, :2] = (32000, -32000), (700, -700)
    changes[:, 0, 2] = 5000, -5000  # they disagree, so their changes are summed
    merged = combined(base, changes, np.zeros((merge.COMPONENTS, 32)), 0)
    assert merged[0, :3].tolist() == [32767, -32768, 0]
