from functools import partial

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import f1_score, log_loss
from sklearn.tree import DecisionTreeClassifier

from extvec import Document, Mention
from extvec.coref import folds, forest, learning

TOPICS = [
    [
        Document(str(t), str(d), [f"{t} and {d}"], [Mention(f"{t} {d} {m}", 0, 0, 1) for m in "ab"])
        for d in range(10)
    ]
    for t in range(6)
]
GROUPS = folds.pair_groups(TOPICS)
ALL = np.ones(6 * 190, bool)


@pytest.fixture(scope="module")
def noisy():
    """Six topics of 20 mentions: features, labels, and each pair's topic."""
    random = np.random.default_rng(0)
    features = random.normal(size=(6 * 190, 4)).astype(np.float32)
    labels = (features[:, 0] > 0.5) ^ (random.random(len(features)) < 0.1)
    return features, labels, np.repeat(np.arange(6), 190)


@pytest.mark.parametrize("pairs", [1000, 40_000])  # all of them, and a sample for each tree
def test_boosted_trees_are_as_good_as_scikit_learns(pairs):
    random = np.random.default_rng(0)
    features = random.normal(size=(pairs + 5000, 8)).astype(np.float32)
    labels = features[:, 0] + abs(features[:, 1]) + random.logistic(size=len(features)) / 2 > 2
    training = features[:pairs], labels[:pairs]
    ours = forest.boosted_trees(*training, 0, np.ones(pairs), None)
    theirs = HistGradientBoostingClassifier(max_depth=4, random_state=0).fit(*training)
    found = ours.probabilities(features[pairs:]), theirs.predict_proba(features[pairs:])
    assert log_loss(labels[pairs:], found[0]) < log_loss(labels[pairs:], found[1]) + 0.01
    assert ours.is_sound(8)


def test_repeated_pairs_give_the_tree_that_all_pairs_would(noisy):
    # With more features, ties between them would be broken by other random numbers.
    features, labels = noisy[0][:, :1].round(2), noisy[1]
    grower = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=0)
    thresholds = grower.fit(features, labels).tree_.threshold
    assert np.array_equal(forest.pruned_tree(features, labels, 0).nodes["threshold"], thresholds)


def test_pruning_finds_the_rule_under_the_noise(noisy):
    features, labels, _ = noisy
    fresh = np.random.default_rng(1).normal(size=(2000, 4)).astype(np.float32)
    verdicts = forest.pruned_tree(features, labels, 0).probabilities(fresh) > 0.5
    assert (verdicts == (fresh[:, 0] > 0.5)).mean() > 0.96


@pytest.mark.parametrize("split", folds.SPLITS)
def test_each_pair_is_tested_once_and_its_groups_are_not_trained_on(split):
    found = list(folds.held_out(GROUPS[split], ALL, 4, 0))
    assert (sum(test.astype(int) for _, test in found) == 1).all()
    assert len(found) == (10 if split == "documents" else 4)
    for training, test in found:
        assert training.any()
        assert not np.intersect1d(GROUPS[split][training], GROUPS[split][test]).size


def test_copies_of_a_sentence_or_a_document_share_a_group():
    def part(*sentences):
        return [Document("", "", list(sentences), [Mention("", 0, 0, 1)])]

    parts = (
        part("It fell.", "A"),
        part("It rose.", "A"),
        part("it  FELL", "B"),
        part("It", "rose a"),
    )
    assert folds.join_copies([*parts, part("It sank.", "A")]).tolist() == [0, 1, 0, 1, 2]


@pytest.mark.parametrize("topics", [1, 2, 3])
def test_the_threshold_is_chosen_on_mentions_that_were_not_trained_on(noisy, monkeypatch, topics):
    used = []
    monkeypatch.setattr(learning, "held_out", lambda groups, *_: used.append(groups) or [])
    examples = learning.Examples("best", list("abcd"), *noisy, GROUPS)
    learning.fit(examples, 0, "topics", noisy[2] < topics)
    assert used[0] is GROUPS["documents" if topics == 1 else "topics"]


@pytest.mark.parametrize(("system", "chains"), [("sdsm", False), ("best", False), ("best", True)])
@pytest.mark.parametrize("split", folds.SPLITS)
def test_a_folds_own_labels_change_neither_its_scores_nor_its_threshold(
    noisy, system, chains, split
):
    features, labels, topics = noisy
    training, test = next(folds.held_out(GROUPS[split], ALL, 3, 0))
    honest, flipped = (
        learning.fit(
            learning.Examples(system, list("abcd"), features, gold, topics, GROUPS, chains),
            0,
            split,
            training,
        )
        for gold in (labels, labels ^ test)
    )
    assert honest.threshold == flipped.threshold
    assert np.array_equal(*(each.scores(features, topics, test) for each in (honest, flipped)))


def test_the_threshold_has_the_best_f1_despite_ties(noisy):
    scores, labels = noisy[0][:, 0].round(1).astype(float), noisy[1]
    weights = np.where(labels, 1, 0.1)
    f1 = partial(f1_score, labels, sample_weight=weights)
    best = max(f1(scores > cut) for cut in np.unique(scores))
    assert f1(scores > learning.best_threshold(scores, labels, weights)) == best


def test_pairs_of_long_chains_weigh_less():
    # The chains {0, 1} and {2}; then, in another topic, one chain of two.
    weights = learning.chain_weights(np.array([1, 0, 0, 1], bool), np.array([0, 0, 0, 2]))
    assert weights == pytest.approx(np.array([4, 2, 2, 4]) ** -0.25)


@pytest.mark.parametrize(("name", "monotonic"), [("spelling", True), ("rank.min", False)])
def test_for_chains_more_similar_mentions_never_score_lower(noisy, name, monotonic):
    features, _, topics = noisy
    examples = learning.Examples(
        "best", [name], features[:, :1], abs(features[:, 0]) < 1, topics, GROUPS, True
    )
    scores = learning.fit(examples, 0, None).forest.probabilities(np.float32([[-2], [0], [2]]))
    assert (scores[0] < scores[1] <= scores[2]) == monotonic


def test_one_stray_score_does_not_join_two_chains():
    # Pairs of four mentions: 01, 02, 03, 12, 13, 23.
    scores = np.array([0.9, 0.1, 0.1, 0.7, 0.1, 0.9])
    a, b, c, d = learning.cluster(scores, 0.5)
    assert a == b != c == d
