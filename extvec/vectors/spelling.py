"""What a key's spelling tells: what was meant, and whether it is a word or a context."""

import difflib
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from extvec.corpus.options import RULES
from extvec.errors import ExtvecError

_LONGEST_SUGGESTED = 100
_CONTEXT = re.compile(r"([^_:]+)(?::[^_]*)?_.")
# Labels that only today's rules make: obl:arg:à, obl:because_of.
_SUBTYPE_OR_PHRASE = re.compile(r"(?:nmod|obl):\w+[:_].+")


class UnknownKeyError(ExtvecError, KeyError):
    """A key that has no vector. The message suggests close spellings."""

    def __init__(self, key: str, keys: Sequence[str] = (), hint: str = "") -> None:
        super().__init__(key)
        self._keys, self._hint = keys, hint

    def __str__(self) -> str:
        # The search waits until now, so that a caught KeyError costs nothing.
        close = ", ".join(map(repr, _close_spellings(self.args[0], self._keys)))
        hint = f"did you mean {close}?" if close else self._hint
        return f"no vector for {self.args[0]!r}" + (f"; {hint}" if hint else "")


def _close_spellings(key: str, keys: Sequence[str]) -> list[str]:
    if len(key) > _LONGEST_SUGGESTED:
        return []
    typed = key.lower()
    # A model trained with parts of speech has run_VERB and run_NOUN, but no run.
    tagged = re.compile(re.escape(typed) + r"_[A-Z][A-Z$]+")
    if with_tags := list(filter(tagged.fullmatch, keys)):
        return with_tags[:3]
    letters = set(typed)
    # Reversed, so that the commonest of keys that differ only in case is the one kept.
    near = {
        lower: other
        for other in reversed(keys)
        if abs(len(other) - len(key)) <= 2 and len(letters ^ set(lower := other.lower())) <= 3
    }
    return [near[match] for match in difflib.get_close_matches(typed, near, n=3, cutoff=0.65)]


def label_of(context: str) -> str:
    """Without its subtype or preposition; empty if the key is not spelled like a context."""
    match = _CONTEXT.match(context)
    return match[1] if match else ""


def labels_in(keys: Sequence[str]) -> set[str]:
    """Those that occur as `label_inv_word`, which few words are spelled like."""
    return {label_of(key) for key in keys if "_inv_" in key} - {""}


def spelled_as_contexts(keys: Sequence[str]) -> NDArray[np.bool_]:
    labels = labels_in(keys)
    return np.fromiter((label_of(key) in labels for key in keys), bool, len(keys))


def rules_of(keys: Sequence[str]) -> int:
    """A file does not say by which rules its keys were made, but they show it where it matters."""
    labels = {key.partition("_inv_")[0] for key in keys if "_inv_" in key}
    if any(_SUBTYPE_OR_PHRASE.fullmatch(label) for label in labels):
        return RULES
    is_ud = any(label.startswith(("obl", "nmod:poss")) for label in labels)
    return 1 if is_ud or any("i\u0307" in key for key in keys) else RULES
