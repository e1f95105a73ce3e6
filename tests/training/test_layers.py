import numpy as np
import pytest

from extvec import ExtvecError, ExtvecWarning
from extvec.training.layers import LARGEST, Layers
from extvec.training.monitor import check_range
from extvec.training.settings import Settings


@pytest.mark.parametrize("dim", [1, 15, 17, 33, 300, 10_000])
def test_integers_become_floats_in_place(dim):
    layers, rng = Layers(400_000 // dim, 3, dim), np.random.default_rng(dim)
    for matrix in layers.both:
        matrix[:, :dim] = rng.integers(-32768, 32768, (len(matrix), dim))
    expected = [matrix[:, :dim] / layers.scale for matrix in layers.both]
    for floats, wanted in zip(layers.into_floats(2), expected, strict=True):
        assert floats.dtype == np.float32 and (floats == wanted).all()


def test_values_at_the_limit_are_told():
    layers = Layers(100, 100, 300)
    check_range(layers, Settings(), 0)
    layers.both[1][7, 299] = -LARGEST
    with pytest.warns(ExtvecWarning, match="limit of 8"):
        check_range(layers, Settings(), 0)
    layers.both[0][:5, 0] = LARGEST
    with pytest.raises(ExtvecError, match="diverged"):
        check_range(layers, Settings(), 0)
