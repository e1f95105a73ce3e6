"""What a typed term stands for."""

from typing import NamedTuple

import numpy as np

from extvec.errors import ExtvecError, warn
from extvec.sdsm.index import FIELDS, Index, Term, intersect
from extvec.sdsm.neighbours import tokens_in
from extvec.sdsm.occurrences import MAX_PHRASE_WORDS

_SAMPLE = 1000  # sentences, from which a form's usual lemma is told


class Phrase(NamedTuple):
    """What a sketch is of: one word or several, each with the terms that select it."""

    name: str
    words: tuple[tuple[Term, ...], ...]


def parse_phrase(index: Index, typed: str, pos: str | None = None) -> Phrase:
    """A phrase's word is a lemma or a form, since a name's words may be either: United States."""
    words = typed.split()
    # In some languages a single token holds spaces.
    if len(words) < 2 or len(index.arcs(parse_term(index, typed))):
        lemma = intended_lemma(index, typed, pos)
        return Phrase(lemma, ((Term("lemma", index.id_of("lemma", lemma)),),))
    if len(words) > MAX_PHRASE_WORDS:
        raise ExtvecError(f"a phrase has up to {MAX_PHRASE_WORDS} words, not {len(words)}")
    terms = [
        [Term(name, index.id_of(name, value)) for name in ([field] if field else ["lemma", "form"])]
        for field, value in map(_split, words)
    ]
    return Phrase(" ".join(words), tuple(map(tuple, terms)))


def parse_term(index: Index, typed: str) -> Term:
    field, value = _split(typed)
    if field is None:
        field, value = "lemma", intended_lemma(index, typed)
    return Term(field, index.id_of(field, value))


def query_term(index: Index, typed: str) -> Term:
    """Also says why a result is empty, unless a program has named the lemma with `lemma=`."""
    term = parse_term(index, typed)
    if _split(typed)[0] not in ("lemma", "sst") and not len(index.arcs(term)):
        tags = f"; the tags are {', '.join(sorted(index.names('pos')))}"
        warn(f"no token matches {typed!r}{tags if term.field == 'pos' else ''}")
    return term


def intended_lemma(index: Index, typed: str, pos: str | None = None) -> str:
    """The word itself, unless it is usually a form of another lemma and no true lemma itself."""
    field, word = _split(typed)
    if field == "lemma":
        return word
    if field:
        raise ExtvecError(f"a sketch is of a lemma; for {typed}, use `extvec propstore expect`")
    tag = None if pos is None else index.id_of("pos", pos)
    form, lemma = (Term(name, index.id_of(name, word), tag) for name in ("form", "lemma"))
    as_form, as_lemma = index.arcs(form), index.arcs(lemma)
    if 2 * len(as_lemma) >= len(as_form):
        return word
    sentences = index.sentences_of(as_form)
    with index.checking_ids():
        tokens = tokens_in(index, sentences[:: len(sentences) // _SAMPLE + 1])[0]
        lemmas = index.values("lemma", tokens[index.selects(form, tokens)])
        ids, counts = np.unique(lemmas, return_counts=True)
        usual = index.tables["lemma"][ids[counts.argmax()]]
    if usual == index.options.normalise(word):
        return word
    found = f"{word!r} is usually a form of {usual!r}"
    # A true lemma has forms of its own (found, founded). One that a lemmatiser missed has not.
    if len(as_lemma) > 2 * len(intersect(as_lemma, as_form)):
        warn(f"{found}, but it is a lemma too, and is taken as that")
        return word
    rest = f"; for the {len(as_lemma):,} tokens with that very lemma, write lemma={word}"
    warn(f"{found}, which is used instead{rest if len(as_lemma) else ''}")
    return usual


def _split(typed: str) -> tuple[str | None, str]:
    """The field that a term names, if it does, and its value."""
    name, equals, value = typed.partition("=")
    return (name.lower(), value) if equals and name.lower() in FIELDS else (None, typed)
