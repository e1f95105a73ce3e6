import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from extvec import ExtvecError, Vectors
from extvec.vectors import index, search

pytestmark = pytest.mark.filterwarnings("error")


def random_vectors(rows, dim):
    matrix = np.random.default_rng(0).normal(size=(rows, dim))
    return Vectors([f"w{row}" for row in range(rows)], matrix)


@given(st.integers(1, 40), st.integers(1, 9), st.integers(1, 50), st.integers(0, 2**16))
def test_the_search_equals_a_full_sort_whatever_the_blocks(rows, queries, top, seed):
    random = np.random.default_rng(seed)
    scores = random.integers(-3, 4, (queries, rows)).astype(np.float32)  # many ties
    excluded = [random.integers(rows, size=random.integers(4)).tolist() for _ in range(queries)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "_BLOCK_ROWS", 4)
        patch.setattr(search, "_BLOCK_SCORES", 16)
        found = list(search.best_rows(lambda q: lambda r: scores[q, r], rows, excluded, top))
    for ranking, own, barred in zip(found, scores, excluded, strict=True):
        order = [row for row in np.argsort(-own, kind="stable") if row not in barred]
        assert ranking == [(row, own[row]) for row in order[:top]]


@given(st.lists(st.text("abc", max_size=3)), st.booleans())
def test_the_index_equals_a_dict_even_when_hashes_collide(keys, collide):
    with pytest.MonkeyPatch.context() as patch:
        if collide:
            patch.setattr(index, "hash", lambda key: (len(key) - 2) << 32, raising=False)
        found = pickle.loads(pickle.dumps(index.KeyIndex(keys)))
        for key in [*keys, "d", "ab"]:
            assert found.get(key) == (keys.index(key) if key in keys else None)
        assert found.repeated_rows() == [row for row, key in enumerate(keys) if key in keys[:row]]


def test_batched_neighbours_equal_plain_cosines():
    vectors = random_vectors(5000, 16)
    units = vectors.matrix / np.linalg.norm(vectors.matrix, axis=1, keepdims=True)
    rankings = vectors.neighbors(vectors.keys[:600], topn=3)
    for row, (ranking, cosines) in enumerate(zip(rankings, units[:600] @ units.T, strict=True)):
        cosines[row] = -2
        best = np.argsort(-cosines)[:3]
        assert ranking == [(f"w{at}", pytest.approx(cosines[at], abs=1e-5)) for at in best]
    assert vectors.neighbors([]) == []
    assert [best[0][0] for best in vectors.neighbors(vectors.matrix[7:9])] == ["w7", "w8"]


def test_queries_do_not_copy_the_matrix():
    vectors = random_vectors(40_000, 300)
    tracemalloc.start()
    vectors.neighbors(vectors.keys[:300])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.3 * vectors.matrix.nbytes


def test_rows_of_zeros_and_of_extreme_size():
    vectors = Vectors(["zero", "huge", "tiny", "up"], [[0, 0], [1e30, 0], [1e-30, 0], [0, 1]])
    assert vectors.similarity("zero", "up") == 0
    assert vectors.most_similar("zero") == [("huge", 0), ("tiny", 0), ("up", 0)]
    assert vectors.most_similar("huge") == [("tiny", pytest.approx(1)), ("zero", 0), ("up", 0)]
    assert vectors.analogy("zero", "zero", "zero", 1) == [("huge", 0)]
    assert vectors.analogy("huge", "up", "tiny", method="mul") == [
        ("zero", pytest.approx(0.5, 1e-4))
    ]


def test_look_up_lowers_the_case_only_for_lower_case_keys():
    lower = Vectors(["<UNK>", "cup", "new_york"], np.eye(3))
    assert lower[["Cup", "New York", "<UNK>"]].argmax(axis=1).tolist() == [1, 2, 0]
    assert "Cup" not in Vectors(["cup", "Paris"], np.eye(2))
    assert 7 not in lower
    lower["cup"][:] = 0
    assert lower["cup"].any()


def test_an_unknown_key_suggests_close_spellings():
    vectors = Vectors(["coffee", "Paris", "tea"], np.eye(3))
    for typed, message in (("cofee", "mean 'coffee'"), ("paris", "mean 'Paris'"), ("x", "'x'$")):
        with pytest.raises(KeyError, match=message) as caught:
            vectors.most_similar(typed)
        assert isinstance(caught.value, ExtvecError)
        assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (lambda vectors: vectors.most_similar(), "needs a key"),
        (lambda vectors: vectors.most_similar("w1", topn=-1), "1 or more"),
        (lambda vectors: vectors.most_similar(np.ones(5)), "4 numbers"),
        (lambda vectors: vectors.most_similar(np.full(4, np.nan)), "not finite"),
        (lambda vectors: vectors.analogy("w0", "w1", "w2", method="div"), "add or mul"),
        (lambda vectors: Vectors(["a"], vectors.matrix), "a row each"),
    ],
)
def test_bad_queries(query, message):
    with pytest.raises(ExtvecError, match=message):
        query(random_vectors(5, 4))
