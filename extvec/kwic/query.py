"""A query's terms, and the strings that a term matches."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from extvec.corpus.options import normalise
from extvec.corpus.strings import Strings
from extvec.errors import ExtvecError

COLUMNS = ("form", "lemma", "pos")
MAX_PATTERNS, MAX_CHARACTERS = 16, 1000

_NAMED = f"(?i:{'|'.join(COLUMNS)})="
_WILDCARD = re.compile(r"(?<!\\)\*+")


class Pattern(NamedTuple):
    """What one column must hold at the token that stands `place` tokens into a match."""

    place: int
    column: str
    text: str


def parse_query(query: str) -> list[Pattern]:
    patterns = []
    for place, term in enumerate(query.split()):
        for part in re.split(f"&(?={_NAMED})", term):
            column, text = part.split("=", 1) if re.match(_NAMED, part) else ("form", part)
            if not text:
                raise ExtvecError(f"the query's term {term!r} lacks a value, as in lemma=run")
            patterns.append(Pattern(place, column.lower(), text))
    if not patterns:
        raise ExtvecError("the query is empty")
    if len(patterns) > MAX_PATTERNS or len(query) > MAX_CHARACTERS:
        raise ExtvecError(
            f"a query takes up to {MAX_PATTERNS} terms and {MAX_CHARACTERS:,} characters"
        )
    return patterns


def fold(text: str, turkic: bool) -> str:
    """The same for every case and apostrophe. Safe on newline-joined strings."""
    return normalise(text, turkic=turkic).replace("’", "'").replace("ς", "σ")


class Lexicon:
    """A column's strings, folded, to be searched all at once."""

    def __init__(self, strings: Strings, turkic: bool) -> None:
        self._turkic = turkic
        # In small batches, since one combining mark makes NFC slow for its whole batch.
        folded = (fold(batch.decode(), turkic).encode() for batch in strings.batches(256))
        self._bytes = np.frombuffer(b"".join(folded), np.uint8)
        self._ends = np.flatnonzero(self._bytes == ord("\n"))
        self._starts = np.append(0, self._ends + 1)[:-1]

    def matching(self, pattern: str) -> NDArray[np.bool_]:
        """Which strings fit. A regular expression is slower, and backtracks over many stars."""
        first, *others = (
            part.replace(r"\*", "*").encode(errors="surrogatepass")
            for part in _WILDCARD.split(fold(pattern, self._turkic))
        )
        lengths, shortest = self._ends - self._starts, sum(map(len, [first, *others]))
        ids = np.flatnonzero(lengths >= shortest if others else lengths == shortest)
        ids = ids[self._where_found(first, self._starts[ids])]
        if others:
            *inner, last = others
            ids = ids[self._where_found(last, self._ends[ids] - len(last))]
            cursors = self._starts[ids] + len(first)
            for part in inner:  # each is taken at its first place after the one before
                places = np.flatnonzero(self._bytes[: len(self._bytes) - len(part)] == part[0])
                places = np.append(places[self._where_found(part, places)], len(self._bytes))
                cursors = places[places.searchsorted(cursors)] + len(part)
                fits = cursors <= self._ends[ids] - len(last)
                ids, cursors = ids[fits], cursors[fits]
        matches = np.zeros(len(lengths), bool)
        matches[ids] = True
        return matches

    def _where_found(self, part: bytes, places: NDArray[np.int64]) -> NDArray[np.int64]:
        """The indexes of the places at which `part` begins."""
        kept = np.arange(len(places))
        for step, byte in enumerate(part):
            kept = kept[self._bytes[places[kept] + step] == byte]
        return kept
