"""A coreference classifier to train, save and apply to new mentions."""

import zlib
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from extvec.coref.documents import Coreference
from extvec.coref.forest import NODE, Forest
from extvec.coref.learning import Classifier, Scores, check_seed, fit
from extvec.coref.pairs import SYSTEMS, PairTable, Resources, check_system, gold_labels
from extvec.coref.read import Mentions, read_topics
from extvec.errors import ExtvecError, warn
from extvec.files import StrPath, atomic_folder
from extvec.parsing import DEFAULT_PARSER
from extvec.sdsm.store import PropStore
from extvec.sdsm.wordnet import HOW_TO_INSTALL
from extvec.stored import Format, damaged, map_array
from extvec.vectors.vectors import Vectors

COREF_FORMAT = Format("coref", 1)


@dataclass(frozen=True, eq=False, repr=False)
class CorefModel:
    """From `train_coref` or `load_coref`."""

    _classifier: Classifier
    _features: list[str]
    _trained_with: dict[str, Any]

    def predict(
        self,
        mentions: Mentions,
        store: PropStore | StrPath,
        *,
        vectors: Vectors | StrPath | None = None,
        parser: StrPath = DEFAULT_PARSER,
        wordnet: StrPath | None = None,
    ) -> Coreference:
        """Give it the store, vectors and parser that it was trained with."""
        topics = read_topics(mentions)
        if not self._trained_with.get("vectors"):
            vectors = None
        elif vectors is None:
            raise ExtvecError("the model was trained with --vectors, so it needs them")
        table = PairTable(topics, self._matching(Resources(store, vectors, parser, wordnet)))
        scores = self._scores(table)
        result = Coreference([], [], self._classifier.threshold)
        ends = np.searchsorted(table.topic_of_pair, np.arange(1, len(topics)))
        for topic, part in zip(table.topics, np.split(scores, ends), strict=True):
            ids = [event.mention.id for event in topic.events]
            scored = zip(combinations(ids, 2), part.tolist(), strict=True)
            result.pairs.extend((*pair, score) for pair, score in scored)
            chains: dict[int, list[str]] = {}
            for mention, chain in zip(ids, self._classifier.chains(part).tolist(), strict=True):
                chains.setdefault(chain, []).append(mention)
            result.chains.extend(chains.values())
        return result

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
        topics = table.topic_of_pair
        if not len(topics):
            return np.empty(0)
        names, features = table.features(self._classifier.system)
        if missing := [name for name in self._features if name not in names]:
            raise ExtvecError(
                f"the model needs the feature {missing[0]}: was this store built without WordNet?"
            )
        features = features.take([names.index(name) for name in self._features], axis=1)
        return self._classifier.scores(features, topics, np.ones(len(topics), bool))

    def save(self, folder: StrPath) -> None:
        forest = self._classifier.forest
        fields = {
            "system": self._classifier.system,
            "threshold": self._classifier.threshold,
            "trained_with": self._trained_with,
            "crc32": zlib.crc32(forest.nodes.tobytes()),
            "features": self._features,
            "roots": forest.roots,
        }
        with atomic_folder(folder, COREF_FORMAT.manifest) as temporary:
            np.save(temporary / "nodes.npy", forest.nodes)
            COREF_FORMAT.write_manifest(temporary, fields)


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
) -> CorefModel:
    """Fit a system on all pairs of mentions that share a topic. Each mention needs a chain."""
    check_system(system, vectors is not None)
    check_seed(seed)
    topics = read_topics(mentions)
    labels = gold_labels(topics)
    uses_vectors = system == "embeddings" or system.startswith("best")
    resources = Resources(store, vectors if uses_vectors else None, parser, wordnet)
    resources.warn_without_wordnet()
    table = PairTable(topics, resources)
    names, features = table.features(system)
    everything = np.ones(len(labels), bool)
    classifier = fit(system, features, labels, table.topic_of_pair, everything, "topics", seed)
    return CorefModel(classifier, names, _describe(resources))


def load_coref(folder: StrPath) -> CorefModel:
    """Open a model that `CorefModel.save` or `extvec coref train` wrote."""
    folder = Path(folder)
    manifest = COREF_FORMAT.read_manifest(
        folder, system=str, threshold=float, trained_with=dict, crc32=int, features=list, roots=list
    )
    forest = Forest(np.array(map_array(folder / "nodes.npy", NODE, (None,))), manifest["roots"])
    if zlib.crc32(forest.nodes.tobytes()) != manifest["crc32"]:
        raise damaged(folder / "nodes.npy", "its checksum is wrong")
    if manifest["system"] not in SYSTEMS or not forest.is_sound(len(manifest["features"])):
        raise damaged(folder, "its trees are not those of a known system")
    check_system(manifest["system"], bool(manifest["trained_with"].get("vectors")))
    classifier = Classifier(manifest["system"], forest, manifest["threshold"])
    return CorefModel(classifier, manifest["features"], manifest["trained_with"])
