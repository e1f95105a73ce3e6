from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import f1_score
from sklearn.tree import DecisionTreeClassifier

from extvec import ExtvecError
from extvec.coref import evaluate, forest, learning


@pytest.fixture(scope="module")
def noisy():
    """Six topics of 20 mentions: features, labels, and each pair's topic."""
    random = np.random.default_rng(0)
    features = random.normal(size=(6 * 190, 4)).astype(np.float32)
    labels = (features[:, 0] > 0.5) ^ (random.random(len(features)) < 0.1)
    return features, labels, np.repeat(np.arange(6), 190)


def test_boosted_trees_predict_as_scikit_learn_does(noisy):
    features, labels, _ = noisy
    ours = forest.boosted_trees(features, labels, 0, None, None)
    theirs = forest.fit_booster(features, labels, 0, None, None).predict_proba(features)[:, 1]
    assert ours.probabilities(features) == pytest.approx(theirs)
    assert ours.is_sound(4)


@pytest.mark.parametrize("hidden", [{}, {"_baseline_prediction": np.ones(1), "_predictors": []}])
def test_a_change_in_scikit_learns_trees_is_a_clear_error(noisy, monkeypatch, hidden):
    changed = SimpleNamespace(predict_proba=lambda rows: np.full((len(rows), 2), 0.5), **hidden)
    monkeypatch.setattr(forest, "fit_booster", lambda *_: changed)
    with pytest.raises(ExtvecError, match="boosted trees of scikit-learn"):
        forest.boosted_trees(*noisy[:2], 0, None, None)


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


@pytest.mark.parametrize("split", evaluate.SPLITS)
def test_folds_hold_each_pair_once_and_topics_whole(noisy, split):
    topics = noisy[2]
    folds = np.array(list(learning.held_out(topics, np.ones(len(topics), bool), split, 4, 0)))
    assert len(folds) == 4
    assert (folds.sum(0) == 1).all()
    assert sum(len(set(topics[fold])) for fold in folds) == (6 if split == "topics" else 24)


@pytest.mark.parametrize(("system", "chains"), [("sdsm", False), ("best", False), ("best", True)])
@pytest.mark.parametrize("split", evaluate.SPLITS)
def test_a_folds_own_labels_change_neither_its_scores_nor_its_threshold(
    noisy, system, chains, split
):
    features, labels, topics = noisy
    test = next(learning.held_out(topics, np.ones(len(topics), bool), split, 3, 0))
    honest, flipped = (
        learning.fit(
            learning.Examples(system, list("abcd"), features, gold, topics, chains), 0, split, test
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
        "best", [name], features[:, :1], abs(features[:, 0]) < 1, topics, True
    )
    scores = learning.fit(examples, 0, None).forest.probabilities(np.float32([[-2], [0], [2]]))
    assert (scores[0] < scores[1] <= scores[2]) == monotonic


def test_one_stray_score_does_not_join_two_chains():
    # Pairs of four mentions: 01, 02, 03, 12, 13, 23.
    scores = np.array([0.9, 0.1, 0.1, 0.7, 0.1, 0.9])
    a, b, c, d = learning.cluster(scores, 0.5)
    assert a == b != c == d
