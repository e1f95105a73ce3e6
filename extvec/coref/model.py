"""A coreference classifier to train, save and apply to new mentions."""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from extvec.coref import pairs
from extvec.coref.documents import Coreference
from extvec.coref.forest import NODE, Forest
from extvec.coref.learning import Classifier, check_seed, fit
from extvec.coref.pairs import PairTable, Resources, Store, check_system
from extvec.coref.read import Mentions, checked_documents
from extvec.coref.topics import by_topic
from extvec.corpus.options import TreeOptions
from extvec.errors import ExtvecError
from extvec.models.loading import Source
from extvec.parsing import DEFAULT_PARSER
from extvec.sdsm.wordnet import HOW_TO_INSTALL
from extvec.storage.folders import damaged, map_array, read_manifest, verify_folder, write_folder
from extvec.storage.guard import guarded
from extvec.storage.reading import StrPath
from extvec.vectors.search import unit_rows

# Cosines tell vectors of one size apart and, unlike a checksum, survive an export as text.
_SAMPLED_COSINES = 20
_COSINE_TOLERANCE = 0.005


@dataclass(frozen=True, eq=False, repr=False)
class CorefModel:
    """A classifier of pairs of event mentions, from `train_coref` or `load_coref`.

    Examples
    --------
    >>> events = extvec.train_coref("ECB", store, system="lemma")
    """

    _classifier: Classifier
    _features: list[str]
    _trained_with: dict[str, Any]
    _cosines: list[float]  # of the first vectors that it was trained with, if known
    _trees: TreeOptions = pairs.LEMMA_TREES  # by which the mentions' trees are collapsed

    def predict(
        self,
        mentions: Mentions,
        store: Store,
        *,
        vectors: Source | None = None,
        parser: StrPath = DEFAULT_PARSER,
        wordnet: StrPath | None = None,
        find_topics: bool = False,
        allow_mismatch: bool = False,
    ) -> Coreference:
        """Score each pair of `mentions` within a topic, and group them into chains.

        `store`, `vectors`, `parser`, `wordnet` and `find_topics` are as for `train_coref`. The
        first three must be those that the model was trained with, unless `allow_mismatch`.

        Examples
        --------
        >>> chains = extvec.train_coref("ECB", store, system="lemma").predict("ECB", store).chains
        """
        topics = by_topic(checked_documents(mentions), find_topics)
        if not self._trained_with.get("vectors"):
            vectors = None
        elif vectors is None:
            raise ExtvecError("the model was trained with --vectors, so it needs them")
        resources = Resources(store, vectors, parser, wordnet)
        if not self._trained_with.get("wordnet"):
            resources.wordnet = None
        elif resources.wordnet is None:
            raise ExtvecError(f"the model was trained with WordNet; {HOW_TO_INSTALL}")
        if not allow_mismatch and (other := self._mismatch(resources)):
            raise ExtvecError(
                f"the model was trained with {other}, so its scores would not hold; give the same "
                "as in training, train it again, or use --allow-mismatch"
            )
        table, threshold = PairTable(topics, resources, self._trees), self._classifier.threshold
        names, features = table.features(self._classifier.system)
        if missing := [name for name in self._features if name not in names]:
            raise ExtvecError(
                f"the model needs the feature {missing[0]}: was this store built without WordNet?"
            )
        features = features.take([names.index(name) for name in self._features], axis=1)
        scores = self._classifier.scores(features, table.topic_of_pair)
        ids = (pair for topic in table.ids for pair in combinations(topic, 2))
        scored = [(*pair, score) for pair, score in zip(ids, scores.tolist(), strict=True)]
        found = [[document.name for document in topic] for topic in topics if find_topics]
        return Coreference(scored, table.chains(scores, threshold), threshold, found)

    def _mismatch(self, resources: Resources) -> str | None:
        # Earlier releases counted a vector file's contexts among its keys.
        now, with_contexts = _describe(resources), _describe(resources, count_contexts=True)
        for name in ["parser"] if self._classifier.system == "lemma" else now:
            if (then := self._trained_with.get(name)) not in (now[name], with_contexts[name]):
                return f"the {name} ({then}), not this one ({now[name]})"
        cosines = zip(self._cosines, _sample_cosines(resources), strict=False)
        if any(abs(then - now) > _COSINE_TOLERANCE for then, now in cosines):
            return "other vectors of the same size"
        return None

    def save(self, folder: StrPath, *, overwrite: bool = False) -> None:
        """Write the model to `folder`. `overwrite` also replaces what is not such a model.

        Examples
        --------
        >>> extvec.train_coref("ECB", store, system="lemma").save("events.coref")
        """
        forest = self._classifier.forest
        fields = {
            "system": self._classifier.system,
            "threshold": self._classifier.threshold,
            "trained_with": self._trained_with,
            "cosines": self._cosines,
            "trees": self._trees.to_stored(),
            "features": self._features,
            "roots": forest.roots,
        }
        with guarded(overwrite), write_folder(folder, "coref", fields) as temporary:
            np.save(temporary / "nodes.npy", forest.nodes)


def _describe(resources: Resources, count_contexts: bool = False) -> dict[str, Any]:
    store, model, vectors = resources.store, resources.model, None
    if model is not None:
        keys = len(model.words) + count_contexts * len(model.context_keys)
        vectors = f"{keys} keys, {model.words.dim} dimensions"
    return {
        "store": f"{store.tokens} tokens in {store.sentences} sentences",
        "vectors": vectors,
        "parser": resources.parser.name,
        "wordnet": resources.wordnet is not None,
    }


def _sample_cosines(resources: Resources) -> list[float]:
    if resources.vectors is None:
        return []
    rows = unit_rows(resources.vectors.matrix[: _SAMPLED_COSINES + 1])
    return [round(float(cosine), 4) for cosine in (rows[:-1] * rows[1:]).sum(1)]


def train_coref(
    mentions: Mentions,
    store: Store,
    *,
    vectors: Source | None = None,
    parser: StrPath = DEFAULT_PARSER,
    wordnet: StrPath | None = None,
    system: str = "best",
    seed: int = 0,
    find_topics: bool = False,
) -> CorefModel:
    """Fit a `system` (see docs/coreference.md) on all pairs of mentions that share a topic.

    Parameters
    ----------
    mentions
        Documents, or a path for `read_mentions`. Each mention needs a chain.
    store, vectors, parser, wordnet
        A PropStore or its folder; vectors or their path; a spaCy pipeline; WordNet's folder.
    seed
        Decides the folds and the trees.
    find_topics
        Cluster the documents by their text, and disregard their own topics.

    Examples
    --------
    >>> events = extvec.train_coref("ECB", store, vectors=vectors)
    """
    check_system(system, vectors is not None)
    check_seed(seed)
    topics = by_topic(checked_documents(mentions), find_topics)
    labels = pairs.gold_labels(topics)
    uses_vectors = system == "embeddings" or system.startswith("best")
    resources = Resources(store, vectors if uses_vectors else None, parser, wordnet)
    examples = PairTable(topics, resources.for_training()).examples(system, labels, find_topics)
    classifier = fit(examples, seed, "topics")
    return CorefModel(classifier, examples.names, _describe(resources), _sample_cosines(resources))


def load_coref(folder: StrPath) -> CorefModel:
    """Open the `folder` that `CorefModel.save` or `extvec coref train` wrote.

    Examples
    --------
    >>> extvec.train_coref("ECB", store, system="lemma").save("events.coref")
    >>> events = extvec.load_coref("events.coref")
    """
    folder = Path(folder)
    fields = {"system": str, "threshold": float, "trained_with": dict, "trees": dict}
    manifest = read_manifest(folder, "coref", features=list, roots=list, **fields)
    verify_folder(folder)
    forest = Forest(np.array(map_array(folder / "nodes.npy", NODE, (None,))), manifest["roots"])
    if manifest["system"] not in pairs.SYSTEMS or not forest.is_sound(len(manifest["features"])):
        raise damaged(folder, "its trees are not those of a known system")
    check_system(manifest["system"], bool(manifest["trained_with"].get("vectors")))
    trees = TreeOptions.from_stored(manifest["trees"])
    classifier = Classifier(manifest["system"], forest, manifest["threshold"])
    cosines = manifest.get("cosines", [])
    return CorefModel(classifier, manifest["features"], manifest["trained_with"], cosines, trees)
