"""What the pages show of a corpus and of a word, gathered from the public API."""

from collections import Counter
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any

import extvec
from extvec.pages.filters import Filter, filters_for
from extvec.pages.groups import Groups

NEIGHBORS, MAPPED, COLLOCATES, RELATIONS, LINES, CONTEXT = 12, 30, 8, 12, 25, 30

_SUGGESTIONS, _FRONT_WORDS, _MOST_TAGS = 10, 60, 5
_FUNCTION_WORDS = 100  # the commonest words, which the front page passes over


@dataclass(frozen=True)
class Word:
    """A word or a phrase, as it was typed."""

    text: str
    query: str  # for its concordance
    lemma: str | None
    forms: Counter[str]
    tags: dict[str, int]  # of its lemma, the commonest first


class Study:
    def __init__(
        self,
        name: str,
        corpus: "extvec.Concordancer",
        vectors: "extvec.Vectors",
        store: "extvec.PropStore | None",
        groups: Groups | None,
    ) -> None:
        self.name, self.corpus, self.store, self.groups = name, corpus, store, groups
        # Vectors from elsewhere have other counts or none, and the pages are about this corpus.
        counts = [corpus.words.get(key) or corpus.words.get(key.lower(), 0) for key in vectors]
        self.vectors = vectors.replace(attributes=vectors.attributes | {"count": counts})
        self.rare_below = min(max(round(100 * (corpus.tokens / 20e6) ** 0.5), 2), 100)
        self.filters: list[Filter] = filters_for(corpus.fields, corpus.documents)

    def suggestions(self, start: str) -> list[str]:
        start = start.lower()
        return list(islice((w for w in self.corpus.words if w.startswith(start)), _SUGGESTIONS))

    def frequent_words(self) -> list[str]:
        words = (word for word in self.corpus.words if any(map(str.isalpha, word)))
        return list(islice(words, _FUNCTION_WORDS + _FRONT_WORDS))[-_FRONT_WORDS:]

    def word(self, text: str) -> Word:
        corpus, store, parts = self.corpus, self.store, text.split()
        query = " ".join(map(as_term, parts))
        if len(parts) > 1:
            return Word(text, query, text, Counter(), store.parts_of_speech(text) if store else {})
        if not store:
            tags = dict(corpus.count(query, "pos")) if "pos" in corpus.columns else {}
            return Word(text, query, None, corpus.count(query), tags)
        lemma = text if "=" in text else store.lemma_of(text)
        forms = corpus.count(as_term(lemma, "lemma"))
        if not store.frequency(f"form={text}"):  # a lemma need not be any token's form
            query = as_term(lemma, "lemma")
        tags = store.parts_of_speech(f"lemma={lemma}")
        return Word(text, query, lemma, forms or corpus.count(query), tags)

    def has(self, word: Word) -> bool:
        return bool(word.forms or word.tags or self.frequency(word))

    def frequency(self, word: Word) -> int:
        return self.corpus.search(word.query, top=1).total

    def neighbors(self, word: Word, with_rare: bool) -> list[dict[str, Any]] | None:
        """The word and then its neighbours, each with its place on a map. None if it has none."""
        vectors = self.vectors
        if (row := vectors.find(word.text)) is None:
            return None
        least = 1 if with_rare else self.rare_below
        ranking = [(vectors.keys[row], 1.0)]
        ranking += vectors.most_similar(word.text, topn=MAPPED, min_count=least)
        places = extvec.project_vectors(vectors, [key for key, _ in ranking])
        return [
            {"key": key, "cosine": cosine, "place": place}
            | {name: vectors.get_vecattr(key, name) for name in vectors.attributes}
            for (key, cosine), place in zip(ranking, places, strict=True)
        ]

    def sketch(self, word: Word, pos: str | None, examples: int) -> list[list[dict[str, Any]]]:
        """The collocates of each relation."""
        if not (self.store and word.tags):
            return []
        rows = self.store.sketch(_lemma_term(word), pos=pos, top=COLLOCATES, examples=examples)
        return [list(group) for _, group in groupby(rows, lambda row: row["relation"])]

    def examples(
        self, word: Word, pos: str | None, relation: str, collocate: str, top: int
    ) -> list[dict[str, Any]]:
        if not self.store:
            raise extvec.ExtvecError("the corpus has no parse")
        return self.store.examples(_lemma_term(word), relation, collocate, pos=pos, top=top)


def as_term(word: str, column: str = "form") -> str:
    """A query's term for just this word."""
    term = word.replace("*", r"\*").replace(" ", "_")
    return term if column == "form" and "=" not in word else f"{column}={term}"


def main_tags(word: Word) -> list[str]:
    return list(word.tags)[:_MOST_TAGS]


def _lemma_term(word: Word) -> str:
    return word.text if len(word.text.split()) > 1 else f"lemma={word.lemma}"
