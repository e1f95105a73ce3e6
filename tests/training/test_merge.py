"""The arithmetic of merging ranks' changes, with no MPI."""

import numpy as np
import pytest

from extvec._native import merge
from extvec.training.layers import zero_matrix


def aligned(values):
    matrix = zero_matrix(*values.shape)
    matrix[:] = values
    return matrix


def packed(matrix, rows):
    parcels = np.empty((len(rows), merge.parcel_size(matrix.shape[1])), np.uint32)
    merge.pack(matrix, rows, parcels)
    return parcels


def combined(base, changes, stiff, rank):
    """`changes` is ranks by rows by values; the owner's row i is row i * ranks + rank."""
    ranks, count, stride = changes.shape
    rows, changed = np.arange(count) * ranks + rank, changes.any(axis=2)
    matrix, merged = zero_matrix(count * ranks, stride), aligned(base)
    matrix[rows] = base + changes[rank]
    received = np.concatenate(
        [
            packed(aligned(base + changes[r]), np.flatnonzero(changed[r]))
            for r in range(ranks)
            if r != rank
        ]
    )
    parcels, elsewhere = packed(matrix, rows), zero_matrix(*matrix.shape)
    flags = changed.view(np.uint8)
    merge.combine(matrix, rows, parcels, merged, rank, flags, received, aligned(stiff))
    merge.unpack(elsewhere, rows, parcels)
    assert (matrix == elsewhere).all() and (matrix[rows] == merged).all()
    return merged


def test_changes_are_summed_unless_the_ranks_agree():
    stiff, (a, b, c, d) = np.split(np.eye(32)[: merge.STIFF_DIRECTIONS + 4], [-4])
    # Row 0: both ranks corrected one error along a stiff direction, and each learnt something
    # else. Row 1: one rank changed it. Row 2: both made the same change.
    changes = np.array([[stiff[9] + a, 3 * b, c], [stiff[9] + d, 0 * b, c]])
    expected = 1 + np.array([stiff[9] + a + d, 3 * b, c])
    np.testing.assert_allclose(combined(np.ones((3, 32)), changes, stiff, 1), expected, atol=1e-3)


@pytest.mark.parametrize("stride", [16, 48, 304])
@pytest.mark.parametrize(("ranks", "rank"), [(2, 0), (5, 3)])
def test_combining_matches_numpy(stride, ranks, rank):
    rng = np.random.default_rng(stride)
    base, common = rng.normal(0, 0.2, (2, 40, stride))
    changes = rng.normal(0, 0.1, (ranks, 40, stride)) + common * rng.random((40, 1))
    changes *= rng.random((ranks, 40, 1)) < 0.7
    stiff = np.linalg.qr(rng.normal(size=(stride, merge.STIFF_DIRECTIONS)))[0].T
    along, expected = changes @ stiff.T @ stiff, base.copy()
    for part in (along, changes - along):
        separately, summed = (part**2).sum(axis=(0, 2)), (part.sum(axis=0) ** 2).sum(axis=1)
        expected += part.sum(axis=0) * np.minimum(separately / (summed + 1e-30), 1)[:, None]
    np.testing.assert_allclose(combined(base, changes, stiff, rank), expected, atol=1e-3)


def test_a_diverged_row_stays_so_in_its_parcel():
    matrix, rows = aligned(np.array([[np.nan] + [0] * 15, [0] * 16])), np.arange(2)
    merge.unpack(matrix, rows, packed(matrix, rows))
    assert np.isnan(matrix[0]).all() and not matrix[1].any()
