"""Fitting a system on some pairs, and scoring others."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import cophenet, fcluster, linkage

from extvec.coref.forest import Features, Forest, Labels, boosted_trees, pruned_tree, stump
from extvec.errors import ExtvecError

_INNER_FOLDS = 3
_INNER_PAIRS = 50_000  # enough to train on, where only a threshold is wanted

Scores = NDArray[np.float64]
Topics = NDArray[np.int64]  # of each pair, ascending


@dataclass(frozen=True)
class Classifier:
    system: str
    forest: Forest
    threshold: float  # a pair corefers if its score is higher

    def scores(self, features: Features, topics: Topics, wanted: Labels) -> Scores:
        """The scores of the `wanted` pairs."""
        if not self.system.startswith("best"):
            return self.forest.probabilities(features[wanted])
        # Coreference is transitive, so a pair's score is averaged with the similarity at which
        # average-link clustering joins its two mentions. That takes all of a topic's pairs.
        needed = np.isin(topics, np.unique(topics[wanted]))
        alone = self.forest.probabilities(features[needed])
        parts = np.split(alone, np.flatnonzero(np.diff(topics[needed])) + 1)
        joined = np.concatenate([1 - cophenet(linkage(1 - part, "average")) for part in parts])
        return np.asarray((alone + joined)[wanted[needed]] / 2)

    def chains(self, scores: Scores) -> NDArray[np.int32]:
        """The chain of each mention of one topic, from the scores of all its pairs."""
        if not len(scores):
            return np.ones(1, np.int32)
        limit = np.nextafter(1 - self.threshold, -1)
        return np.asarray(fcluster(linkage(1 - scores, "average"), limit, "distance"))


def held_out(topics: Topics, among: Labels, split: str, folds: int, seed: int) -> Iterator[Labels]:
    """Divide the pairs `among` into up to `folds` sets: by whole topics, or pair by pair."""
    units = topics if split == "topics" else np.arange(len(topics))
    shuffled = np.random.default_rng(seed).permutation(np.unique(units[among]))
    for fold in range(min(folds, len(shuffled))):
        yield among & np.isin(units, shuffled[fold::folds])


def fit(
    system: str,
    features: Features,
    labels: Labels,
    topics: Topics,
    training: Labels,
    split: str,
    seed: int,
) -> Classifier:
    """No label outside `training` is read. `split` says how to make inner folds."""
    if system == "lemma":
        return Classifier(system, stump(), 0.5)
    if not system.startswith("best") or len(np.unique(labels[training])) < 2:
        return Classifier(system, pruned_tree(features[training], labels[training], seed), 0.5)
    if len(np.unique(topics[training])) < _INNER_FOLDS:
        split = "pairs"
    scores = np.zeros(len(labels))
    for inner in held_out(topics, training, split, _INNER_FOLDS, seed):
        rest = np.flatnonzero(training & ~inner)
        rest = np.sort(np.random.default_rng(seed).permutation(rest)[:_INNER_PAIRS])
        if len(np.unique(labels[rest])) == 2:
            trial = Classifier(system, boosted_trees(features[rest], labels[rest], seed), 0.5)
            scores[inner] = trial.scores(features, topics, inner)
    threshold = best_threshold(scores[training], labels[training])
    return Classifier(system, boosted_trees(features[training], labels[training], seed), threshold)


def best_threshold(scores: Scores, labels: Labels) -> float:
    """The cut, between two scores, with the highest F1."""
    order = np.argsort(-scores)
    ranked = scores[order]
    cuts = np.flatnonzero(ranked[:-1] > ranked[1:])
    if not len(cuts):
        return 0.5
    best = cuts[np.argmax(np.cumsum(labels[order])[cuts] / (cuts + 1 + labels.sum()))]
    return float(ranked[best : best + 2].mean())


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise ExtvecError(f"--seed must be from 0 to {2**32 - 1}, not {seed}")
