"""All pairs of mentions within topics, with each system's features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike

import numpy as np
from numpy.typing import NDArray

from extvec.coref.context import ContextFeatures, unit_vectors
from extvec.coref.distances import METRICS, Features, Pairs, numbered
from extvec.coref.documents import Document, by_topic
from extvec.coref.events import Topic, parse_topics
from extvec.coref.read import read_mentions
from extvec.coref.structured import SINGLE, StructuredFeatures
from extvec.errors import ExtvecError, warn
from extvec.files import StrPath
from extvec.loading import load_vectors
from extvec.parsing.parser import Parser
from extvec.sdsm.store import PropStore
from extvec.sdsm.wordnet import HOW_TO_INSTALL, WordNet, find_wordnet
from extvec.vectors.vectors import Vectors

SYSTEMS = ("lemma", "dsm", "embeddings", "avc", "mvc", "sdsm", "best-without-sdsm", "best")

Mentions = StrPath | Sequence[Document]
Columns = dict[str, Features]


@dataclass(frozen=True)
class Resources:
    """What the features are computed from, besides the mentions."""

    store: PropStore
    vectors: Vectors | None
    parser: Parser
    wordnet: WordNet | None

    @classmethod
    def open(
        cls,
        store: PropStore | StrPath,
        vectors: Vectors | StrPath | None,
        parser: StrPath,
        wordnet: StrPath | None,
    ) -> "Resources":
        return cls(
            store if isinstance(store, PropStore) else PropStore(store),
            vectors if vectors is None or isinstance(vectors, Vectors) else load_vectors(vectors),
            Parser(parser),
            find_wordnet(wordnet),
        )

    def warn_of_gaps(self) -> None:
        if self.wordnet is None:
            warn(f"nominal events stay nouns, and no supersenses are used; {HOW_TO_INSTALL}")
        elif not self.store.has_supersenses:
            warn("the store was built without WordNet, so no supersense features are used")


def check_system(system: str, has_vectors: bool) -> None:
    if system not in SYSTEMS:
        raise ExtvecError(f"unknown system {system!r}; choose from {', '.join(SYSTEMS)}")
    if system == "embeddings" and not has_vectors:
        raise ExtvecError("the system 'embeddings' needs --vectors")


def read_topics(mentions: Mentions) -> list[list[Document]]:
    return by_topic(read_mentions(mentions) if isinstance(mentions, str | PathLike) else mentions)


def within(size: int) -> Pairs:
    """The pairs of a topic, in the order of SciPy's condensed matrices."""
    return np.stack(np.triu_indices(size, 1), 1)


def gold_labels(topics: list[list[Document]]) -> NDArray[np.bool_]:
    """Whether each pair is in one chain. There must be pairs of both kinds."""
    labels = []
    for documents in topics:
        mentions = [mention for document in documents for mention in document.mentions]
        for mention in mentions:
            if mention.chain is None:
                raise ExtvecError(
                    f"mention {mention.id!r} has no chain; fill the column 'chain', and give a "
                    "mention that corefers with nothing a chain of its own"
                )
        chains = numbered(mention.chain for mention in mentions)[1][within(len(mentions))]
        labels.append(chains[:, 0] == chains[:, 1])
    gold = np.concatenate(labels)
    if gold.all() or not gold.any():
        raise ExtvecError(
            f"{gold.sum():,} of the {len(gold):,} pairs of mentions within a topic are in one "
            "chain; learning needs pairs of both kinds"
        )
    return np.asarray(gold, np.bool_)


class PairTable:
    """Pairs are in the order of topics, then of `within`."""

    def __init__(self, topics: list[list[Document]], resources: Resources) -> None:
        self.topics = parse_topics(topics, resources.parser, resources.wordnet)
        self.sizes = [len(topic.events) for topic in self.topics]
        counts = [size * (size - 1) // 2 for size in self.sizes]
        self.topic_of_pair = np.repeat(np.arange(len(counts)), counts)
        self._vectors = resources.vectors
        supersenses = resources.wordnet is not None and resources.store.has_supersenses
        self._structured = StructuredFeatures(resources.store, resources.wordnet, supersenses)
        self._context = ContextFeatures(resources.store, resources.wordnet, resources.vectors)
        self._compared = [topic for topic in self.topics if len(topic.events) > 1]

    def features(self, system: str) -> tuple[list[str], Features]:
        """The names of the columns, and a row for each pair."""
        if system == "best":
            cosines = {name: v for name, v in self._sdsm.items() if name.endswith("cosine")}
            columns = self._without_sdsm | cosines
        elif system == "best-without-sdsm":
            columns = self._without_sdsm
        else:
            columns = self._sdsm if system == "sdsm" else self._columns(system)
        return list(columns), np.stack(list(columns.values()), 1)

    @cached_property
    def _sdsm(self) -> Columns:
        return self._columns("sdsm")

    @cached_property
    def _without_sdsm(self) -> Columns:
        return self._columns("context")

    def _columns(self, kind: str) -> Columns:
        blocks = [self._block(kind, topic, within(len(topic.events))) for topic in self._compared]
        return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}

    def _block(self, kind: str, topic: Topic, pairs: Pairs) -> Columns:
        if kind == "lemma":
            lemmas = numbered(event.lemma for event in topic.events)[1][pairs]
            return {"same.lemma": (lemmas[:, 0] == lemmas[:, 1]).astype(np.float32)}
        if kind == "context":
            # Rounding keeps the last bits, which differ between CPUs, out of the trees.
            named = self._context.features(topic, pairs)
            return {name: values.round(5).astype(np.float32) for name, values in named}
        if kind == "embeddings":
            return self._embedding_distances(topic, pairs)
        features = self._structured.features(kind, topic.events, pairs)
        return dict(zip(self._structured.names(kind), features.T, strict=True))

    def _embedding_distances(self, topic: Topic, pairs: Pairs) -> Columns:
        from scipy.spatial.distance import pdist

        assert self._vectors is not None
        triples, columns = [self._structured.lemmas(event) for event in topic.events], {}
        for part, words in zip(SINGLE, zip(*triples, strict=True), strict=True):
            rows = unit_vectors(self._vectors, words)
            for metric in METRICS:
                # A word with no vector has no cosine: it is as far as an empty matrix.
                distances = np.nan_to_num(pdist(rows, metric), nan=1).round(5)
                columns[f"{part}.vectors.{metric}"] = distances.astype(np.float32)
        return columns
