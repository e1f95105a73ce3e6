"""Decision trees as plain arrays, which can be saved without pickle. scikit-learn grows them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, expit, logit
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from extvec.coref.events import factorize

# A row goes left if its feature is at most the threshold. A node's children come after it, and a
# leaf has a negative feature. Leaves hold log-odds, which the trees add up.
NODE = np.dtype(
    [("feature", "<i4"), ("left", "<i4"), ("right", "<i4"), ("threshold", "<f8"), ("value", "<f8")]
)
_PRUNING_CONFIDENCE = 0.25  # J48's default
_BOOSTED_TREES = 120
_LEARNING_RATE = 0.07
_SAMPLE_LIMITS = 2_000, 12_000  # within these, a tree sees a tenth of the pairs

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


def boosted_trees(
    features: Features,
    labels: Labels,
    seed: int,
    weights: NDArray[Any],
    monotonic: list[int] | None,
) -> Forest:
    """Gradient boosting of the log loss, in which each tree takes a Newton step.

    scikit-learn's boosters either hide their trees or take no monotonic constraints.
    """
    random = np.random.RandomState(seed)
    grower = DecisionTreeRegressor(
        max_depth=4,
        max_features=0.25,
        # A user's first few dozen pairs must still be split.
        min_samples_leaf=int(np.clip(len(labels) // 20, 1, 20)),
        monotonic_cst=monotonic,
        random_state=random,
    )
    sample_size = np.clip(len(labels) // 10, *_SAMPLE_LIMITS)
    prior = logit(np.average(labels, weights=weights))
    log_odds = np.full(len(labels), prior)
    trees, roots = [np.array([(-1, 0, 0, 0, prior)], NODE)], [0]
    for _ in range(_BOOSTED_TREES):
        predicted = expit(log_odds)
        residual, hessian = labels - predicted, np.maximum(predicted * (1 - predicted), 1e-3)
        # Most pairs are easy, so a tree sees a sample that favours the hard ones. Dividing a
        # pair's weight by its chance of being drawn keeps the sample unbiased.
        importance = weights * np.hypot(residual, hessian)
        chance = np.minimum(sample_size * importance / importance.sum(), 1)
        rows = np.flatnonzero(random.random_sample(len(labels)) < chance)
        grower.fit(features[rows], (residual / hessian)[rows], (weights * hessian / chance)[rows])
        log_odds += _LEARNING_RATE * grower.predict(features, check_input=False)
        tree, root = grower.tree_, roots[-1] + len(trees[-1])
        children = tree.children_left + root, tree.children_right + root
        values = _LEARNING_RATE * tree.value.ravel()
        trees.append(_nodes(tree.feature, *children, tree.threshold, values))
        roots.append(root)
    return Forest(np.concatenate(trees), roots)
