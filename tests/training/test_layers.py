from pathlib import Path

import numpy as np
import pytest

from extvec import ExtvecWarning
from extvec.system.memory import interleave, numa_nodes
from extvec.training.layers import LARGEST, Layers


@pytest.mark.parametrize("dim", [1, 15, 17, 33, 300, 10_000])
def test_integers_become_floats_in_place(dim):
    layers, rng = Layers(400_000 // dim, 3, dim), np.random.default_rng(dim)
    for matrix in layers.both:
        matrix[:, :dim] = rng.integers(-32768, 32768, (len(matrix), dim))
    expected = [matrix[:, :dim] / layers.scale for matrix in layers.both]
    for floats, wanted in zip(layers.into_floats(2), expected, strict=True):
        assert floats.dtype == np.float32 and (floats == wanted).all()


@pytest.mark.parametrize("value", [LARGEST, -LARGEST - 1])
def test_a_value_at_the_limit_is_told(recwarn, value):
    layers = Layers(100, 100, 300)
    layers.both[0][3, 0] = LARGEST - 1
    layers.warn_if_at_limit(3)
    assert not recwarn
    layers.both[1][7, 299] = value
    with pytest.warns(ExtvecWarning, match="limit of 8"):
        layers.warn_if_at_limit(3)


def test_a_matrix_is_interleaved_over_the_nodes():
    nodes, (matrix, _) = numa_nodes(), Layers(10_000, 1, 300).both
    if not nodes or not interleave(matrix, nodes):
        pytest.skip("this system places no memory")
    assert f"{matrix.ctypes.data:x} interleave:" in Path("/proc/self/numa_maps").read_text()
