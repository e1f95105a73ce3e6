"""What `best` knows of a pair besides SDSM: its words, sentences, documents and topic."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from sklearn.feature_extraction import DictVectorizer
from sklearn.metrics.pairwise import cosine_similarity

from extvec.coref.events import Event, Feature, Square, Topic, factorize, same
from extvec.sdsm.store import PropStore
from extvec.sdsm.wordnet import WordNet
from extvec.vectors.search import unit_rows
from extvec.vectors.vectors import Vectors

Bag = Mapping[str, float]

# Hypernym, derivation, verb group, cause and entailment.
_NEAR_POINTERS = ("@", "+", "$", ">", "*")
# A word that is more than e^-5 of the corpus says nothing about an event.
_COMMON = 5.0
_ARGUMENT_WORDS = 6


class ContextFeatures:
    def __init__(self, store: PropStore, wordnet: WordNet | None, vectors: Vectors | None) -> None:
        self._store, self._wordnet, self._vectors = store, wordnet, vectors
        self._rarity = cache(self._find_rarity)
        self._senses = cache(self._find_senses)

    def features(self, topic: Topic) -> Iterator[Feature]:
        """None depends on the order within a pair, or on any chain."""
        events = topic.events
        documents = [event.document for event in events]
        same_document = same(documents)
        same_sentence = same((event.document, event.mention.sentence) for event in events)
        yield from self._word_similarities(events)
        yield "same.document", same_document
        yield "same.sentence", same_sentence
        texts = [re.findall(r"\w+", " ".join(d.sentences).lower()) for d in topic.documents]
        bags = [{word: self._rarity(word, "form") for word in text} for text in texts]
        yield "document", _cosines(bags)[np.ix_(documents, documents)]

        # One mention's context is thin, so each is also averaged over the mentions of its verb.
        verbs = factorize(event.verb for event in events)[1]
        members = csr_array((np.ones(len(verbs)), (verbs, np.arange(len(verbs)))))

        def by_verb(matrix: Square) -> Square:
            return np.asarray(members @ (members @ matrix).T)[np.ix_(verbs, verbs)]

        apart = 1 - same_sentence
        comparable = np.maximum(by_verb(apart), 1)
        for name, similarities in self._context_similarities(events):
            yield name, similarities
            yield f"{name}.by_verb", by_verb(similarities * apart) / comparable
        # Two words for one event take turns: they seldom share a sentence or a document.
        sizes, itself = np.bincount(verbs)[verbs], np.eye(len(events))
        yield "share.sentence", by_verb(same_sentence - itself) / np.minimum.outer(sizes, sizes)
        by_chance = np.outer(sizes, sizes) / len(set(documents))
        yield "share.document", by_verb(same_document - itself) / by_chance
        for name, values in self._salience(events).items():
            yield f"{name}.min", np.minimum.outer(values, values).astype(float)
            yield f"{name}.max", np.maximum.outer(values, values).astype(float)

    def _word_similarities(self, events: Sequence[Event]) -> Iterator[Feature]:
        yield "same.lemma", same(event.lemma for event in events)
        yield "same.verb", same(event.verb for event in events)
        trigrams = [Counter(re.findall("(?=(...))", f" {event.lemma}")) for event in events]
        yield "spelling", _cosines(trigrams)
        if self._wordnet:
            words = [
                (e.lemma, "verb" if e.tree.is_verb(e.token) else "noun", e.verb) for e in events
            ]
            yield "wordnet", _cosines([self._senses(*word) for word in words])
            supersenses = (self._wordnet.supersense(e.verb, "verb") or e.verb for e in events)
            yield "same.supersense", same(supersenses)
        if self._vectors is not None:
            spellings = [Counter([e.verb, e.lemma, e.tree.forms[e.token]]) for e in events]
            vectors = unit_rows(self._embed(spellings))
            yield "vectors", np.asarray(vectors @ vectors.T, np.float64)

    def _context_similarities(self, events: Sequence[Event]) -> Iterator[Feature]:
        contexts = [self._contexts(event) for event in events]
        for name in contexts[0]:
            bags = [context[name] for context in contexts]
            yield name, _cosines(bags)
            if self._vectors is not None and name not in ("arcs", "frame"):
                # What all of a topic's sentences share tells none of its events apart.
                vectors = unit_rows(self._embed(bags))
                vectors = unit_rows(vectors - vectors.mean(0) * vectors.any(1, keepdims=True))
                yield f"{name}.vectors", np.asarray(vectors @ vectors.T, np.float64)

    def _contexts(self, event: Event) -> dict[str, Bag]:
        tree, at = event.tree, event.token

        def bag(weights: Iterable[tuple[int, float]]) -> Bag:
            words: dict[str, float] = {}
            for token, weight in weights:
                if token != at:
                    lemma = tree.lemmas[token]
                    words[lemma] = max(words.get(lemma, 0), weight * self._rarity(lemma, "lemma"))
            return words

        def argument(token: int | None) -> Bag:
            below = [] if token is None else list(tree.steps(token, upwards=False))
            return bag((each, 1) for each in below[:_ARGUMENT_WORDS])

        head = tree.heads[at]
        arcs = [(tree.labels[child], tree.lemmas[child]) for child in tree.children(at)]
        arcs.append((f"{tree.labels[at]}_inv", "" if head is None else tree.lemmas[head]))
        return {
            "left": bag((token, 0.8 ** (at - token)) for token in range(at)),
            "right": bag((token, 0.8 ** (token - at)) for token in range(at, len(tree.lemmas))),
            "tree": bag((token, 0.5**steps) for token, steps in tree.steps(at).items()),
            "agent": argument(event.agent),
            "patient": argument(event.patient),
            "arcs": {f"{label} {lemma}": 1 for label, lemma in arcs},
            "frame": {label: 1 for label, _ in arcs},
        }

    def _salience(self, events: Sequence[Event]) -> dict[str, ArrayLike]:
        """Of single mentions: news tells its main event first, high in the tree, and often."""
        verbs = factorize(event.verb for event in events)[1]
        documents = factorize(event.document for event in events)[1]
        sizes = np.bincount(verbs)[verbs]
        places = [(e.document, e.mention.sentence, e.token) for e in events]
        order = sorted(set(places))
        rank = np.log1p([bisect_left(order, p) - bisect_left(order, p[:1]) for p in places])
        return {
            "rank": rank,
            "rank.by_verb": np.bincount(verbs, rank)[verbs] / sizes,
            "verb.per_mention": sizes / len(events),
            "verb.per_document": sizes / (documents.max() + 1),
            "document.mentions": np.bincount(documents)[documents],
            "sentence": [e.mention.sentence for e in events],
            "token": [e.token for e in events],
            "depth": [e.tree.steps(e.token)[e.tree.heads.index(None)] for e in events],
            "nominal": [not e.tree.is_verb(e.token) for e in events],
            "reporting": [e.tree.child(e.token, "ccomp") is not None for e in events],
            "rarity": [self._rarity(e.verb, "lemma") for e in events],
        }

    def _find_rarity(self, word: str, field: str) -> float:
        if not word[:1].isalnum():
            return 0
        share = (self._store.frequency(f"{field}={word}") + 1) / self._store.tokens
        return max(-math.log(share) - _COMMON, 0.01)

    def _find_senses(self, lemma: str, part: str, verb: str) -> Bag:
        """The synsets of a word and of its verb, and those one step away."""
        assert self._wordnet
        bag: dict[str, float] = {}
        for word in dict.fromkeys([(lemma, part), (verb, "verb")]):
            for rank, sense in enumerate(self._wordnet.senses(*word), 1):
                pointers = self._wordnet.synset(sense).pointers
                near = [(p.target, 0.7) for p in pointers if p.symbol in _NEAR_POINTERS]
                for synset, weight in [(sense, 1), *near]:
                    key = "".join(synset)
                    bag[key] = bag.get(key, 0) + weight / math.sqrt(rank)
        return bag

    def _embed(self, bags: Sequence[Bag]) -> NDArray[np.float32]:
        assert self._vectors is not None
        vectorizer = DictVectorizer(sort=False)
        weights, words = vectorizer.fit_transform(bags), vectorizer.feature_names_
        return np.asarray(weights @ unit_vectors(self._vectors, words), np.float32)


def unit_vectors(vectors: Vectors, words: Sequence[str]) -> NDArray[np.float32]:
    """A row for each word, of zeros if it has no vector."""
    found = np.zeros((len(words), vectors.dim), np.float32)
    for i, word in enumerate(words):
        if word and (row := vectors.find(word)) is not None:
            found[i] = vectors.matrix[row]
    return unit_rows(found)


def _cosines(bags: Sequence[Bag]) -> Square:
    if not any(bags):
        return np.zeros((len(bags), len(bags)))
    return np.asarray(cosine_similarity(DictVectorizer().fit_transform(bags)))
