"""Character n-grams, as 64-bit hashes, and their vectors. Stored tables depend on every detail."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # loads scipy.sparse, which takes half a second, only on first use
from numpy.typing import NDArray

from extvec.vectors.arrays import Matrix

SHORTEST, LONGEST = 3, 6
MAX_CHARACTERS = 64  # of a word; the rest gives no n-grams

# Past the last code point, so that no character is taken for the start or end of a word.
_START, _END = 0x110000, 0x110001
# Ideographs, kana and Hangul. One of them says as much as several letters, so it needs no company.
_SYLLABIC = ((0x3040, 0xD7A3), (0xF900, 0xFAFF), (0x20000, 0x3FFFF))
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class NgramTable:
    """The n-gram with the hash `hashes[i]` has the vector `matrix[rows[i]]`. Hashes ascend."""

    hashes: NDArray[np.uint64]
    rows: NDArray[np.int32]
    matrix: Matrix

    def sums(self, words: Sequence[str]) -> Matrix:
        """For each word, the weighted sum of its distinct n-grams; zeros if none is known."""
        incidence = incidence_matrix(*ngram_hashes(words), len(words), self.hashes).tocoo()
        cells = incidence.row, self.rows[incidence.col]
        weights = ngram_weights(self.hashes[incidence.col])
        selection = scipy.sparse.csr_array((weights, cells), (len(words), len(self.matrix)))
        return np.asarray(selection @ self.matrix)


def ngram_hashes(words: Sequence[str]) -> tuple[NDArray[np.int32], NDArray[np.uint64]]:
    """For each n-gram of each word, the word's number and the n-gram's hash.

    A hash is odd if its n-gram starts the word.
    """
    words = [word[:MAX_CHARACTERS] for word in words]
    lengths = np.array([len(word) + 2 for word in words], np.int64)
    text = "".join(f" {word} " for word in words).encode("utf-32-le", "surrogatepass")
    codes = np.frombuffer(text, "<u4").astype(np.uint64)
    ends = np.cumsum(lengths)
    codes[ends - lengths], codes[ends - 1] = _START, _END
    owners = np.repeat(np.arange(len(words), dtype=np.int32), lengths)
    remaining = ends[owners] - np.arange(len(codes))
    syllabic = np.any([(low <= codes) & (codes <= high) for low, high in _SYLLABIC], axis=0)

    # Each round extends the n-gram that starts at every position by one character.
    hashes, has_syllabic = np.ones(len(codes), np.uint64), np.zeros(len(codes), bool)
    found_owners, found_hashes = [], []
    for n in range(1, LONGEST + 1):
        hashes = (hashes ^ np.roll(codes, 1 - n)) * _MULTIPLIER
        hashes ^= hashes >> np.uint64(32)
        has_syllabic |= np.roll(syllabic, 1 - n)
        wanted = (remaining >= n) & (has_syllabic | (n >= SHORTEST))
        found_owners.append(owners[wanted])
        found_hashes.append((hashes << np.uint64(1) | (codes == _START))[wanted])
    return np.concatenate(found_owners), np.concatenate(found_hashes)


def ngram_weights(hashes: NDArray[np.uint64]) -> NDArray[np.float32]:
    """The start of a word is usually its stem, so it counts three times."""
    return np.where(hashes & np.uint64(1), 3, 1).astype(np.float32)


def incidence_matrix(
    owners: NDArray[np.int32], found: NDArray[np.uint64], words: int, hashes: NDArray[np.uint64]
) -> scipy.sparse.csr_array:
    """A row for each word and a column for each of `hashes`, with 1 where the word has it."""
    columns = np.searchsorted(hashes, found)
    known = columns < len(hashes)
    known[known] = hashes[columns[known]] == found[known]
    cells = owners[known], columns[known].astype(np.int32)
    present = scipy.sparse.csr_array((np.ones(len(cells[0]), bool), cells), (words, len(hashes)))
    return present.astype(np.float32)
