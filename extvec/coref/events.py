"""From mentions in text to (event, agent, patient) triples."""

from collections.abc import Sequence
from dataclasses import dataclass

from conllu import TokenList

from extvec.coref.documents import Document, Mention
from extvec.coref.roles import Tree, roles
from extvec.corpus.encode import encode
from extvec.corpus.options import TreeOptions, normalise
from extvec.corpus.trees import Trees
from extvec.parsing.parser import Parser, span
from extvec.sdsm.wordnet import WordNet, part_of_speech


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
    topics: Sequence[list[Document]], parser: Parser, wordnet: WordNet | None
) -> list[Topic]:
    """Parse the sentences that have mentions, and find the event in each mention."""
    texts = list(
        dict.fromkeys(d.sentences[m.sentence] for t in topics for d in t for m in d.mentions)
    )
    parses = list(parser.parse(texts))
    analyses = dict(zip(texts, zip(parses, collapsed_trees(parses), strict=True), strict=True))
    return [
        Topic(
            documents,
            [
                _event(mention, number, *analyses[document.sentences[mention.sentence]], wordnet)
                for number, document in enumerate(documents)
                for mention in document.mentions
            ],
        )
        for documents in topics
    ]


def collapsed_trees(parses: list[TokenList]) -> list[Tree]:
    corpus = encode(parses, fields=("form", "lemma"), threads=1)
    trees = Trees(corpus, TreeOptions(column="lemma"))
    chunk = trees.chunk(0, corpus.sentences)
    lemmas, labels = trees.words.take(chunk.words), trees.labels.take(chunk.labels)
    heads = [head - 1 if head else None for head in chunk.heads.tolist()]
    return [
        Tree(
            forms=[normalise(token["form"]) for token in parse],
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
