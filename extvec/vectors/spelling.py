"""How keys are spelled: what a typed key stands for, and whether it is a word or a context."""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from extvec.corpus.options import TreeOptions, spellings
from extvec.corpus.phrases import Phrase
from extvec.errors import ExtvecError

_LONGEST_SUGGESTED = _LONGEST_LABEL = 100
_CONTEXT = re.compile(r"([^_:]+)(?::[^_]*)?_.")
_SUBTYPE_OR_PHRASE = re.compile(r"(?:nmod|obl):\w+[:_].+")  # obl:arg:à, obl:because_of
_TAG = re.compile(r"(?<=.)_[A-Z][A-Z$]*\Z")
_GUESSED_FROM = 1000  # keys


@dataclass(frozen=True)
class Spelling:
    """The options by which tokens became keys. A model records them, and a file does not."""

    options: TreeOptions
    is_recorded: bool = True
    of_contexts: bool = False  # whose labels keep their case while their words are normalised
    phrases: list[Phrase] | None = None

    @classmethod
    def guess(cls, keys: Sequence[str], keep_case: bool | None = None) -> "Spelling":
        labels = {key.partition("_inv_")[0] for key in keys if "_inv_" in key}
        is_ud = any(label.startswith(("obl", "nmod:poss")) for label in labels)
        first = keys[:_GUESSED_FROM]
        with_pos = len(first) > 1 and sum(map(has_tag, first)) > 0.9 * len(first)
        options = TreeOptions(
            keep_case=_is_cased(keys, with_pos) if keep_case is None else keep_case,
            with_pos=with_pos,
            dotted_i=any("i\u0307" in key for key in keys),
            plain_tiger="nk" in labels and not any(each.startswith("nmod:") for each in labels),
            bare_collapse=is_ud and not any(map(_SUBTYPE_OR_PHRASE.fullmatch, labels)),
        )
        return cls(options, is_recorded=False)

    def candidates(self, key: str) -> Iterator[str]:
        """How training may have stored the key, in order of trial."""
        # A label may end at any underscore.
        marks = re.finditer("_", key[: _LONGEST_LABEL * self.of_contexts])
        for end in (0, *(mark.end() for mark in marks)):
            others = [] if self.is_recorded else spellings(key[end:], self.options.keep_case)
            for word in (self.options.normalise(key[end:]), *others):
                yield key[:end] + word


def has_tag(key: str) -> bool:
    """Whether it ends in a part of speech, as run_VERB does."""
    return bool(_TAG.search(key))


def _is_cased(keys: Sequence[str], with_pos: bool) -> bool:
    """Neither labels such as OBJ_tea nor a few markers such as <UNK> and NUM make it so."""
    with_capitals = (key for key in keys if key != key.lower() and key[0] not in "<[")
    words = ((_TAG.sub("", key) if with_pos else key).rpartition("_")[2] for key in with_capitals)
    in_capitals = 0
    for word in words:
        in_capitals += word.isupper()
        if word not in (word.lower(), word.upper()) or in_capitals > len(keys) / 100:
            return True
    return False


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
    if not labels:
        return np.zeros(len(keys), bool)
    return np.fromiter((label_of(key) in labels for key in keys), bool, len(keys))
