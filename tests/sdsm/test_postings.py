import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from extvec.sdsm.index import intersect, invert

ID_SETS = st.sets(st.integers(0, 40) | st.integers(2**32 - 5, 2**32 - 1))


@given(ID_SETS, ID_SETS)
def test_intersecting_agrees_with_sets(first, second):
    a, b = (np.array(sorted(ids), np.uint32) for ids in (first, second))
    assert intersect(a, b).tolist() == sorted(first & second)


@given(st.lists(st.integers(0, 12)), st.integers(0, 10))
def test_inverting_is_a_stable_sort(keys, groups):
    starts, positions = invert(np.array(keys, np.uint32), groups)
    assert [positions[starts[k] : starts[k + 1]].tolist() for k in range(groups)] == [
        [i for i, key in enumerate(keys) if key == k] for k in range(groups)
    ]
