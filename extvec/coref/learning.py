"""Fitting a system on some pairs, and scoring others."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import cophenet, fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.metrics import precision_recall_curve

from extvec.coref.folds import Groups, held_out
from extvec.coref.forest import Features, Forest, Labels, boosted_trees, pruned_tree, stump
from extvec.errors import ExtvecError

_INNER_FOLDS = 3
_NOT_SIMILARITY = re.compile(r"^share\.|^same\.(document|sentence)|\.(min|max)$")

Scores = NDArray[np.float64]
Topics = NDArray[np.int64]  # of each pair, ascending


@dataclass(frozen=True)
class Examples:
    """One system's features of labelled pairs."""

    system: str
    names: list[str]
    features: Features
    labels: Labels
    topics: Topics
    groups: dict[str, Groups]  # for each split
    for_chains: bool = False  # weight and constrain `best` for CoNLL F1


@dataclass(frozen=True)
class Classifier:
    system: str
    forest: Forest
    threshold: float = 0.5  # a pair corefers if its score is higher

    def scores(self, features: Features, topics: Topics, wanted: Labels | None = None) -> Scores:
        """The scores of the `wanted` pairs, or of all."""
        wanted = np.ones(len(topics), bool) if wanted is None else wanted
        if not self.system.startswith("best") or not wanted.any():
            return self.forest.probabilities(features[wanted])
        # Coreference is transitive, so a pair's score is averaged with the similarity at which
        # average-link clustering joins its two mentions. That takes all of a topic's pairs.
        needed = np.isin(topics, np.unique(topics[wanted]))
        alone = self.forest.probabilities(features[needed])
        parts = _split(alone, topics[needed])
        joined = np.concatenate([1 - cophenet(linkage(1 - part, "average")) for part in parts])
        return np.asarray((alone + joined)[wanted[needed]] / 2)


def cluster(scores: Scores, threshold: float) -> list[int]:
    """The chain of each mention of one topic, from the scores of all its pairs."""
    if not len(scores):
        return [1]
    limit = np.nextafter(1 - threshold, -1)
    return list(fcluster(linkage(1 - scores, "average"), limit, "distance"))


def fit(
    examples: Examples, seed: int, split: str | None, training: Labels | None = None
) -> Classifier:
    """Learn from the `training` pairs, or from all. Unless `split` is None, it makes the inner
    folds that give `best` its threshold."""
    system, features, labels = examples.system, examples.features, examples.labels
    training = np.ones_like(labels) if training is None else training
    if system == "lemma":
        return Classifier(system, stump())
    if not system.startswith("best") or len(np.unique(labels[training])) < 2:
        return Classifier(system, pruned_tree(features[training], labels[training], seed))
    weights, monotonic = np.ones(len(labels)), None
    if examples.for_chains:
        weights = chain_weights(labels & training, examples.topics)
        # That more similar mentions never score lower carries over to new topics.
        monotonic = [0 if _NOT_SIMILARITY.search(name) else 1 for name in examples.names]

    def boosted(rows: Labels) -> Classifier:
        forest = boosted_trees(features[rows], labels[rows], seed, weights[rows], monotonic)
        return Classifier(system, forest)

    if split is None:
        return boosted(training)
    if split == "topics" and len(np.unique(examples.groups[split][training])) < 2:
        split = "documents"
    scores, scored = np.zeros(len(labels)), np.zeros_like(labels)
    for rest, test in held_out(examples.groups[split], training, _INNER_FOLDS, seed):
        if len(np.unique(labels[rest])) == 2:
            scores[test], scored[test] = boosted(rest).scores(features, examples.topics, test), True
    threshold = best_threshold(scores[scored], labels[scored], weights[scored])
    return replace(boosted(training), threshold=threshold)


def chain_weights(labels: Labels, topics: Topics) -> Scores:
    """Long chains have most of the pairs, but count for far less in CoNLL F1. So a pair weighs
    (m n)^-1/4, where m and n are the lengths of its mentions' chains."""
    lengths = (squareform(part).sum(1) + 1 for part in _split(labels, topics))
    return np.concatenate([squareform(np.outer(n, n) ** -0.25, checks=False) for n in lengths])


def _split(values: NDArray[Any], topics: Topics) -> list[NDArray[Any]]:
    return np.split(values, np.flatnonzero(np.diff(topics)) + 1)


def best_threshold(scores: Scores, labels: Labels, weights: Scores) -> float:
    """The cut, between two scores, with the highest F1."""
    if not labels.any() or not np.ptp(scores):
        return 0.5
    precision, recall, cuts = precision_recall_curve(labels, scores, sample_weight=weights)
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-12)
    best = np.argmax(f1[1:-1])  # the two ends accept every pair and none
    return float(cuts[best : best + 2].mean())


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise ExtvecError(f"--seed must be from 0 to {2**32 - 1}, not {seed}")
