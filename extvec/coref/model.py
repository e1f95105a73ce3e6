"""A coreference classifier to train, save and apply to new mentions."""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from extvec.coref.documents import Coreference
from extvec.coref.forest import NODE, Forest
from extvec.coref.learning import Classifier, Scores, check_seed, fit
from extvec.coref.pairs import LEMMA_TREES, SYSTEMS, PairTable, Resources, check_system, gold_labels
from extvec.coref.read import Mentions, checked_documents
from extvec.coref.topics import by_topic
from extvec.corpus.options import TreeOptions
from extvec.errors import ExtvecError, warn
from extvec.parsing import DEFAULT_PARSER
from extvec.sdsm.store import PropStore
from extvec.sdsm.wordnet import HOW_TO_INSTALL
from extvec.storage.folders import damaged, map_array, read_manifest, verify_folder, write_folder
from extvec.storage.reading import StrPath
from extvec.vectors.vectors import Vectors


@dataclass(frozen=True, eq=False, repr=False)
class CorefModel:
    """From `train_coref` or `load_coref`."""

    _classifier: Classifier
    _features: list[str]
    _trained_with: dict[str, Any]
    _trees: TreeOptions = LEMMA_TREES  # by which the mentions' trees are collapsed

    def predict(
        self,
        mentions: Mentions,
        store: PropStore | StrPath,
        *,
        vectors: Vectors | StrPath | None = None,
        parser: StrPath = DEFAULT_PARSER,
        wordnet: StrPath | None = None,
        find_topics: bool = False,
    ) -> Coreference:
        """Give it the store, vectors and parser that it was trained with. `find_topics`
        clusters the documents by their text, and disregards their own topics."""
        topics = by_topic(checked_documents(mentions), find_topics)
        if not self._trained_with.get("vectors"):
            vectors = None
        elif vectors is None:
            raise ExtvecError("the model was trained with --vectors, so it needs them")
        resources = self._matching(Resources(store, vectors, parser, wordnet))
        table = PairTable(topics, resources, self._trees)
        scores, threshold = self._scores(table), self._classifier.threshold
        ids = (pair for topic in table.ids for pair in combinations(topic, 2))
        pairs = [(*pair, score) for pair, score in zip(ids, scores.tolist(), strict=True)]
        found = [[document.name for document in topic] for topic in topics if find_topics]
        return Coreference(pairs, table.chains(scores, threshold), threshold, found)

    def _matching(self, resources: Resources) -> Resources:
        if not self._trained_with.get("wordnet"):
            resources.wordnet = None
        elif resources.wordnet is None:
            raise ExtvecError(f"the model was trained with WordNet; {HOW_TO_INSTALL}")
        for name, now in _describe(resources).items():
            if now != (then := self._trained_with.get(name)):
                warn(f"the model was trained with the {name} ({then}), not this one ({now})")
        return resources

    def _scores(self, table: PairTable) -> Scores:
        names, features = table.features(self._classifier.system)
        if missing := [name for name in self._features if name not in names]:
            raise ExtvecError(
                f"the model needs the feature {missing[0]}: was this store built without WordNet?"
            )
        features = features.take([names.index(name) for name in self._features], axis=1)
        return self._classifier.scores(features, table.topic_of_pair)

    def save(self, folder: StrPath) -> None:
        forest = self._classifier.forest
        fields = {
            "system": self._classifier.system,
            "threshold": self._classifier.threshold,
            "trained_with": self._trained_with,
            "trees": self._trees.to_stored(),
            "features": self._features,
            "roots": forest.roots,
        }
        with write_folder(folder, "coref", fields) as temporary:
            np.save(temporary / "nodes.npy", forest.nodes)


def _describe(resources: Resources) -> dict[str, Any]:
    store, vectors = resources.store, resources.vectors
    return {
        "store": f"{store.tokens} tokens in {store.sentences} sentences",
        "vectors": None if vectors is None else f"{len(vectors)} keys, {vectors.dim} dimensions",
        "parser": resources.parser.name,
        "wordnet": resources.wordnet is not None,
    }


def train_coref(
    mentions: Mentions,
    store: PropStore | StrPath,
    *,
    vectors: Vectors | StrPath | None = None,
    parser: StrPath = DEFAULT_PARSER,
    wordnet: StrPath | None = None,
    system: str = "best",
    seed: int = 0,
    find_topics: bool = False,
) -> CorefModel:
    """Fit a system on all pairs of mentions that share a topic. Each mention needs a chain.
    `find_topics` makes a model for `predict(find_topics=True)`."""
    check_system(system, vectors is not None)
    check_seed(seed)
    topics = by_topic(checked_documents(mentions), find_topics)
    labels = gold_labels(topics)
    uses_vectors = system == "embeddings" or system.startswith("best")
    resources = Resources(store, vectors if uses_vectors else None, parser, wordnet)
    resources.warn_without_wordnet()
    examples = PairTable(topics, resources).examples(system, labels, find_topics)
    return CorefModel(fit(examples, seed, "topics"), examples.names, _describe(resources))


def load_coref(folder: StrPath) -> CorefModel:
    """Open a model that `CorefModel.save` or `extvec coref train` wrote."""
    folder = Path(folder)
    manifest = read_manifest(
        folder,
        "coref",
        system=str,
        threshold=float,
        trained_with=dict,
        trees=dict,
        features=list,
        roots=list,
    )
    verify_folder(folder)
    forest = Forest(np.array(map_array(folder / "nodes.npy", NODE, (None,))), manifest["roots"])
    if manifest["system"] not in SYSTEMS or not forest.is_sound(len(manifest["features"])):
        raise damaged(folder, "its trees are not those of a known system")
    check_system(manifest["system"], bool(manifest["trained_with"].get("vectors")))
    trees = TreeOptions.from_stored(manifest["trees"])
    classifier = Classifier(manifest["system"], forest, manifest["threshold"])
    return CorefModel(classifier, manifest["features"], manifest["trained_with"], trees)
