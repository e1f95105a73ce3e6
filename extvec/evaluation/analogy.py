"""Analogy accuracy by 3CosAdd and 3CosMul (Levy and Goldberg 2014)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from extvec.errors import ExtvecError
from extvec.evaluation.datasets import Question, read_questions
from extvec.evaluation.matching import matching_rows, why_uncovered, word_vectors
from extvec.storage.reading import StrPath, display_name
from extvec.vectors.search import analogy_scores, best_rows, inverse_lengths
from extvec.vectors.vectors import Vectors

DEFAULT_RESTRICT = 300_000


@dataclass(frozen=True)
class AnalogyScore:
    """`add` and `mul` are the shares of the covered questions answered; None if there are none."""

    dataset: str
    section: str
    add: float | None
    mul: float | None
    questions: int
    covered: int
    built: int = 0  # the covered questions with a word whose vector was built from its n-grams


def evaluate_analogies(
    vectors: Vectors,
    path: StrPath,
    *,
    restrict: int = DEFAULT_RESTRICT,
    keep_case: bool = False,
    encoding: str = "utf-8",
) -> list[AnalogyScore]:
    """A score for each section, then one for "total". Only the first `restrict` keys take part."""
    name, questions = display_name(path), read_questions(path, encoding)
    try:
        covered, built, right = _answer(vectors, questions, ("add", "mul"), restrict, keep_case)
    except ExtvecError as error:
        raise ExtvecError(f"{name}: {error}") from error
    sections: dict[str, list[int]] = {}
    for at, question in enumerate(questions):
        sections.setdefault(question.section, []).append(at)
    scores = []
    for section, members in [*sections.items(), ("total", list(range(len(questions))))]:
        count = int(covered[members].sum())
        add, mul = (int(each[members].sum()) / count if count else None for each in right)
        counts = len(members), count, int(built[members].sum())
        scores.append(AnalogyScore(name, section, add, mul, *counts))
    return scores


def analogy_accuracy(
    vectors: Vectors, questions: Sequence[Question], restrict: int, method: str = "add"
) -> float:
    """The share answered, of the questions that the first `restrict` keys cover."""
    covered, built, right = _answer(vectors, questions, (method,), restrict, keep_case=False)
    return float(right[0, covered & ~built].mean())


def _answer(
    vectors: Vectors,
    questions: Sequence[Question],
    methods: Sequence[str],
    restrict: int,
    keep_case: bool,
) -> tuple[NDArray[np.bool_], NDArray[np.bool_], NDArray[np.bool_]]:
    """Which questions are covered, which only by subwords, and which each method gets right."""
    if restrict < 1:
        raise ExtvecError(f"--restrict must be 1 or more, not {restrict}")
    keys, matrix = vectors.keys[:restrict], vectors.matrix[:restrict]
    words = [word for question in questions for word in question[1:]]
    rows = matching_rows(words, vectors, keep_case, restrict)
    places, given_vectors = word_vectors(vectors, rows, words)
    given = np.array([[places.get(word, -1) for word in question[1:4]] for question in questions])
    # The answer is sought among the keys, so subwords cannot stand in for it.
    covered = np.array([each.answer in rows for each in questions]) & (given >= 0).all(axis=1)
    if not covered.any():
        raise ExtvecError(f"no question is covered; {why_uncovered(words, rows, keys)}")

    asked = [question for question, known in zip(questions, covered, strict=True) if known]
    # No spelling of a given word may be the answer.
    barred = [[row for word in each[1:4] for row in rows.get(word, [])] for each in asked]
    inverse = inverse_lengths(matrix)

    def right(method: str) -> list[bool]:
        scores = analogy_scores(matrix, inverse, given_vectors, given[covered], method)
        answers = (best_rows(each, 1, own) for each, own in zip(scores, barred, strict=True))
        return [
            bool(best) and best[0][0] in rows[question.answer]
            for question, best in zip(asked, answers, strict=True)
        ]

    results = np.zeros((len(methods), len(questions)), bool)
    results[:, covered] = [right(method) for method in methods]
    return covered, covered & (given >= len(rows)).any(axis=1), results
