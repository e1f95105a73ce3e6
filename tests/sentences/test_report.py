import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from extvec.sentences.metrics import semeval_f1
from extvec.sentences.report import analyse, describe


def test_classes_and_confusions_are_scikit_learns():
    gold, predicted = np.random.default_rng(0).choice(list("aabc"), (2, 50)).tolist()
    found = analyse(gold, predicted, 50, "accuracy")
    assert found["confusion"] == confusion_matrix(gold, predicted).tolist()
    *shares, support = precision_recall_fscore_support(gold, predicted)
    for name, expected in zip(("precision", "recall", "f1"), shares, strict=True):
        assert [each[name] for each in found["classes"]] == pytest.approx(100 * expected)
    assert [each["support"] for each in found["classes"]] == support.tolist()
    assert found["majority_baseline"] == pytest.approx(2 * gold.count("a"))


def test_a_perfect_score_on_24_rows_has_a_wide_interval():
    labels = ["a", "b"] * 12
    assert analyse(labels, labels, 24, "accuracy")["interval"] == pytest.approx(
        [86.2, 100], abs=0.01
    )


def test_the_interval_of_f1_is_that_of_resampling_the_sentences():
    random = np.random.default_rng(0)
    gold, other = random.choice(["A(e1,e2)", "A(e2,e1)", "B(e1,e2)", "Other"], (2, 200))
    predicted = np.where(random.random(200) < 0.6, gold, other)
    scores = [semeval_f1(gold[at], predicted[at]) for at in random.integers(200, size=(500, 200))]
    interval = analyse(gold.tolist(), predicted.tolist(), 200, "semeval-f1")["interval"]
    assert interval == pytest.approx(100 * np.percentile(scores, [2.5, 97.5]), abs=2)


def test_the_text_of_few_classes_and_of_many():
    lines = describe(analyse(["no", "no", "yes"], ["no", "no", "no"], 3, "accuracy")).splitlines()
    assert lines[5].split() == ["yes", "-", "0.0", "0.0", "1"]
    assert [line.split() for line in lines[-2:]] == [["1", "no", "2", "0"], ["2", "yes", "1", "0"]]
    many = describe(analyse([*range(30), 7], [*range(30), 9], 31, "accuracy"))
    assert many.splitlines()[-1].split() == ["7", "taken", "for", "9", "1"]


def test_labels_that_look_like_numbers_stay_as_typed():
    labels = ["007", "1e3", "1.50"]
    lines = describe(analyse(labels, labels, 3, "accuracy")).splitlines()
    assert [line.split()[0] for line in lines[4:7]] == sorted(labels)
    assert "commonest errors" in describe(
        analyse([*range(30)] * 2, [*range(30)] * 2, 60, "accuracy")
    )
