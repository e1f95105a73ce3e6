"""Finding vectors for a test set's words."""

from collections.abc import Iterable

import numpy as np

from extvec.corpus.options import normalise, spellings
from extvec.vectors.arrays import Matrix
from extvec.vectors.spelling import has_tag
from extvec.vectors.vectors import Vectors, from_ngrams


def matching_rows(
    words: Iterable[str], vectors: Vectors, keep_case: bool, limit: int | None = None
) -> dict[str, list[int]]:
    """For each word that has any, the rows of the keys that normalise as it does, but not zeros."""
    # A file's keys may have been lower-cased by any of the rules. The Turkic one is the last.
    order = -1 if vectors.spelling.options.turkic else 1
    tried = {word: spellings(word, keep_case)[::order] for word in dict.fromkeys(words)}
    rows: dict[str, list[int]] = {each: [] for own in tried.values() for each in own}
    for row, key in enumerate(vectors.keys[:limit]):
        if (spelling := normalise(key, keep_case)) in rows and vectors.matrix[row].any():
            rows[spelling].append(row)
    found = {word: [rows[each] for each in own if rows[each]] for word, own in tried.items()}
    return {word: own[0] for word, own in found.items() if own}


def word_vectors(
    vectors: Vectors, rows: dict[str, list[int]], others: Iterable[str]
) -> tuple[dict[str, int], Matrix]:
    """Each word's row in a small matrix: those of `rows`, then others that subwords can build."""
    unseen = [word for word in dict.fromkeys(others) if word not in rows and word not in vectors]
    built = from_ngrams(vectors, unseen)
    has_vector = built.any(axis=1)
    words = [*rows, *(unseen[at] for at in np.flatnonzero(has_vector))]
    known = vectors.matrix[[own[0] for own in rows.values()]]
    return {word: row for row, word in enumerate(words)}, np.vstack([known, built[has_vector]])


def why_uncovered(
    words: Iterable[str], rows: dict[str, list[int]], vectors: Vectors, limit: int | None = None
) -> str:
    missing, keys = (
        [word for word in dict.fromkeys(words) if word not in rows],
        vectors.keys[:limit],
    )
    if vectors.spelling.options.with_pos and not any(map(has_tag, missing)):
        return (
            f"the keys have parts of speech, as in {keys[0]!r}, and the test set's words have "
            "none; tag its words in the same way, or score a model trained without --with-pos"
        )
    return (
        f"{len(missing):,} of its words, such as {missing[:3]}, have no vector among the "
        f"{len(keys):,} keys, which begin {keys[:3]}"
    )
