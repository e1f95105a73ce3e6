"""Matching a test set's words to keys."""

from collections.abc import Iterable, Sequence

from extvec.corpus.options import normalise


def matching_rows(
    words: Iterable[str], keys: Sequence[str], keep_case: bool
) -> dict[str, list[int]]:
    """For each word that has any, the rows of the keys that normalise as it does, in order."""
    spellings = {word: normalise(word, keep_case) for word in set(words)}
    rows: dict[str, list[int]] = {spelling: [] for spelling in spellings.values()}
    for row, key in enumerate(keys):
        if (spelling := normalise(key, keep_case)) in rows:
            rows[spelling].append(row)
    return {word: rows[spelling] for word, spelling in spellings.items() if rows[spelling]}


def why_uncovered(words: Iterable[str], rows: dict[str, list[int]], keys: Sequence[str]) -> str:
    missing = [word for word in dict.fromkeys(words) if word not in rows]
    return (
        f"{len(missing):,} of its words, such as {missing[:3]}, are not among the "
        f"{len(keys):,} keys, which begin {list(keys[:3])}"
    )
