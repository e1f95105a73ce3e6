"""Decision trees as plain arrays, which can be saved without pickle. scikit-learn grows them."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import sklearn
from numpy.typing import NDArray
from scipy.special import betaincinv, expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.tree import DecisionTreeClassifier

from extvec.coref.events import factorize
from extvec.errors import ExtvecError

# A row goes left if its feature is at most the threshold. A node's children come after it, and a
# leaf has the feature -1. Leaves hold log-odds, which the trees add up.
NODE = np.dtype(
    [("feature", "<i4"), ("left", "<i4"), ("right", "<i4"), ("threshold", "<f8"), ("value", "<f8")]
)
_PRUNING_CONFIDENCE = 0.25  # J48's default

Features = NDArray[np.float32]  # a row for each pair
Labels = NDArray[np.bool_]


@dataclass(frozen=True)
class Forest:
    nodes: NDArray[Any]
    roots: list[int]

    def probabilities(self, features: Features) -> NDArray[np.float64]:
        total, nodes = np.zeros(len(features)), self.nodes.tolist()
        pending = [(root, np.arange(len(features))) for root in self.roots]
        columns = np.ascontiguousarray(features.T)
        while pending:
            node, rows = pending.pop()
            feature, left, right, threshold, value = nodes[node]
            if feature < 0:
                total[rows] += value
            elif len(rows):
                goes_left = columns[feature][rows].astype(float) <= threshold
                pending += (left, rows[goes_left]), (right, rows[~goes_left])
        return np.asarray(expit(total))

    def is_sound(self, feature_count: int) -> bool:
        """Whether every path stays in range and ends."""
        size, inner = len(self.nodes), np.flatnonzero(self.nodes["feature"] >= 0)
        children = np.stack([self.nodes["left"][inner], self.nodes["right"][inner]])
        return bool(
            all(isinstance(root, int) and 0 <= root < size for root in self.roots)
            and ((inner < children) & (children < size)).all()
            and (self.nodes["feature"] < feature_count).all()
            and np.isfinite(self.nodes["value"]).all()
        )


def _nodes(*columns: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.rec.fromarrays(list(columns), dtype=NODE))


def stump() -> Forest:
    """Says yes if the first feature is 1."""
    return Forest(np.array([(0, 1, 2, 0.5, 0), (-1, 0, 0, 0, -40), (-1, 0, 0, 0, 40)], NODE), [0])


def pruned_tree(features: Features, labels: Labels, seed: int) -> Forest:
    """As near to J48 as scikit-learn comes: entropy, two pairs a leaf, C4.5's pruning."""
    # Up to half of the pairs repeat another's features and label, and become its weight.
    positions = factorize(zip(map(bytes, features), labels.tolist(), strict=True))[1]
    _, kept, weights = np.unique(positions, return_index=True, return_counts=True)
    grower = DecisionTreeClassifier(
        criterion="entropy",
        min_weight_fraction_leaf=min(1.5 / len(labels), 0.5),
        random_state=seed,
    )
    tree = grower.fit(features[kept], labels[kept], weights).tree_
    sizes, left, right = tree.weighted_n_node_samples, tree.children_left, tree.children_right
    positives = np.rint(tree.value[:, 0, grower.classes_.astype(bool)].sum(1) * sizes)
    wrong = np.minimum(positives, sizes - positives)
    # A subtree becomes a leaf if the upper confidence limit of its errors is then no higher.
    errors = sizes * betaincinv(wrong + 1, sizes - wrong, 1 - _PRUNING_CONFIDENCE)
    feature = np.where(left < 0, -1, tree.feature)
    for node in np.flatnonzero(left >= 0)[::-1]:
        below = errors[left[node]] + errors[right[node]]
        if errors[node] <= below:
            feature[node] = -1
        else:
            errors[node] = below
    log_odds = np.log((positives + 1) / (sizes - positives + 1))
    return Forest(_nodes(feature, left, right, tree.threshold, log_odds), [0])


def fit_booster(features: Features, labels: Labels, seed: int, weights: Any, monotonic: Any) -> Any:
    return HistGradientBoostingClassifier(
        max_iter=120,
        learning_rate=0.07,
        max_depth=4,
        max_features=0.25,
        # A user's first few dozen pairs must still be split.
        min_samples_leaf=int(np.clip(len(labels) // 20, 1, 40)),
        max_bins=63,
        early_stopping=False,
        monotonic_cst=monotonic,
        random_state=seed,
    ).fit(features, labels, weights)


def boosted_trees(
    features: Features, labels: Labels, seed: int, weights: Any, monotonic: Any
) -> Forest:
    """scikit-learn has no public view of these trees, so the copy is held to its predictions."""
    booster = fit_booster(features, labels, seed, weights, monotonic)
    sample = features[:: len(features) // 256 + 1]
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        forest = _copied(booster)
        if forest.is_sound(features.shape[1]) and np.allclose(
            forest.probabilities(sample), booster.predict_proba(sample)[:, 1]
        ):
            return forest
    raise ExtvecError(
        f"cannot read the boosted trees of scikit-learn {sklearn.__version__}; "
        "install scikit-learn 1.9, or use --system sdsm"
    )


def _copied(booster: Any) -> Forest:
    trees = [np.array([(-1, 0, 0, 0, booster._baseline_prediction.item())], NODE)]
    roots = [0]
    for (predictor,) in booster._predictors:
        roots.append(roots[-1] + len(trees[-1]))
        nodes = predictor.nodes
        feature = np.where(nodes["is_leaf"], -1, nodes["feature_idx"])
        children = nodes["left"] + roots[-1], nodes["right"] + roots[-1]
        trees.append(_nodes(feature, *children, nodes["num_threshold"], nodes["value"]))
    return Forest(np.concatenate(trees), roots)
