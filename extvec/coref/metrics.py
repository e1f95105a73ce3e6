"""Scores of pairs, and the CoNLL-2012 scores of chains."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array, hstack, identity
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from extvec.coref.events import factorize


def pairwise_scores(verdicts: NDArray[np.bool_], labels: NDArray[np.bool_]) -> dict[str, float]:
    scores = precision_recall_fscore_support(labels, verdicts, average="binary", zero_division=0)
    return {
        **dict(zip(("precision", "recall", "f1"), map(float, scores[:3]), strict=True)),
        "accuracy": float(accuracy_score(labels, verdicts)),
        "positives": int(labels.sum()),
        "negatives": int((~labels).sum()),
    }


def chain_scores(key: Mapping[str, Hashable], chains: Sequence[Sequence[str]]) -> dict[str, float]:
    """F1 in percent of chains of ids, against each id's true chain. Singletons count."""
    true = factorize(key[mention] for chain in chains for mention in chain)[1]
    predicted = factorize(number for number, chain in enumerate(chains) for _ in chain)[1]
    mentions, sizes = len(true), (np.bincount(true), np.bincount(predicted))
    overlaps = coo_array((np.ones(mentions), (true, predicted)))
    overlaps.sum_duplicates()
    shared, of_true, of_predicted = overlaps.data, sizes[0][overlaps.row], sizes[1][overlaps.col]
    total = len(sizes[0]) + len(sizes[1])

    # MUC counts links: n mentions in one chain have n - 1.
    muc = 2 * (mentions - len(shared)) / max(2 * mentions - total, 1)
    # B-cubed averages, over mentions, the share of the one chain that is in the other.
    recall, precision = ((shared**2 / size).sum() / mentions for size in (of_true, of_predicted))
    b3 = 2 * precision * recall / (precision + recall)
    # CEAF-e matches chains one to one, for the highest sum of their Dice coefficients.
    overlaps.data = 2 * shared / (of_true + of_predicted)
    ceafe = 2 * _best_matching(overlaps) / total
    scores = {"muc": muc, "b3": b3, "ceafe": ceafe, "conll": (muc + b3 + ceafe) / 3}
    return {name: 100 * float(score) for name, score in scores.items()}


def _best_matching(weights: coo_array) -> float:
    # SciPy matches every row, so each gets a spare column. As 0 is no edge, all weights gain 1.
    rows = weights.shape[0]
    graph = csr_array(hstack([weights + (weights > 0), identity(rows)]))
    return float(graph[min_weight_full_bipartite_matching(graph, maximize=True)].sum() - rows)
