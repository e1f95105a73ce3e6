"""Tokens by Unicode's categories, for the stored models that record `category_tokenizer`."""

import re
import unicodedata
from functools import cache

# Classes: letter, digit, mark, space, punctuation, and what stays inside a word or a number.
_BY_CATEGORY = {"N": "d", "M": "m", "Z": "s", "P": "p", "S": "p"}
_EXCEPTIONS = {
    **dict.fromkeys(
        "\u2010\u2011'\u2019_&@\u00b7\u05be\u05f3\u05f4\u055a\u055b\u055c\u055e\u058a", "w"
    ),
    **dict.fromkeys(",:/\u066b\u066c", "n"),
    **dict.fromkeys("\u0085\u200b\ufeff", "s"),
    **dict.fromkeys("\u00ad\u061c\u180e\u200c\u200d\u200e\u200f\u2060🏻🏼🏽🏾🏿", "m"),
    **{each: each for each in ".-\n"},
}
_TOKEN = re.compile(r"(?=[ldm])(?:dm*n(?=d)|[ldm]|[-.w](?=[ld]))+|(?:\.+|-+|[pwn])m*|\n")


def split_by_category(chunks: str) -> str:
    tokens = _TOKEN.finditer("".join(map(_class, chunks)))
    return " ".join(chunks[token.start() : token.end()] for token in tokens)


@cache
def _class(character: str) -> str:
    return _EXCEPTIONS.get(character) or _BY_CATEGORY.get(unicodedata.category(character)[0], "l")
