"""From mentions in text to (event, agent, patient) triples."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from conllu import TokenList
from numpy.typing import NDArray

from extvec.coref.documents import Document, Mention
from extvec.coref.roles import Tree, roles
from extvec.corpus.columns import Corpus
from extvec.corpus.options import TreeOptions
from extvec.corpus.trees import Trees
from extvec.parsing.parser import Parser, span
from extvec.sdsm.wordnet import WordNet, part_of_speech

Square = NDArray[np.float64]  # a topic's events by its events
Feature = tuple[str, Square]
Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Event:
    mention: Mention
    document: int  # in the topic
    tree: Tree
    token: int
    verb: str  # the lemma or, for a nominal event, its verb
    agent: int | None
    patient: int | None

    @property
    def lemma(self) -> str:
        return self.tree.lemmas[self.token]


@dataclass(frozen=True)
class Topic:
    documents: list[Document]
    events: list[Event]


def parse_topics(
    topics: Sequence[list[Document]], parser: Parser, wordnet: WordNet | None, options: TreeOptions
) -> list[Topic]:
    """Parse the sentences that have mentions, and find the event in each mention."""
    texts = {d.sentences[m.sentence]: None for t in topics for d in t for m in d.mentions}
    parses = list(parser.parse(texts))
    trees = collapsed_trees(parses, options)
    analyses = dict(zip(texts, zip(parses, trees, strict=True), strict=True))

    def events(documents: list[Document]) -> list[Event]:
        return [
            _event(mention, number, *analyses[document.sentences[mention.sentence]], wordnet)
            for number, document in enumerate(documents)
            for mention in document.mentions
        ]

    return [Topic(documents, events(documents)) for documents in topics]


def collapsed_trees(parses: list[TokenList], options: TreeOptions) -> list[Tree]:
    fields = {"form": "form", "lemma": "lemma", "head": "head", "label": "deprel"}
    lists = {name: [[t[key] for t in parse] for parse in parses] for name, key in fields.items()}
    corpus = Corpus.from_lists(**lists)
    trees = Trees(corpus, options)
    chunk = trees.chunk(0, corpus.sentences)
    lemmas, labels = trees.words.take(chunk.words), trees.labels.take(chunk.labels)
    heads = [head - 1 if head else None for head in chunk.heads.tolist()]
    return [
        Tree(
            forms=[options.normalise(token["form"]) for token in parse],
            lemmas=lemmas[first:last],
            tags=[token["upos"] for token in parse],
            participles=[token["xpos"] == "VBN" for token in parse],
            heads=heads[first:last],
            labels=labels[first:last],
        )
        for parse, first, last in zip(parses, chunk.offsets[:-1], chunk.offsets[1:], strict=True)
    ]


def _event(
    mention: Mention, document: int, parse: TokenList, tree: Tree, wordnet: WordNet | None
) -> Event:
    spans = enumerate(map(span, parse))
    tokens = [i for i, (start, end) in spans if start < mention.end and mention.start < end]
    tops = [token for token in tokens if tree.heads[token] not in tokens]
    # In "checked into", collapsing has hung the preposition on its object.
    token = next((top for top in tops if tree.labels[top] != "case"), tops[0])
    verb = tree.lemmas[token]
    if wordnet and not tree.is_verb(token):
        verb = wordnet.verb_of(verb, part_of_speech(tree.tags[token]) or "noun") or verb
    return Event(mention, document, tree, token, verb, *roles(tree, token))


def factorize(keys: Iterable[Key]) -> tuple[list[Key], NDArray[np.int64]]:
    """The distinct keys, and each given key's position among them."""
    numbers: dict[Key, int] = {}
    positions = np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)
    return list(numbers), positions


def same(keys: Iterable[Hashable]) -> Square:
    """1 where two keys are equal, and 0 elsewhere."""
    numbers = factorize(keys)[1]
    return np.equal.outer(numbers, numbers).astype(np.float64)
