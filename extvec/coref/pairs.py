"""All pairs of mentions within topics, with each system's features."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist, squareform

from extvec.coref.context import ContextFeatures, unit_vectors
from extvec.coref.documents import Document, gold_chains, group
from extvec.coref.events import Feature, Topic, parse_topics, same
from extvec.coref.folds import pair_groups
from extvec.coref.forest import Features, Labels
from extvec.coref.learning import Examples, Scores, cluster
from extvec.coref.metrics import chain_scores
from extvec.coref.structured import METRICS, StructuredFeatures
from extvec.corpus.options import TreeOptions
from extvec.errors import ExtvecError, warn
from extvec.models.loading import Source, load
from extvec.parsing.parser import Parser
from extvec.sdsm.store import PropStore
from extvec.sdsm.wordnet import HOW_TO_INSTALL, find_wordnet
from extvec.storage.reading import StrPath

SYSTEMS = ("lemma", "dsm", "embeddings", "avc", "mvc", "sdsm", "best-without-sdsm", "best")
LEMMA_TREES = TreeOptions(column="lemma")

Store = PropStore | StrPath


class Resources:
    """What the features are computed from, besides the mentions."""

    def __init__(
        self, store: Store, vectors: Source | None, parser: StrPath, wordnet: StrPath | None
    ) -> None:
        self.store = store if isinstance(store, PropStore) else PropStore(store)
        self.model = None if vectors is None else load(vectors)
        self.vectors = None if self.model is None else self.model.words
        self.parser, self.wordnet = Parser(parser), find_wordnet(wordnet)

    def for_training(self) -> "Resources":
        """These resources, after a warning of the features that they cannot give."""
        if self.wordnet is None:
            warn(f"nominal events stay nouns, and no supersenses are used; {HOW_TO_INSTALL}")
        elif not self.store.has_supersenses:
            warn("the store was built without WordNet, so no supersense features are used")
        return self


def check_system(system: str, has_vectors: bool) -> None:
    if system not in SYSTEMS:
        raise ExtvecError(f"unknown system {system!r}; choose from {', '.join(SYSTEMS)}")
    if system == "embeddings" and not has_vectors:
        raise ExtvecError("the system 'embeddings' needs --vectors")


def gold_labels(topics: list[list[Document]]) -> Labels:
    """Whether each pair is in one chain. There must be pairs of both kinds."""
    squares = (same(gold_chains(topic).values()) > 0 for topic in topics)
    gold: Labels = np.concatenate([squareform(square, checks=False) for square in squares])
    if gold.all() or not gold.any():
        raise ExtvecError(
            f"{gold.sum():,} of the {len(gold):,} pairs of mentions within a topic are in one "
            "chain; learning needs pairs of both kinds"
        )
    return gold


class PairTable:
    """Pairs are in the order of topics, and within one in that of SciPy's condensed matrices."""

    def __init__(
        self, topics: list[list[Document]], resources: Resources, trees: TreeOptions = LEMMA_TREES
    ) -> None:
        self.topics = parse_topics(topics, resources.parser, resources.wordnet, trees)
        self.ids = [[event.mention.id for event in topic.events] for topic in self.topics]
        counts = [len(ids) * (len(ids) - 1) // 2 for ids in self.ids]
        self.topic_of_pair = np.repeat(np.arange(len(counts)), counts)
        self._vectors = resources.vectors
        self._structured = StructuredFeatures(resources.store, resources.wordnet)
        self._context = ContextFeatures(resources.store, resources.wordnet, resources.vectors)

    def features(self, system: str) -> tuple[list[str], Features]:
        """The names of the columns, and a row for each pair."""
        blocks = []
        for topic in self.topics:
            columns = {
                name: squareform(square.astype(np.float32), checks=False)
                for name, square in self._squares(system, topic)
            }
            blocks.append(np.stack(list(columns.values()), 1))
        return list(columns), np.concatenate(blocks)

    def examples(self, system: str, labels: Labels, for_chains: bool = False) -> Examples:
        if for_chains and system == "best":
            system = "best-without-sdsm"  # which makes better chains of ECB+'s development topics
        names, features = self.features(system)
        groups = pair_groups([topic.documents for topic in self.topics])
        return Examples(system, names, features, labels, self.topic_of_pair, groups, for_chains)

    def chains(self, scores: Scores, threshold: float) -> list[list[str]]:
        """The mentions' ids in chains, from the scores of all pairs."""
        parts = np.split(scores, np.searchsorted(self.topic_of_pair, range(1, len(self.topics))))
        topics = zip(self.ids, parts, strict=True)
        return [chain for ids, part in topics for chain in group(ids, cluster(part, threshold))]

    def chain_scores(self, scores: Scores, threshold: float) -> dict[str, float]:
        key = gold_chains(document for topic in self.topics for document in topic.documents)
        return chain_scores(key, self.chains(scores, threshold))

    def _squares(self, system: str, topic: Topic) -> Iterator[Feature]:
        if system == "lemma":
            yield "same.lemma", same(event.lemma for event in topic.events)
        elif system == "embeddings":
            assert self._vectors is not None
            lemmas = [self._structured.lemmas(event) for event in topic.events]
            for role in "EAP":
                rows = unit_vectors(self._vectors, [each[role] for each in lemmas])
                for metric in METRICS:
                    # A word with no vector has no cosine: it is as far as an empty matrix.
                    distances = np.nan_to_num(cdist(rows, rows, metric), nan=1)
                    yield f"{role}.vectors.{metric}", distances.round(5)
        elif system.startswith("best"):
            # Rounding keeps the last bits, which differ between CPUs, out of the trees.
            yield from ((name, square.round(5)) for name, square in self._context.features(topic))
            if system == "best":
                yield from self._structured.features("sdsm", topic.events, ["cosine"])
        else:
            yield from self._structured.features(system, topic.events)
