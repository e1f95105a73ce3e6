"""The n-grams and their fit, against a plain reference on strings and dense matrices."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from extvec.refining import table
from extvec.refining.table import fit_table
from extvec.vectors.ngrams import ngram_hashes

WORDS = ["walk", "walked", "walks", "talk", "talked", "banana", "été", "étés", "a", "<a>"]
WORDS += ["咖啡", "咖啡馆", "zzzzzzzz"]


def ngrams(word):
    marked = ("start", *word[:64], "end")
    spans = [marked[i : i + n] for n in range(1, 7) for i in range(len(marked) - n + 1)]
    return [span for span in spans if len(span) >= 3 or set(span) & set("咖啡馆𠀀")]


def random_targets(count, dim):
    return np.random.default_rng(0).standard_normal((count, dim), np.float32)


@given(st.lists(st.text("ab<> \0é😀咖𠀀", max_size=9), max_size=6))
@example(["ab" * 50, "ab" * 32, "\udc80a"])
def test_hashes_are_equal_just_where_ngrams_of_characters_are(words):
    owners, hashes = ngram_hashes(words)
    plain = [ngrams(word) for word in words]
    assert len(set(hashes.tolist())) == len({span for spans in plain for span in spans})
    for i, j in np.ndindex(len(words), len(words)):
        shared = Counter(hashes[owners == i].tolist()) & Counter(hashes[owners == j].tolist())
        assert shared.total() == (Counter(plain[i]) & Counter(plain[j])).total()


def test_the_fit_is_ridge_regression_with_a_column_for_every_ngram(monkeypatch):
    monkeypatch.setattr(table, "SWEEPS", 30)
    unseen = ["talks", "bananas", "咖", "xyz"]
    words_with = Counter(span for word in WORDS for span in set(ngrams(word)))
    weights = np.array(list(words_with.values())) ** (table.VARIANCE_EXPONENT / 2)
    weights *= [3**0.5 if span[0] == "start" else 1 for span in words_with]
    features = weights * [[span in ngrams(word) for span in words_with] for word in WORDS + unseen]
    seen = features[: len(WORDS)] / np.linalg.norm(features[: len(WORDS)], axis=1)[:, None]
    targets = random_targets(len(WORDS), 5)
    penalty = table.PENALTY * np.eye(len(words_with))
    solution = np.linalg.solve(seen.T @ seen + penalty, seen.T @ targets)

    fitted, estimates = fit_table(WORDS, targets, threads=1)
    assert np.allclose(estimates, seen @ solution, atol=1e-5)
    assert np.allclose(fitted.sums(WORDS + unseen), features @ solution, atol=1e-5)
    assert len(fitted.hashes) == len(words_with) > 4 * len(fitted.matrix)


def test_the_usual_sweeps_come_close_to_the_optimum(monkeypatch):
    words = [f"{number:05}" for number in range(0, 30_000, 37)]
    targets = random_targets(len(words), 8)
    quick = fit_table(words, targets, threads=1)[0].sums(words)
    monkeypatch.setattr(table, "SWEEPS", 30)
    exact = fit_table(words, targets, threads=1)[0].sums(words)
    assert np.linalg.norm(quick - exact) < 0.1 * np.linalg.norm(exact)


def test_threads_do_not_change_the_fit():
    targets = random_targets(len(WORDS), 203)
    one, three = (fit_table(WORDS, targets, threads)[0].matrix for threads in (1, 3))
    assert np.array_equal(one, three) and one.all()


def test_a_full_table_keeps_the_ngrams_of_most_words_then_of_the_commonest(monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 2)
    words = ["cup", "tea", "walking", "singing"]
    fitted, estimates = fit_table(words, random_targets(4, 3), threads=1)
    assert len(fitted.matrix) == 2 and np.isfinite(estimates).all()
    assert fitted.sums(["boxing", "cups", "teas"]).any(axis=1).tolist() == [True, True, False]


def test_the_table_has_at_most_four_rows_a_word():
    words = ["".join(row) for row in np.random.default_rng(0).choice(list("abc"), (30, 60))]
    assert len(fit_table(words, random_targets(30, 2), threads=1)[0].matrix) == 120


@pytest.mark.parametrize("words", [[""], ["a"], ["a", "a", ""]])
def test_the_smallest_vocabularies(words):
    fitted, estimates = fit_table(words, random_targets(len(words), 1), threads=2)
    assert np.isfinite(estimates).all()
    assert not fitted.sums(["", "b"]).any() and fitted.sums([]).shape == (0, 1)
