"""Splits prose into tokens: ICU's word boundaries, with a few rules on top.

The reader first cuts text at white space. Each distinct chunk is then split only once.
"""

import re
import unicodedata

import numpy as np
from numpy.typing import NDArray

from extvec._native.reader import Interner, expand
from extvec.corpus.categories import split_by_category
from extvec.corpus.options import TreeOptions

# The rules see ICU's segments with a space between each two, and a line for each chunk.
_AFTER_WORD = r"(?<![\n!-/:-@\[-`{-~\u2000-\u200b\u2010-\u206f«»])"
_IN_URL = r"[!#-;=?-~\u00c0-\u1fff]"
_ONE_TOKEN = re.compile(
    rf"""[ ](?:
        {_AFTER_WORD[:-1]}[ ])[-\u2010\u2011&@\u05be\u0f0b][ ](?=\w)  # sperm-whale, AT&T, ཁང་པ
      | (?<=\d[ ])[:/][ ](?=\d)                                       # 12:30, 1/2
      | (?:(?<=\n[\#@][ ])|(?<=\W[ ][\#@][ ]))(?=\w)                  # #tag, @name
      | (?<=[A-Za-z][ ])(?:\+[ ]\+|\#)(?![ ]\w)                       # C++, C#
      | (?<=\.[ ])\. | (?<=-[ ])-                                     # ... and --
      | (?:(?<=[a-zA-Z][ ]):[ ]/[ ]/|(?<=\.(?:com|org|net|edu|gov)[ ])/)
        (?:[ ]?{_IN_URL})*(?<=[\w/=])                                 # a URL, less a final stop
    )""",
    re.VERBOSE,
)
# French, Italian and Catalan drop the vowel of a short word before another.
_ELISION = re.compile(
    r"(?i)\b((?:[cdjlmnst]|(?:jus|lors|puis|quoi)?qu|(?:a|da|de|ne|su)ll|un)['’])(?=[aeiouyhà-ÿœ])"
)
_CHUNK = re.compile(r"\S+", re.ASCII)  # as the reader cuts them
_ITALICS = re.compile(r"_(?:(?<=\s_)(?=[^\W_])|(?<=[^\W_]_)(?=\s))")  # as in _Moby Dick_
# Soft hyphens, word joiners and marks of direction are no part of a word's spelling.
_INVISIBLE = re.compile("[\xad\u061c\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069]")
_OTHER_SPACE = re.compile("[\x85\xa0\u1680\u2000-\u200b\u2028\u2029\u202f\u205f\u3000\ufeff]")

_MOST_REMEMBERED_BYTES = 64 << 20
_SAMPLE_BYTES = 1 << 18
_CLAUSE_ENDS = '.,;:!?"”»)…،؛؟।॥։።፣'
# Prose has such a mark on about a tenth of its words. A treebank has some too, as in "Mr.".
_ATTACHED_SHARE = 0.02
# Runs of ideographs and kana, or of Thai, Lao, Khmer or Burmese, that are longer than words.
_UNSPACED = re.compile(
    "[\u3041-\u30fa\u3400-\u9fff](?:[，。、！？]|[\u3041-\u3096\u3400-\u9fff]{5})"
    "|[\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff]{16}"
)


def is_prose(start: bytes) -> bool:
    """Whether a text that starts so has punctuation attached, or words with no spaces between."""
    chunks = start[:_SAMPLE_BYTES].decode(errors="ignore").split()
    stems = [stem for chunk in chunks if (stem := chunk.rstrip(_CLAUSE_ENDS)) != chunk]
    attached = sum(unicodedata.category(stem[-1])[0] in "LM" for stem in stems if stem)
    unspaced = sum(1 for chunk in chunks if not chunk.isascii() and _UNSPACED.search(chunk))
    # French prose has a space before the other marks too.
    detached = stems.count("") - sum(map(chunks.count, ";:!?»")) - chunks.count("».")
    return attached + unspaced > max(_ATTACHED_SHARE * len(chunks), detached)


def split_chunks(chunks: str) -> str:
    """Puts a space between the tokens of each line, or a tab where another kind of space was."""
    lines, others = chunks.split("\n"), []
    for number, line in enumerate(lines):  # most chunks are a word, perhaps with a mark after it
        if not (line.isascii() and line[:-1].isalpha()):
            others.append(number)
        elif line[-1] in ",.;:)":
            lines[number] = f"{line[:-1]} {line[-1]}"
        elif not line[-1].isalpha():
            others.append(number)
    split = _split_by_icu("\n".join([lines[number] for number in others]))
    for number, line in zip(others, split, strict=True):
        lines[number] = _ELISION.sub(r"\1 ", line) if "'" in line or "’" in line else line
    return "\n".join(lines)


def _split_by_icu(chunks: str) -> list[str]:
    from icu4py.breakers import WordBreaker

    text = " ".join(WordBreaker("\n" + _INVISIBLE.sub("", chunks), ""))
    text = text.replace(" \n", "\n").replace("\n ", "\n")  # most spaces, which no rule needs
    text = _ONE_TOKEN.sub(lambda found: found[0].replace(" ", ""), text)
    return _OTHER_SPACE.sub("\t", _ITALICS.sub(" _ ", text)).split("\n")[1:]


def tokenize(text: str, options: TreeOptions) -> list[str]:
    """The tokens that training would make of a text."""
    split = split_by_category if options.category_tokenizer else split_chunks
    return split("".join(f"{chunk}\n" for chunk in _CHUNK.findall(text))).split()


class Tokenizer:
    """Turns ids of chunks into ids of tokens, which it adds to `forms`."""

    def __init__(self, forms: Interner, options: TreeOptions) -> None:
        self._forms = forms
        self._split = split_by_category if options.category_tokenizer else split_chunks
        self._forget()

    def _forget(self) -> None:
        # Chunk c has the tokens from _starts[c] to _starts[c + 1].
        self._chunks = Interner()
        self._starts: NDArray[np.uint32] = np.zeros(1, np.uint32)
        self._tokens: NDArray[np.uint32] = np.empty(0, np.uint32)
        self._spaces: NDArray[np.uint8] = np.empty(0, np.uint8)

    def tokens(
        self, chunks: bytes, ids: NDArray[np.uint32], ends: NDArray[np.uint32]
    ) -> tuple[NDArray[np.uint32], NDArray[np.uint8], NDArray[np.uint32]]:
        """A block's forms, whether a space follows each, and where its sentences then end."""
        if self._chunks.size > _MOST_REMEMBERED_BYTES:  # as in Chinese, where chunks seldom repeat
            self._forget()
        known = self._chunks.size
        own_ids = self._chunks.add(chunks)
        self._learn(self._chunks.lines(known))
        return expand(own_ids, ids, ends, self._starts, self._tokens, self._spaces)

    def _learn(self, chunks: bytes) -> None:
        text = np.frombuffer(self._split(chunks.decode()).encode(), np.uint8)
        is_gap = (text == ord(" ")) | (text == ord("\t")) | (text == ord("\n"))
        is_end = is_gap & np.append(False, ~is_gap[:-1])  # the byte after a token
        lines = np.where(is_gap, np.uint8(ord("\n")), text)[is_end | ~is_gap]
        # How many tokens come before each gap.
        gaps, before = text[is_gap], is_end[is_gap].cumsum()
        spaces = np.zeros(before[-1] + 1 if len(before) else 1, np.uint8)
        spaces[before[gaps != ord(" ")]] = 1
        starts = len(self._tokens) + before[gaps == ord("\n")]
        self._starts = np.append(self._starts, starts.astype(np.uint32))
        self._tokens = np.append(self._tokens, self._forms.add(lines.tobytes()))
        self._spaces = np.append(self._spaces, spaces[1:])
