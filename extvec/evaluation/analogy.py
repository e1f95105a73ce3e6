"""Analogy accuracy by 3CosAdd and 3CosMul (Levy and Goldberg 2014)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from extvec.errors import ExtvecError
from extvec.evaluation.datasets import Question, read_questions
from extvec.evaluation.matching import matching_rows, why_uncovered, word_vectors
from extvec.storage.folders import verify_source
from extvec.storage.reading import StrPath, display_name
from extvec.vectors.search import analogy_scores, best_rows, inverse_lengths
from extvec.vectors.vectors import Vectors

DEFAULT_RESTRICT = 300_000


@dataclass(frozen=True)
class AnalogyScore:
    """`add` and `mul` are the shares answered of the `covered` and `built` questions, or None."""

    dataset: str
    section: str
    add: float | None
    mul: float | None
    questions: int
    covered: int
    built: int  # further questions, with a word whose vector was built from its n-grams


def evaluate_analogies(
    vectors: Vectors,
    path: StrPath,
    *,
    restrict: int = DEFAULT_RESTRICT,
    keep_case: bool = False,
    encoding: str = "utf-8",
) -> list[AnalogyScore]:
    """The accuracy of `vectors` on each section of the file `path`, and then the "total".

    Parameters
    ----------
    restrict
        Only so many first keys take part.
    keep_case, encoding
        As for `evaluate_similarity`.

    Examples
    --------
    >>> [score.section for score in extvec.evaluate_analogies(vectors, "questions-words.txt")]
    ['family', 'total']
    """
    verify_source(vectors.path)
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
        counts = len(members), int(covered[members].sum()), int(built[members].sum())
        asked = sum(counts[1:])
        add, mul = (int(each[members].sum()) / asked if asked else None for each in right)
        scores.append(AnalogyScore(name, section, add, mul, *counts))
    return scores


def analogy_accuracy(
    vectors: Vectors, questions: Sequence[Question], restrict: int, method: str = "add"
) -> float:
    """The share answered, of the questions that the first `restrict` keys cover."""
    covered, _, right = _answer(vectors, questions, (method,), restrict, keep_case=False)
    return float(right[0, covered].mean())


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
    matrix = vectors.matrix[:restrict]
    words = [word for question in questions for word in question[1:]]
    rows = matching_rows(words, vectors, keep_case, restrict)
    places, given_vectors = word_vectors(vectors, rows, words)
    given = np.array([[places.get(word, -1) for word in question[1:4]] for question in questions])
    # The answer is sought among the keys, so subwords cannot stand in for it.
    is_asked = np.array([each.answer in rows for each in questions]) & (given >= 0).all(axis=1)
    if not is_asked.any():
        why = why_uncovered(words, rows, vectors, restrict)
        raise ExtvecError(f"no question is covered; {why}")

    asked = list(compress(questions, is_asked))
    # No spelling of a given word may be the answer.
    barred = [[row for word in each[1:4] for row in rows.get(word, [])] for each in asked]
    inverse = inverse_lengths(matrix)
    absent = np.flatnonzero(inverse == 0)

    def right(method: str) -> list[bool]:
        scores = analogy_scores(matrix, inverse, given_vectors, given[is_asked], method)
        answers = (
            best_rows(each, 1, np.append(absent, own))
            for each, own in zip(scores, barred, strict=True)
        )
        return [
            bool(best) and best[0][0] in rows[question.answer]
            for question, best in zip(asked, answers, strict=True)
        ]

    results = np.zeros((len(methods), len(questions)), bool)
    results[:, is_asked] = [right(method) for method in methods]
    is_built = (given >= len(rows)).any(axis=1)
    return is_asked & ~is_built, is_asked & is_built, results
