from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score, precision_score, recall_score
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
    ours = forest.boosted_trees(features, labels, 0)
    theirs = forest.fit_booster(features, labels, 0).predict_proba(features)[:, 1]
    assert ours.probabilities(features) == pytest.approx(theirs)
    assert ours.is_sound(4)


@pytest.mark.parametrize("hidden", [{}, {"_baseline_prediction": np.ones(1), "_predictors": []}])
def test_a_change_in_scikit_learns_trees_is_a_clear_error(noisy, monkeypatch, hidden):
    changed = SimpleNamespace(predict_proba=lambda rows: np.full((len(rows), 2), 0.5), **hidden)
    monkeypatch.setattr(forest, "fit_booster", lambda *_: changed)
    with pytest.raises(ExtvecError, match="boosted trees of scikit-learn"):
        forest.boosted_trees(*noisy[:2], 0)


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


@pytest.mark.parametrize("system", ["sdsm", "best"])
@pytest.mark.parametrize("split", evaluate.SPLITS)
def test_a_folds_own_labels_change_neither_its_scores_nor_its_threshold(noisy, system, split):
    features, labels, topics = noisy
    test = next(learning.held_out(topics, np.ones(len(topics), bool), split, 3, 0))
    honest, flipped = (
        learning.fit(system, features, gold, topics, ~test, split, 0)
        for gold in (labels, labels ^ test)
    )
    assert honest.threshold == flipped.threshold
    assert np.array_equal(*(each.scores(features, topics, test) for each in (honest, flipped)))


def test_the_threshold_has_the_best_f1_despite_ties(noisy):
    scores, labels = noisy[0][:, 0].round(1).astype(float), noisy[1]
    best = max(f1_score(labels, scores > cut) for cut in np.unique(scores))
    assert f1_score(labels, scores > learning.best_threshold(scores, labels)) == best


def test_measures_agree_with_scikit_learn(noisy):
    verdicts, labels = noisy[0][:, 0] > 0, noisy[1]
    theirs = [
        f(labels, verdicts) for f in (precision_score, recall_score, f1_score, accuracy_score)
    ]
    assert list(evaluate.pairwise_scores(verdicts, labels).values())[:4] == pytest.approx(theirs)


def test_one_stray_score_does_not_join_two_chains():
    # Pairs of four mentions: 01, 02, 03, 12, 13, 23.
    scores = np.array([0.9, 0.1, 0.1, 0.7, 0.1, 0.9])
    a, b, c, d = learning.Classifier("best", forest.stump(), 0.5).chains(scores)
    assert a == b != c == d
