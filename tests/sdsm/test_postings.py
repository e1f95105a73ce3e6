import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from extvec._native.propstore import intersect, invert

SIZES = [0, 1, 7, 8, 15, 16, 17, 33, 63, 64, 65, 500, 4000, 60000]


def check(a, b, portable):
    common = np.intersect1d(a, b, assume_unique=True)
    assert np.array_equal(intersect(a, b, portable), common)


@pytest.mark.parametrize("portable", [False, True])
@pytest.mark.parametrize("spread", [1, 2, 30])
def test_every_ratio_of_sizes_and_density_agrees_with_numpy(spread, portable):
    random = np.random.default_rng(spread)
    for m in SIZES:
        for n in SIZES:
            span = max(m, n) * spread
            base = random.choice([0, 2**31 - span // 2, 2**32 - span])
            a, b = (np.sort(random.choice(span, k, replace=False)) + base for k in (m, n))
            check(a.astype(np.uint32), b.astype(np.uint32), portable)


runs = st.lists(st.tuples(st.integers(0, 5000), st.integers(1, 900), st.integers(1, 9)), max_size=6)


@given(runs, runs, st.booleans())
def test_clustered_sets_agree_with_numpy(first, second, portable):
    a, b = (
        np.array(sorted({i for at, n, step in side for i in range(at, at + n, step)}), np.uint32)
        for side in (first, second)
    )
    check(a, b, portable)


@pytest.mark.parametrize("portable", [False, True])
def test_sets_out_of_order_never_overrun_the_result(portable):
    random = np.random.default_rng(0)
    for m in SIZES:
        for n in SIZES:
            a, b = (random.integers(0, 3, k, np.uint32) for k in (m, n))
            common = intersect(a, b, portable)
            assert len(common) <= min(m, n)
            assert set(common) <= set(a) & set(b)


def test_ids_of_another_width_are_refused():
    with pytest.raises(ValueError, match="dtype"):
        intersect(np.arange(3, dtype=np.uint32), np.arange(3, dtype=np.int64))


@given(st.lists(st.integers(0, 12)), st.integers(0, 10))
def test_inverting_is_a_stable_sort(keys, groups):
    starts, positions = invert(np.array(keys, np.uint32), groups)
    assert [positions[starts[k] : starts[k + 1]].tolist() for k in range(groups)] == [
        [i for i, key in enumerate(keys) if key == k] for k in range(groups)
    ]
