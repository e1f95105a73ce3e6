"""What --tokenize splits off, and whether a corpus needs it."""

import unicodedata
from functools import cache

import numpy as np

from extvec._native.reader import CLASSED_CHARS
from extvec.corpus.columns import Corpus

# ev_char_class in csrc/reader.h
_LETTER, _DIGIT, _MARK, _SPACE, _PUNCTUATION, _IN_WORD, _IN_NUMBER = range(7)
_BY_CATEGORY = {"N": _DIGIT, "M": _MARK, "Z": _SPACE, "P": _PUNCTUATION, "S": _PUNCTUATION}
_EXCEPTIONS = {
    # Hyphens, apostrophes and the like; Catalan's middle dot; Hebrew's and Armenian's inner marks.
    _IN_WORD: "-\u2010\u2011'\u2019._&@\u00b7\u05be\u05f3\u05f4\u055a\u055b\u055c\u055e\u058a",
    _IN_NUMBER: ",:/\u066b\u066c",
    _SPACE: "\u0085\u200b\ufeff",
    # Soft hyphens, joiners, direction marks and emoji's skin tones.
    _MARK: "\u00ad\u061c\u180e\u200c\u200d\u200e\u200f\u2060"
    + "".join(map(chr, range(0x1F3FB, 0x1F400))),
}

_SAMPLE_TOKENS = 20_000
_CLAUSE_ENDS = '.,;:!?"”»)…،؛؟।॥։።፣'
# Prose has such a mark on about a tenth of its words. A treebank has some too, as in "Mr.".
_ATTACHED_SHARE = 0.02


@cache
def character_classes() -> bytes:
    categories = map(unicodedata.category, map(chr, range(CLASSED_CHARS)))
    classes = bytearray(_BY_CATEGORY.get(category[0], _LETTER) for category in categories)
    for char_class, characters in _EXCEPTIONS.items():
        for character in characters:
            classes[ord(character)] = char_class
    return bytes(classes)


def attached_punctuation(corpus: Corpus) -> str | None:
    """The commonest word that ends in punctuation, if there are as many as in raw prose."""
    # An odd step, so that lines of one length are not all sampled at the same place.
    sample = corpus.columns["form"][:: corpus.tokens // _SAMPLE_TOKENS | 1]
    ids, counts = np.unique(sample, return_counts=True)
    attached = {
        form: count
        for form, count in zip(corpus.strings["form"].take(ids), counts.tolist(), strict=True)
        if (word := form.rstrip(_CLAUSE_ENDS)) != form
        and word
        and unicodedata.category(word[-1])[0] in "LM"
    }
    is_prose = sum(attached.values()) > _ATTACHED_SHARE * len(sample)
    return max(attached, key=attached.__getitem__) if is_prose else None
